"""A CSV or JSON Lines file, as batches of JSON records."""

import re
import sys
from collections.abc import Iterator
from itertools import islice, tee
from pathlib import Path

from processor.errors import UserError
from processor.files.csv_records import BATCH_RECORDS, csv_batches
from processor.formats.records import Batch

JSON_LINE = re.compile(r"\{.*|\[[^]]*\]?|\[.*\],?")
# How an array of records starts, or a record that goes on over the next line.
JSON_DOCUMENT = re.compile(r'\[\s*[\[{]|[\[{]\n|\{.*[,\[{]\n["\d]')


def read_batches(path: Path) -> Iterator[Batch]:
    """Stream the file, or standard input for "-". A UserError can come with any batch."""
    is_stdin = str(path) == "-"
    name = "standard input" if is_stdin else path
    try:
        source = sys.stdin.fileno() if is_stdin else path
        with open(source, encoding="utf-8-sig", newline="", closefd=not is_stdin) as lines:
            yield from _batches(lines)
    except OSError as error:
        raise UserError(f"Cannot read {name}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        found = error.object[max(error.start - 20, 0) : error.end + 20]
        raise UserError(
            f"Cannot read {name}: {found!r} is not UTF-8. Save it as uncompressed UTF-8 text."
        ) from error
    except UserError as error:
        raise UserError(f"Cannot read {name}: {error}") from error


def _batches(lines: Iterator[str]) -> Iterator[Batch]:
    lines, ahead = tee(lines)
    filled = list(islice(filter(None, map(str.strip, ahead)), 50))
    if not filled:
        raise UserError("it is empty.")
    if JSON_DOCUMENT.match("\n".join(filled[:2])):
        raise UserError(
            "it is a JSON array or indented JSON, not one record a line. "
            "Convert an array with `jq -c '.[]'`, or indented records with `jq -c .`"
        )
    # A vote, since the first record may be a broken one.
    is_json = 2 * sum(bool(JSON_LINE.fullmatch(line)) for line in filled) >= len(filled)
    return (_json_batches if is_json else csv_batches)(lines)


def _json_batches(lines: Iterator[str]) -> Iterator[Batch]:
    # Files joined with `cat` have a BOM at each seam.
    records = (line.removeprefix("\ufeff").rstrip("\r\n") for line in lines)
    encoded = map(str.encode, filter(str.strip, records))
    offset = 0
    while values := list(islice(encoded, BATCH_RECORDS)):
        yield Batch(0, range(offset, offset + len(values)), values)
        offset += len(values)
