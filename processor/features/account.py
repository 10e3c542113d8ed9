"""The choice of features, in words."""

from collections import defaultdict

from processor.features.choice import Choice, Verdict
from processor.features.paths import dotted
from processor.features.roles import FEATURES

NAMES_SHOWN = 40


def describe(choice: Choice) -> str:
    """A line for each reason. Names are quoted, so that none is taken for a control code."""
    groups = defaultdict(list)
    for verdict in sorted(choice.verdicts, key=lambda each: each.role not in FEATURES):
        action = "Took" if verdict.role in FEATURES else "Left out"
        groups[f"{action}, as {verdict.role}"].append(name_of(verdict))
    for verdict in choice.verdicts:
        for value in verdict.placeholders:
            groups[f"{value:.10g} counts as missing in"].append(name_of(verdict))
    return "\n".join(f"  {reason}: {_listed(names)}" for reason, names in groups.items())


def name_of(verdict: Verdict) -> str:
    return dotted(verdict.column.path) or "(the array)"


def _listed(names: list[str]) -> str:
    rest = f" and {len(names) - NAMES_SHOWN} more" if names[NAMES_SHOWN:] else ""
    return ", ".join(map(repr, names[:NAMES_SHOWN])) + rest
