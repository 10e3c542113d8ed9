"""The time at which a record says it happened."""

import logging
import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
from dateutil import parser

from processor.features import names
from processor.features.column import Column
from processor.features.layout import TimeField
from processor.features.paths import dotted
from processor.features.roles import DATE, epoch_seconds
from processor.formats.json_scan import read_token

log = logging.getLogger(__name__)

RECORDS_EXAMINED = 200
# Spreadsheets count days from the end of 1899. These are 1970, and 2000 to 2050.
SPREADSHEET_EPOCH, SPREADSHEET_DAYS = 25_569, (36_526, 54_789)
YEAR_FIRST = re.compile(r"\d{4}\D")


def read(text: bytes, field: TimeField) -> float:
    """Seconds since the epoch, or NaN. A time with no zone is UTC."""
    value = read_token(text)
    try:
        for step in field.path:
            value = value[step]
    except (LookupError, TypeError):
        return math.nan
    return _seconds(value, field.day_first, field.in_days)


def find(columns: Sequence[Column], is_named: bool) -> TimeField | None:
    """The first that holds a time in most records. `is_named` says that the user named them."""
    for column in columns:
        values = column.values[:: math.ceil(len(column.values) / RECORDS_EXAMINED)]
        # Only its name tells a time from any other large number.
        if column.is_numeric and not (is_named or names.suggests(names.TIME, column.path)):
            continue
        if _is_spreadsheet_date(column):
            return TimeField(column.path, in_days=True)
        month_first = np.array([_seconds(value, day_first=False) for value in values])
        if 2 * np.isfinite(month_first).sum() <= len(values):
            continue
        day_first = np.array([_seconds(value, day_first=True) for value in values])
        # Read the wrong way round, consecutive days jump by months.
        travel = [np.nansum(np.abs(np.diff(times))) for times in (month_first, day_first)]
        if travel[0] != travel[1] or np.array_equal(month_first, day_first, equal_nan=True):
            return TimeField(column.path, day_first=bool(travel[1] < travel[0]))
        log.warning(
            "%r is not used as the event time: in %r either number may be the day. "
            "Write dates as 2024-02-01, or give --half-life in records.",
            dotted(column.path),
            column.given[0],
        )
    return None


def _is_spreadsheet_date(column: Column) -> bool:
    is_date = column.is_numeric and names.suggests(names.STAMP, column.path)
    return (
        is_date
        and SPREADSHEET_DAYS[0] <= column.known.min()
        and column.known.max() <= SPREADSHEET_DAYS[1]
    )


def _seconds(value: Any, day_first: bool | None, in_days: bool = False) -> float:
    if type(value) in (int, float):
        is_day = in_days and abs(value) < 1e6
        return (value - SPREADSHEET_EPOCH) * 86_400 if is_day else epoch_seconds(value)
    if not isinstance(value, str) or len(value) > 64:
        return math.nan
    try:
        if not DATE.search(value):
            return epoch_seconds(float(value))
        try:
            moment = datetime.fromisoformat(value)  # fifty times quicker
        except ValueError:
            is_year_first = bool(YEAR_FIRST.match(value))
            if day_first is None and not is_year_first:
                return math.nan
            moment = parser.parse(value, dayfirst=day_first and not is_year_first, ignoretz=True)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, ArithmeticError):
        return math.nan
