"""Where a value is in a record, and how users name that place."""

import re
from collections.abc import Collection, Iterator
from fnmatch import translate
from itertools import product

Path = tuple[str | int, ...]  # keys of objects and positions in arrays

MAX_SPELLED_DOTS = 8
_STEP = "\0"
_SPECIAL = r"[*?,.]"


def dotted(path: Path) -> str:
    return ".".join(map(str, path))


def escaped(path: Path) -> str:
    """The pattern that names this path and no other."""
    return ".".join(re.sub(_SPECIAL, r"\\\g<0>", str(step)) for step in path)


def select(pattern: str, paths: Collection[Path]) -> list[Path]:
    """The paths that a pattern names, with everything below them.

    A dot is a step down. If that finds nothing it may be part of a key, and if that finds nothing
    the first steps may be left off.
    """
    texts = {path: _STEP.join(map(str, path)) + _STEP for path in paths}
    either = f"[.{_STEP}]"
    for start, dot in (("", _STEP), ("", either), (f"*{_STEP}", either)):
        matches = re.compile(translate(f"{start}{glob(pattern, dot)}{_STEP}*")).match
        if found := [path for path, text in texts.items() if matches(text)]:
            return found
    return []


def glob(pattern: str, dot: str = ".") -> str:
    """For fnmatch. Brackets are plain text here, as in `Temp [C]`."""
    plain = {".": dot, "[": "[[]"}
    return re.sub(rf"\\({_SPECIAL})|[.[]", lambda m: plain.get(m[0]) or f"[{m[1]}]", pattern)


def spellings(name: str) -> Iterator[Path]:
    """Every path that a whole name could stand for, when there is no record to look at."""
    first, *rest = (
        re.sub(rf"\\({_SPECIAL})", r"\1", piece)
        for piece in re.split(r"(?<!\\)\.", name, maxsplit=MAX_SPELLED_DOTS)
    )
    for dots in product((_STEP, "."), repeat=len(rest)):
        keys = (first + "".join(map(str.__add__, dots, rest))).split(_STEP)
        yield from product(*((key, int(key)) if key.isdecimal() else (key,) for key in keys))
