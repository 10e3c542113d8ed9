"""The time at which a record says it happened."""

import logging
import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec
import numpy as np
from dateutil import parser

from processor.features.layout import TimeField
from processor.formats.json_input import UNREADABLE

log = logging.getLogger(__name__)

RECORDS_EXAMINED = 200
# A number is a time only under such a name, and only as a date from 2001 to 2100.
TIME_NAME = re.compile(r"(.*[\W_])?(time|ts|date|at|epoch|(date)?time(stamp)?)(_?[mun]?s)?", re.I)
EPOCH_RANGE_S = (1e9, 4.1e9)
DATE = re.compile(r"\d[-/.]\d\d?[-/.]\d\d|\d[- ][a-z]{3,9}[- ]\d\d|[a-z]{3} \d\d?, \d{4}", re.I)
YEAR_FIRST = re.compile(r"\d{4}\D")


def read(value: bytes, field: TimeField) -> float:
    """Seconds since the epoch, or NaN. A time with no zone is UTC."""
    return _seconds(_fields(value).get(field.name), field.day_first)


def find(values: Sequence[bytes]) -> TimeField | None:
    """The first top-level field that holds a time in most of these records."""
    records = list(map(_fields, values[:: math.ceil(len(values) / RECORDS_EXAMINED)]))
    for name in dict.fromkeys(name for record in records for name in record):
        cells = [record.get(name) for record in records]
        if not TIME_NAME.fullmatch(name):
            cells = [cell if isinstance(cell, str) else None for cell in cells]
        month_first = np.array([_seconds(cell, day_first=False) for cell in cells])
        if 2 * np.isfinite(month_first).sum() <= len(records):
            continue
        day_first = np.array([_seconds(cell, day_first=True) for cell in cells])
        # Read the wrong way round, consecutive days jump by months.
        travel = [np.nansum(np.abs(np.diff(times))) for times in (month_first, day_first)]
        if travel[0] != travel[1] or np.array_equal(month_first, day_first, equal_nan=True):
            return TimeField(name, day_first=bool(travel[1] < travel[0]))
        log.warning(
            "%r is not used as the event time: in %r either number may be the day. "
            "Write dates as 2024-02-01, or give --half-life in records.",
            name,
            next(filter(None, cells)),
        )
    return None


def _fields(value: bytes) -> dict[str, Any]:
    try:
        return msgspec.json.decode(value, type=dict)
    except UNREADABLE:
        return {}


def _seconds(cell: Any, day_first: bool) -> float:
    if type(cell) in (int, float):
        low, high = EPOCH_RANGE_S
        units = (1, 10**3, 10**6, 10**9)
        return next((cell / unit for unit in units if low * unit <= cell <= high * unit), math.nan)
    if not isinstance(cell, str) or len(cell) > 64 or not DATE.search(cell):
        return math.nan
    try:
        try:
            moment = datetime.fromisoformat(cell)  # fifty times quicker
        except ValueError:
            moment = parser.parse(
                cell, dayfirst=day_first and not YEAR_FIRST.match(cell), ignoretz=True
            )
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, ArithmeticError):
        return math.nan
