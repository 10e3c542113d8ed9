"""The formats by name, and which of them a stream is in."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any, Protocol

from processor.errors import UserError
from processor.formats import packed
from processor.formats.cloud_event import CLOUD_EVENT
from processor.formats.connect import CONNECT
from processor.formats.csv_line import CSV
from processor.formats.format import Format
from processor.formats.influx import INFLUX
from processor.formats.json_text import JSON
from processor.formats.records import Headers

REGISTRY = "registry"
# Where several fit, the earlier is taken.
FORMATS = {
    "connect": CONNECT,
    "cloudevents": CLOUD_EVENT,
    "json": JSON,
    "influx": INFLUX,
    "csv": CSV,
    **packed.PACKED,
}
MESSAGES_EXAMINED = 500


class Registry(Protocol):
    """A Format's `parse` and `transcribe`, for values that are framed for a Schema Registry."""

    def read(self, value: bytes, headers: Headers | None) -> Any:
        """May block for seconds. Raises UnreadableError or UnavailableError."""

    def transcribe(self, value: bytes, headers: Headers | None) -> bytes: ...


def _plain_json(messages: Sequence[bytes]) -> list[bytes]:
    return [b"" if CONNECT.fits(each) or CLOUD_EVENT.fits(each) else each for each in messages]


# While the format is not known, only this much is read quickly.
PLAIN_JSON = replace(JSON, transcribe=_plain_json)


class Catalogue:
    def __init__(self, registry: Registry | None) -> None:
        self.registry = registry

    def get(self, name: str, headers: Sequence[Headers | None] = ()) -> Format:
        """For messages with these headers. `parse` is for the first."""
        if name != REGISTRY:
            return FORMATS[name]
        if not (registry := self.registry):
            raise UserError(
                "The messages are framed for a Schema Registry, as Avro and Protobuf are. "
                "Give its URL with --schema-registry, or name another --format."
            )
        return Format(
            lambda _: True,
            lambda value: registry.read(value, headers[0] if headers else None),
            lambda values: list(map(registry.transcribe, values, headers or repeat(None))),
        )

    def fitting(self, message: bytes, headers: Headers | None) -> Iterator[str]:
        is_framed = (message.startswith(b"\0\0") and any(message[2:5]) and len(message) > 5) or any(
            name == "__value_schema_id" for name, _ in headers or ()
        )
        # JSON with a schema id in front can do without the registry.
        if is_framed and self.registry:
            yield REGISTRY
        yield from (name for name, format_ in FORMATS.items() if format_.fits(message))
        if is_framed and not self.registry:
            yield REGISTRY

    def detect(self, messages: Sequence[tuple[bytes, Headers | None]]) -> str:
        """The first format that fits about as many as any does. One must fit some."""
        some = messages[:: 1 + len(messages) // MESSAGES_EXAMINED]
        votes = Counter(name for message in some for name in self.fitting(*message))
        order = (REGISTRY, *FORMATS) if self.registry else (*FORMATS, REGISTRY)
        name, *others = (name for name in order if votes[name] >= 0.9 * max(votes.values()))
        if name in packed.PACKED:
            rival = packed.rival_of(name, [value for value, _ in some])
            if rival or (REGISTRY in others and len({value[:5] for value, _ in some}) < 20):
                other = f"--format {rival}" if rival else "--schema-registry URL"
                raise UserError(
                    f"The messages can be read in two ways. Give --format {name} or {other}."
                )
        return name
