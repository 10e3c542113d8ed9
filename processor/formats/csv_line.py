"""Lines of CSV, as arrays. On a topic there is no header, so cells are known by position."""

import csv
import re
from contextlib import suppress
from typing import Any

import msgspec

from processor.errors import UnreadableError
from processor.features.values import number_of
from processor.formats.format import Format, as_text, lines

# A comma comes last, since beside any of the others it is a decimal mark.
SEPARATORS = "\t;|,"
_NUMERIC_CELL = re.compile(
    rb'(?:^|[\t;|,])[ "]*+[-+]?[\d.]++(?:[eE][-+]?\d++)?[ "]*+\r?(?:$|[\t;|,])', re.M
)
_IN_NUMBERS = b"0123456789.,- eE+"
_QUOTED = re.compile(r'"[^"]*+"')

_plain_numbers = msgspec.json.Decoder(list[int | float]).decode


def _parse(source: bytes) -> list[Any]:
    with suppress(ValueError):
        return _plain_numbers(b"[%s]" % source)
    line = as_text(source)
    separator = next(filter(_QUOTED.sub("", line).__contains__, SEPARATORS), ",")
    try:
        [cells] = csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True)
    except csv.Error as error:
        raise UnreadableError(f"not a line of CSV: {error}") from None
    return list(map(_cell, cells))


def _cell(text: str) -> float | str:
    number = number_of(text)
    return text if number is None or re.match(r"0\d", text) else number


def _fits(message: bytes) -> bool:
    return not message.lstrip().startswith((b"{", b"[")) and bool(_NUMERIC_CELL.search(message))


def _transcribe(messages: list[bytes]) -> list[bytes]:
    return [
        b"[%b]" % line if line and not line.translate(None, _IN_NUMBERS) else b""
        for line in map(bytes.strip, messages)
    ]


CSV = Format(_fits, _parse, lines, _transcribe)
