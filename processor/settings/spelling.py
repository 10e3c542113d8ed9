"""What a misspelt name was meant to be."""

from collections.abc import Iterable
from difflib import get_close_matches


def suggestion(name: str, known: Iterable[str], prefix: str = "") -> str:
    """To follow the name in a message. A `prefix` that all share is no sign of likeness."""
    stems = [each.removeprefix(prefix) for each in known]
    nearest = get_close_matches(name.removeprefix(prefix), stems, n=1)
    return f" (did you mean {prefix}{nearest[0]}?)" if nearest else ""
