"""Operators' requests, and the generations that they can go back to, as values of the checkpoint.

Names go round, so compaction drops the old ones without any clean-up.
"""

from collections.abc import Mapping

from processor.model.generation import Generation
from processor.model.steering import Request
from processor.state import checkpoint

KEPT = 20


def request_name(request: Request) -> str:
    return f"request/{request.receipt.number % KEPT}"


def replaced_name(request: Request) -> str:
    """Apart from the other generations, since a new model soon makes twenty of those."""
    return f"replaced/{request.receipt.number % KEPT}"


def numbered(values: Mapping[str, bytes]) -> dict[int, Request]:
    """By number."""
    found = checkpoint.decode_all(values, "request", Request, source=None)
    return {request.receipt.number: request for request in found}


def history(values: Mapping[str, bytes]) -> dict[int, Generation]:
    """By number, the oldest first."""
    by_number = {
        generation.number: generation
        for kind in ("generation", "replaced")
        for generation in checkpoint.decode_all(values, kind, Generation, source=None)
    }
    return dict(sorted(by_number.items()))
