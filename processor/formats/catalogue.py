"""The formats by name, and which of them a stream is in."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from processor.errors import UserError
from processor.formats import packed
from processor.formats.cloud_event import CLOUD_EVENT
from processor.formats.connect import CONNECT
from processor.formats.csv_line import CSV
from processor.formats.format import Format
from processor.formats.influx import INFLUX
from processor.formats.json_text import JSON
from processor.formats.records import Headers

# Reads a value that is framed for a Schema Registry. Raises UnreadableError or UnavailableError.
Registry = Callable[[bytes, Headers | None], Any]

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


def is_special_json(message: bytes) -> bool:
    return CONNECT.fits(message) or CLOUD_EVENT.fits(message)


class Catalogue:
    def __init__(self, registry: Registry | None) -> None:
        self.registry = registry

    def get(self, name: str, headers: Headers | None) -> Format:
        if name != REGISTRY:
            return FORMATS[name]
        if not (registry := self.registry):
            raise UserError(
                "The messages are framed for a Schema Registry, as Avro and Protobuf are. "
                "Give its URL with --schema-registry, or name another --format."
            )
        return Format(lambda _: True, lambda value: registry(value, headers))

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
