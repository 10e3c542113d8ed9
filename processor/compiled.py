"""How Numba compiles our loops.

Its cache sees an edit only in a kernel's own file: after changing a helper that other files call,
delete __pycache__.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

F = TypeVar("F", bound=Callable[..., Any])

kernel = njit(cache=True, nogil=True, error_model="numpy")


def inlined(helper: F) -> F:
    """Compile a helper that allocates nothing. Counting references would double its cost."""
    options: dict[str, Any] = {"forceinline": True, "_nrt": False}
    return cast(F, njit(helper, cache=True, error_model="numpy", **options))
