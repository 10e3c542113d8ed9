"""What the user says about the input, where the defaults will not do."""

from dataclasses import dataclass
from typing import Literal

FormatName = Literal[
    "json", "connect", "cloudevents", "influx", "csv", "registry",
    "float32", "float64", "float32be", "float64be",
]  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Wishes:
    format: FormatName | None = None
    features: tuple[str, ...] | None = None  # patterns, as processor.features.paths takes them
    ignore: tuple[str, ...] | None = None
    where: tuple[str, ...] | None = None  # each is name=pattern
    time_field: str | None = None
    missing: tuple[float, ...] | None = None  # None finds the placeholders itself
