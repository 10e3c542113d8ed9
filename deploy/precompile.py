"""Fill the installed package's store of kernels, for every family of processors.

A rehearsal shows which kernels are called, and with which types. Those are then compiled, but not
run, for the other families, so the machine that builds needs none of their instructions.
"""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from typing import Any, TypeVar

from processor import compiled

T = TypeVar("T")
Signatures = dict[tuple[str, str], list[Any]]  # by module and name


def main() -> None:
    compiled.STORE.mkdir(parents=True)
    own, signatures = _in_new_process(_rehearse)
    if unused := [".".join(name) for name, each in signatures.items() if not each]:
        sys.exit(f"deploy/rehearsal.py never calls {', '.join(unused)}. Add a case that does.")
    for family in compiled.FAMILIES.keys() - {own}:
        os.environ["NUMBA_CPU_NAME"] = family
        _in_new_process(_compile, signatures)
    print(f"Compiled {sum(map(len, signatures.values()))} kernels for", *compiled.FAMILIES)


def _in_new_process(job: Callable[..., T], *arguments: Any) -> T:
    """Numba settles on a processor once in each process."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def _rehearse() -> tuple[str, Signatures]:
    import_module("processor.cli.run")  # declares every kernel that the service could call
    import_module("rehearsal").rehearse()
    signatures = {(each.__module__, each.__name__): each.signatures for each in compiled.DECLARED}
    return os.environ["NUMBA_CPU_NAME"], signatures


def _compile(signatures: Signatures) -> None:
    for (module, name), each in signatures.items():
        for signature in each:
            getattr(import_module(module), name).compile(signature)


if __name__ == "__main__":
    main()
