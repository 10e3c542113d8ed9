"""A text file: one message a line, which is passed on as it is, or else a table."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import repeat
from typing import BinaryIO

from processor.errors import UserError
from processor.files.chunk import Chunk, chunk_rows
from processor.files.lines import Lines

VOTERS = 50
JSON_LINE = rb"\{.*|\[[^]]*\]?|\[.*\],?"
INFLUX_WORD = rb"(?:\\.|[^\s\\,=])++"
INFLUX_FIELD = rb'%b=(?:"(?:\\.|[^"\\])*+"|[-+.\w]++)' % INFLUX_WORD
INFLUX_LINE = rb"%b(?:,%b=%b)*+ %b(?:,%b)*+(?: -?\d+)?" % (*[INFLUX_WORD] * 3, *[INFLUX_FIELD] * 2)
MESSAGE = re.compile(JSON_LINE + b"|" + INFLUX_LINE)
# How an array of records starts, or a record that goes on over the next line.
JSON_DOCUMENT = re.compile(rb'\[\s*\[|\[\s*\{.*[^]\n](\n|$)|[\[{]\n|\{.*[,\[{]\n["\d]')


def text_chunks(stream: BinaryIO) -> Iterator[Chunk]:
    lines = Lines(stream)
    while (ahead := lines.peek(VOTERS)) and not any(map(bytes.strip, ahead)):
        lines.skip(len(ahead))
    filled = list(filter(None, map(bytes.strip, lines.peek(2 * VOTERS))))
    if not filled:
        return
    if b"\0" in filled[0]:
        raise UserError(
            "it is not UTF-8 text, Parquet or .npy, plain or gzipped. "
            "Unpack it, or save it as CSV in UTF-8."
        )
    if JSON_DOCUMENT.match(b"\n".join(filled[:2])):
        raise UserError(
            "it is a JSON array or indented JSON, not one record a line. "
            "Convert an array with `jq -c '.[]'`, or indented records with `jq -c .`"
        )
    # A vote, since the first record may be a broken one.
    votes = [bool(MESSAGE.fullmatch(line)) for line in filled if not line.startswith(b"#")]
    if votes and 2 * sum(votes) >= len(votes):
        yield from _messages(lines)
    else:
        from processor.files.csv_records import csv_chunks

        yield from csv_chunks(lines)


def _messages(lines: Lines) -> Iterator[Chunk]:
    while block := lines.peek(chunk_rows(0)):
        lines.skip(len(block))
        # Files joined with `cat` have a BOM at each seam.
        bare = map(bytes.removeprefix, map(bytes.rstrip, block, repeat(b"\r\n")), repeat(BOM_UTF8))
        yield Chunk(list(filter(bytes.strip, bare)))
