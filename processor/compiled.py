"""How Numba compiles our loops, and where it keeps them.

Left alone, Numba ignores a cache that it cannot write to, or that another model of processor made.
So an image has a store, filled by deploy/precompile.py, with kernels for each family of processors.
"""

# mypy: disable-error-code="attr-defined, import-untyped, no-untyped-call"

import hashlib
import logging
import os
import platform
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from llvmlite.binding import get_host_cpu_features
from numba import config, njit
from numba.core import caching, event

log = logging.getLogger(__name__)

F = TypeVar("F", bound=Callable[..., Any])

PACKAGE = Path(__file__).parent
STORE = PACKAGE / "__pycache__" / "precompiled"
DECLARED: list[Any] = []  # the kernels and helpers of all modules imported so far

# Numba would look only at a kernel's own file, and so keep an old helper's code after an upgrade.
_SOURCE_STAMP = hashlib.sha256(
    b"".join(map(Path.read_bytes, sorted(PACKAGE.rglob("*.py"))))
).digest()

_V3 = "avx avx2 bmi bmi2 cx16 f16c fma lzcnt movbe popcnt sahf sse3 sse4.1 sse4.2 ssse3 xsave"
_V4 = f"{_V3} avx512bw avx512cd avx512dq avx512f avx512vl"
_X86 = {"x86-64-v4": _V4, "x86-64-v3": _V3} if platform.machine() == "x86_64" else {}
# LLVM's name for each family, fastest first, and the instructions that it needs.
FAMILIES = _X86 | {"generic": ""}


def family_of(features: dict[str, bool]) -> str:
    return next(name for name, needs in FAMILIES.items() if all(map(features.get, needs.split())))


class _StoreLocator(caching.InTreeCacheLocator):
    def get_cache_path(self) -> str:
        folder = Path(self._py_file).parent.relative_to(PACKAGE)
        return str(STORE / os.environ["NUMBA_CPU_NAME"] / folder)

    def ensure_cache_path(self) -> None:
        with suppress(OSError):
            super().ensure_cache_path()


class _StoreFiles(caching.CompileResultCacheImpl):
    _locator_classes = [_StoreLocator]  # noqa: RUF012


class _Store(caching.FunctionCache):
    _impl_class = _StoreFiles

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError:
            log.warning("%s%s was not precompiled", self._py_func.__name__, sig)


_has_store = STORE.is_dir()
if _has_store:
    os.environ.setdefault("NUMBA_CPU_NAME", family_of(get_host_cpu_features()))
    os.environ.setdefault("NUMBA_CPU_FEATURES", "")  # those of the family, and no more
    config.reload_config()


class _FirstRun(event.Listener):
    has_spoken = False

    def on_start(self, started: Any) -> None:
        if not self.has_spoken and started.data["dispatcher"] in DECLARED:
            self.has_spoken = True
            log.info("Compiling for some seconds, as only the first runs after an install have to")

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _FirstRun())


def kernel(function: F) -> F:
    return _declare(function)


def inlined(helper: F, **options: Any) -> F:
    """Compile a helper that allocates nothing. Counting references would double its cost."""
    return _declare(helper, forceinline=True, _nrt=False, **options)


def summing(helper: F) -> F:
    """An inlined helper whose sums may be taken in any order, and so by vector instructions."""
    return inlined(helper, fastmath={"reassoc"})


def template(function: F) -> F:
    """Copied into each kernel that calls it, so it can take a helper and they are still cached."""
    return cast(F, njit(function, inline="always"))


def _declare(function: F, **options: Any) -> F:
    compiled: Any = njit(function, nogil=True, error_model="numpy", **options)
    if config.DISABLE_JIT:
        return function
    if _has_store:
        compiled._cache = _Store(function)
    else:
        with suppress(RuntimeError):  # no folder is writable, so each start compiles
            compiled.enable_caching()
    if hasattr(compiled._cache, "_cache_file"):
        compiled._cache._cache_file._source_stamp = _SOURCE_STAMP
    DECLARED.append(compiled)
    return cast(F, compiled)
