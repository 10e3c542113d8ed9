"""The cells of a CSV column, as JSON literals."""

import re
from collections.abc import Sequence
from contextlib import suppress
from json.encoder import encode_basestring
from math import isfinite

import msgspec

NULLS = dict.fromkeys(
    ["", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "null", "NULL", "None"], "null"
)
NUMBER = re.compile(r"[-+\u2212]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
# 1,234 is a thousand in one country and about one in the next.
AMBIGUOUS = re.compile(r"[-+\u2212]?[1-9]\d{0,2}[.,]\d{3}")
# Thousands separators, and an accountant's (5) or 5-.
FORMATTED = re.compile(r"[-+\u2212]?\d{1,3}([.,'\s]\d{3})+([.,]\d+)?|\(\d[\d.,]*\)|\d[\d.,]*-")
WITH_UNIT = re.compile(r"-?([$€£] ?[\d.,]+|[\d.,]+ ?[%°$€£]\w?|\d+([.,]\d+ ?| )[^\W\d_]{1,3})")

_decode_numbers = msgspec.json.Decoder(list[float | None]).decode


class UnclearNumberError(Exception):
    """Its argument is a cell that is surely a number, but not surely which."""


def number_literals(cells: Sequence[str], decimal_mark: str) -> Sequence[str]:
    """Most columns are JSON already, which one call can check. The rest go cell by cell."""
    if _are_json(cells, decimal_mark):
        return cells
    cells = list(map(str.strip, cells))
    literals = list(map(NULLS.get, cells, cells))
    if _are_json(literals, decimal_mark):
        return literals
    distinct = {cell: _literal(cell, decimal_mark) for cell in dict.fromkeys(cells)}
    return list(map(distinct.__getitem__, cells))


def text_literals(cells: Sequence[str], decimal_mark: str) -> Sequence[str]:
    """A column can start as text, such as "offline", and hold numbers later."""
    cells = list(map(str.strip, cells))
    numbers = filter(NUMBER.fullmatch, set(cells))
    known = NULLS | {cell: _literal(cell, decimal_mark) for cell in numbers}
    return list(map(known.get, cells, map(encode_basestring, cells)))


def _are_json(cells: Sequence[str], decimal_mark: str) -> bool:
    text = ",".join(cells)
    if not any(map(text.__contains__, " \t\r\n" if decimal_mark == "." else " \t\r\n.")):
        with suppress(msgspec.DecodeError):
            return len(_decode_numbers(f"[{text}]")) == len(cells)
    return False


def _literal(cell: str, decimal_mark: str) -> str:
    if NUMBER.fullmatch(cell):
        if decimal_mark not in cell and AMBIGUOUS.fullmatch(cell):
            raise UnclearNumberError(cell)
        number = float(cell.replace(",", ".").replace("\u2212", "-"))
        if isfinite(number):
            return repr(number).removesuffix(".0")
    if FORMATTED.fullmatch(cell):
        raise UnclearNumberError(cell)
    return NULLS.get(cell) or encode_basestring(cell)
