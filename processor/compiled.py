"""How Numba compiles our loops.

Its cache sees an edit only in a kernel's own file: after changing a helper that other files call,
delete __pycache__.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

F = TypeVar("F", bound=Callable[..., Any])

kernel = njit(cache=True, nogil=True, error_model="numpy")


def inlined(helper: F, **options: Any) -> F:
    """Compile a helper that allocates nothing. Counting references would double its cost."""
    options |= {"forceinline": True, "nogil": True, "_nrt": False}
    return cast(F, njit(helper, cache=True, error_model="numpy", **options))


def summing(helper: F) -> F:
    """An inlined helper whose sums may be taken in any order, and so by vector instructions."""
    return inlined(helper, fastmath={"reassoc"})
