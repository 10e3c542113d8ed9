"""The user's choices that shape a model."""

from dataclasses import asdict, dataclass
from typing import Literal

from processor.errors import UserError


@dataclass(frozen=True)
class Recipe:
    k: int
    features: tuple[str, ...] | None = None
    scale: Literal["auto", "none"] = "auto"
    seed: int = 0

    def check_matches(self, stored: "Recipe") -> None:
        """Keep two experiments from merging by accident."""
        for name, value in asdict(stored).items():
            if getattr(self, name) != value:
                shown = ",".join(value) if isinstance(value, tuple) else value
                made_with = f"no --{name}" if value is None else f"--{name} {shown}"
                raise UserError(
                    f"The stored model was made with {made_with}. "
                    "Use the same, or a new --group for a new model."
                )
