"""One field's value, as producers spell it."""

import math
import re
from base64 import b64decode
from typing import Any

import numpy as np

from processor.arrays import Floats

NO_VALUE = re.compile(r"|#?n/?a|[-+]?(nan|inf|infinity)|null|none|unknown|unavailable", re.I)
NUMBER = re.compile(r"[-+\u2212]?(\d++([.,]\d*+)?|[.,]\d++)([eE][-+]?\d++)?")
# A thousand in one country, and about one in the next.
UNCLEAR_COMMA = re.compile(r"[-+\u2212]?[1-9]\d{0,2},\d{3}")
MAX_DECIMAL_SCALE = 300


def number_of(value: Any, decimal_comma: bool = False, base64: bool = False) -> float | None:
    """NaN for a missing value, and None for one that is not a number."""
    if isinstance(value, str):
        text = value.strip()
        if base64:
            return decimal_of(text, scale=0)
        if NUMBER.fullmatch(text) and (decimal_comma or not UNCLEAR_COMMA.fullmatch(text)):
            return float(text.replace(",", ".").replace("\u2212", "-"))
        return math.nan if NO_VALUE.fullmatch(text) else None
    if is_scaled_decimal(value):
        return decimal_of(value["value"], value["scale"])
    if type(value) in (int, float):
        return float(value) if abs(value) < 1e308 else math.inf
    return math.nan if value is None else None


def category_of(value: Any) -> str | None:
    """So that 402, 402.0 and "402" are one value. None for a missing one."""
    if value is None or isinstance(value, str):
        return value or None
    return str(value).lower().removesuffix(".0")


def is_scaled_decimal(value: Any) -> bool:
    """How Debezium writes a NUMERIC that was declared without a scale."""
    is_pair = isinstance(value, dict) and value.keys() == {"scale", "value"}
    return is_pair and type(value["scale"]) is int and isinstance(value["value"], str)


def decimal_of(text: str, scale: int) -> float | None:
    """Kafka Connect's decimal: a big-endian two's-complement integer in base64."""
    return scaled(_from_base64(text), scale)


def scaled(digits: bytes | None, scale: int) -> float | None:
    if not digits or len(digits) > 64 or abs(scale) > MAX_DECIMAL_SCALE:
        return None
    return float(f"{int.from_bytes(digits, signed=True)}e{-scale}")


def vector_of(text: str) -> Floats | None:
    """An embedding as little-endian float32 in base64."""
    packed = _from_base64(text)
    return widen(packed, "<f4") if packed and len(packed) % 4 == 0 else None


def widen(packed: bytes, dtype: str) -> Floats:
    with np.errstate(invalid="ignore"):  # a signalling NaN
        numbers = np.frombuffer(packed, dtype).astype(float)
    numbers[~np.isfinite(numbers)] = np.nan
    return numbers


def look_measured(numbers: Floats) -> bool:
    """Bytes that were never floats of this kind come out absurdly large or small."""
    sizes = np.abs(numbers[~np.isnan(numbers)])
    is_absurd = (sizes > 1e13) | ((sizes < 1e-9) & (sizes > 0))
    return bool(len(sizes) and is_absurd.sum() <= 0.05 * len(sizes))


def _from_base64(text: str) -> bytes | None:
    try:
        return b64decode(text, validate=True)
    except ValueError:
        return None
