"""The user's choices that shape a model."""

import math
import re
from dataclasses import asdict, dataclass
from numbers import Integral
from typing import Literal

from processor.features.wishes import Wishes

COSINE = 0.0
_ORDERS = {"euclidean": 2.0, "manhattan": 1.0, "cosine": COSINE}
_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_NUMBER = r"(\d+(?:\.\d+)?)"


@dataclass(frozen=True)
class Span:
    """In event time, in records, or, with neither, endless."""

    seconds: float = 0
    records: float = 0


def parse_distance(text: str) -> float:
    """The order, as processor.model.distance takes it."""
    if text in _ORDERS:
        return _ORDERS[text]
    if (match := re.fullmatch(r"minkowski:(inf|\d+(?:\.\d+)?)", text)) and float(match[1]) >= 1:
        return float(match[1])
    raise ValueError("the distance is euclidean, manhattan, cosine, or minkowski:P with P ≥ 1")


def parse_span(text: str) -> Span:
    if text == "off":
        return Span()
    match = re.fullmatch(rf"{_NUMBER} ?(records|[smhdw])", text)
    if not match or not float(match[1]):
        raise ValueError(
            "a half-life or a baseline is a time (90s, 30m, 12h, 7d, 2w), 5000records, or off"
        )
    amount, unit = float(match[1]), match[2]
    return Span(records=amount) if unit == "records" else Span(amount * _UNITS_S[unit])


@dataclass(frozen=True)
class Recipe(Wishes):
    k: int | None = None  # None lets the data choose
    scale: Literal["auto", "none"] = "auto"
    half_life: str = "7d"
    distance: str = "euclidean"
    algorithm: Literal["repair", "textbook"] = "repair"
    learning_rate: tuple[float, float] | None = None  # the textbook's c and t0
    seed: int = 0

    def __post_init__(self) -> None:
        if self.k is not None and not (isinstance(self.k, Integral) and self.k >= 1):
            raise ValueError("the number of clusters is a whole number from 1")
        if self.scale not in ("auto", "none") or self.algorithm not in ("repair", "textbook"):
            raise ValueError("the scale is auto or none, and the algorithm repair or textbook")
        parse_distance(self.distance)
        parse_span(self.half_life)
        if self.is_textbook and self.k is None:
            raise ValueError("the textbook algorithm needs a number of clusters")
        if self.learning_rate and not self.is_textbook:
            raise ValueError("a learning rate is for the textbook algorithm")
        if self.learning_rate and self.k:
            c, t0 = self.learning_rate
            if not (0 < c <= t0 + self.k + 1 < math.inf):
                raise ValueError("the learning rate c/(t0 + t) must start above 0 and at most 1")

    @property
    def order(self) -> float:
        return parse_distance(self.distance)

    @property
    def is_textbook(self) -> bool:
        return self.algorithm == "textbook"

    @property
    def forgetting(self) -> Span:
        return Span() if self.is_textbook else parse_span(self.half_life)

    def conflict_with(self, stored: "Recipe") -> str | None:
        """The first choice that a model made with `stored` cannot change to, if there is one."""
        free = () if stored.is_textbook else ("k", "half_life")
        differing = (name for name, value in asdict(stored).items() if getattr(self, name) != value)
        return next((name for name in differing if name not in free), None)
