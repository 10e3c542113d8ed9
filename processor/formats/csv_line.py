"""Lines of CSV, as arrays. On a topic there is no header, so cells are known by position.

A cell is a number only if JSON can hold it as written. Others, such as 2,5 or NA, stay text, which
the extractor reads as it does in any JSON.
"""

import csv
import re
from typing import Any

from processor.errors import UnreadableError
from processor.formats.csv_plain import SEPARATORS, transcribe
from processor.formats.format import Format, as_text, as_written

_NUMERIC_CELL = re.compile(
    rb'(?:^|[\t;|,])[ "]*+[-+]?[\d.]++(?:[eE][-+]?\d++)?[ "]*+\r?(?:$|[\t;|,])', re.M
)
_QUOTED = re.compile(r'"[^"]*+"')


def _parse(source: bytes) -> list[Any]:
    line = as_text(source)
    separator = next(filter(_QUOTED.sub("", line).__contains__, SEPARATORS), ",")
    try:
        [cells] = csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True)
    except csv.Error as error:
        raise UnreadableError(f"not a line of CSV: {error}") from None
    return [as_written(cell) or cell or None for cell in (cell.strip(" ") for cell in cells)]


def _split(message: bytes) -> list[bytes]:
    return list(filter(bytes.strip, message.splitlines())) or [message]


def _fits(message: bytes) -> bool:
    return not message.lstrip().startswith((b"{", b"[")) and bool(_NUMERIC_CELL.search(message))


CSV = Format(_fits, _parse, transcribe, _split)
