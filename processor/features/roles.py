"""What a field is: a measurement, a category, or something to leave out."""

import re
from collections.abc import Sequence
from enum import StrEnum
from http import HTTPStatus

import numpy as np

from processor.arrays import Ints
from processor.features import behaviour, envelopes, names
from processor.features.column import MAX_CATEGORIES, Column
from processor.features.values import UNCLEAR_COMMA

# A number is a time only under a name that says so, and only as a date from 2001 to 2100.
EPOCH_RANGE_S = (1e9, 4.1e9)
DATE = re.compile(r"\d[-/.]\d\d?[-/.]\d\d|\d[- ][a-z]{3,9}[- ]\d\d|[a-z]{3} \d\d?, \d{4}", re.I)
DATE_OR_CLOCK = re.compile(rf".*({DATE.pattern}).*|\d\d?:\d\d.*", re.I)
PADDED_DIGITS = re.compile(r"0\d+")
MAX_NUMBERED_STATES = 12
HTTP_STATUSES = set(map(float, HTTPStatus))


class Role(StrEnum):
    """The values finish the sentence "It is ..."."""

    NUMBER = "a number"
    DECIMAL = "a decimal whose scale is not in the message, so in units of its last digit"
    VECTOR = "a vector"
    CATEGORY = "a category"

    EVENT_TIME = "the event time"
    TIME = "a time"
    DATE_PART = "a part of a date"
    ID = "an id"
    OWNER = "the name of a device, site or user"
    COUNTER = "a counter or a row number"
    LABEL = "a label that the data came with"
    METADATA = "metadata"
    TEXT = f"text that does not keep to {MAX_CATEGORIES} short values"
    UNCLEAR = 'written like "1,234", where the comma may or may not be a decimal mark'
    IN_LIST = "in a list of objects, of text, or of varying length"
    BESIDE_VECTOR = "beside an embedding, which it would outweigh"
    RARE = "missing from too many records"
    UNWANTED = "not in --features"
    IGNORED = "in --ignore"


FEATURES = {Role.NUMBER, Role.DECIMAL, Role.VECTOR, Role.CATEGORY}


def as_feature(column: Column) -> Role:
    """How it would be read, if it had to be."""
    if column.vector:
        return Role.VECTOR
    if column.is_numeric or column.is_empty:
        if column.is_whole and _is_code(column) and column.categories:
            return Role.CATEGORY
        return Role.DECIMAL if column.is_base64 else Role.NUMBER
    if column.count(UNCLEAR_COMMA) and not column.has_decimal_commas:
        return Role.UNCLEAR
    return Role.CATEGORY if column.categories else Role.TEXT


def identifies(column: Column, keys: Sequence[bytes | None]) -> Role | None:
    """Whether it says which record this is, or whose, or when."""
    path, most = column.path, len(column.given) / 2
    is_discrete = column.is_whole or column.is_base64 or not column.is_numeric
    if column.vector:
        return None
    if is_discrete and names.suggests(names.ID, path):
        return Role.ID
    if not column.is_numeric and names.suggests(names.UNIT, path):
        return Role.METADATA
    if _is_time(column):
        return Role.TIME
    if is_discrete and names.suggests(names.DATE_PART, path):
        return Role.DATE_PART
    if column.is_numeric:
        if column.is_whole and names.suggests(names.OWNER, path):
            return Role.OWNER
        is_padded = column.count(PADDED_DIGITS) > most and not _is_code(column)
        is_random = column.is_whole and behaviour.is_random_id(column.known)
        return Role.ID if is_padded or is_random else None
    is_key = sum(key == str(v).encode() for key, v in zip(keys, column.values, strict=True)) > most
    is_owner = names.suggests(names.OWNER_NAME, path) or _is_numbered(column) or is_key
    return Role.OWNER if is_owner and column.texts and not _is_code(column) else None


def misleads(column: Column, groupings: Sequence[Ints]) -> Role | None:
    """Whether it reads like a feature, but says nothing about the state of what is measured."""
    path = column.path
    if names.suggests(names.LABEL, path) and column.categories:
        is_index = column.is_whole and column.known.min() <= 1
        return Role.LABEL if is_index or not column.is_numeric else None
    if as_feature(column) not in (Role.NUMBER, Role.DECIMAL):
        return None
    is_named = names.suggests(names.COUNTER, path)
    if names.suggests(names.MEASUREMENT, path) and not is_named:  # it can rise for a long time
        return None
    is_total = envelopes.is_running_total(path)
    is_counter = is_total or behaviour.is_counter(column.numbers, groupings, is_named)
    return Role.COUNTER if is_counter else None


def epoch_seconds(number: float) -> float:
    """From seconds, milliseconds, microseconds or nanoseconds; NaN if it can be none of them."""
    low, high = EPOCH_RANGE_S
    units = (1, 10**3, 10**6, 10**9)
    return next((number / unit for unit in units if low * unit <= number <= high * unit), np.nan)


def _is_time(column: Column) -> bool:
    if not column.is_numeric:
        return 2 * column.count(DATE_OR_CLOCK) > len(column.given)
    if names.suggests(names.STAMP, column.path) and column.known.max() > 1e4:
        return True
    is_epoch = not np.isnan(epoch_seconds(float(np.median(column.known))))
    return is_epoch and (names.suggests(names.TIME, column.path) or behaviour.creeps(column.known))


def _is_code(column: Column) -> bool:
    if names.suggests(names.CODE, column.path):
        # A bridge may put any reading in a field named `state`.
        is_reading = column.is_whole and names.suggests(names.STATE, column.path)
        is_few = not is_reading or len(set(column.known)) <= MAX_NUMBERED_STATES
        return is_few and not names.suggests(names.OWNER_NAME, column.path)
    values = set(column.known.tolist())
    return 200 in values and values <= HTTP_STATUSES and any(value % 100 for value in values)


def _is_numbered(column: Column) -> bool:
    """As `pump-7` is in any field, and `7b` is in a field named `pump`."""
    is_equipment = names.suggests(names.EQUIPMENT, column.path)
    return all(
        names.suggests(names.NUMBERED_THING, (text,)) or (is_equipment and re.search(r"\d", text))
        for text in column.texts[:100]
    )
