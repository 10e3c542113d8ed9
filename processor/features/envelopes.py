"""What producers wrap around their readings."""

from collections.abc import Collection
from typing import Any, NamedTuple

from processor.features.paths import Path


class Envelope(NamedTuple):
    marks: set[str]  # keys that together give it away
    body: tuple[str, ...]


CONNECT = Envelope({"schema", "payload"}, ("payload",))
TELEGRAF = Envelope({"name", "fields"}, ("fields",))
CLOUD_EVENTS = Envelope({"specversion", "source"}, ("data",))
THINGS_STACK = Envelope({"end_device_ids"}, ("uplink_message", "decoded_payload"))
# Outer ones first, as they can be nested.
ENVELOPES = (
    CONNECT,
    CLOUD_EVENTS,
    CONNECT,
    Envelope({"op", "after"}, ("after",)),  # Debezium
    THINGS_STACK,
    TELEGRAF,
)

# Debezium's deletes and truncates: in its envelope, flattened, and as CloudEvents.
CLOUD_OP, DELETES = "iodebeziumop", {"d", "t"}
DELETE_MARKS = {
    (*outer, key): marks
    for outer in ((), ("payload",))
    for key, marks in (("op", DELETES), ("__deleted", {"true"}))
} | {(CLOUD_OP,): DELETES}


def is_delete(record: Any) -> bool:
    """For a record with one of the marks: other producers have a field named `op` too."""
    row = record["payload"] if isinstance(record.get("payload"), dict) else record
    is_change = any(isinstance(row.get(key), dict) for key in ("before", "source"))
    return CLOUD_OP in record or "__deleted" in row or (is_change and not row.get("after"))


def body_of(record: Any) -> Path:
    """Where the readings are. All else is metadata."""
    body: Path = ()
    outside = {"op"} if isinstance(record, dict) and CLOUD_OP in record else set()
    for envelope in ENVELOPES:
        if isinstance(record, dict) and envelope.marks - outside <= record.keys():
            inner = record.get(envelope.body[0])
            if envelope is CLOUD_EVENTS or isinstance(inner, dict | list | None):
                body, record = body + envelope.body, inner
    return body


def is_metadata(path: Path, body: Path, others: Collection[Path]) -> bool:
    if path[: len(body)] != body:
        return True
    key = path[len(body)] if len(path) > len(body) else ""
    if (*body, "linkquality") in others:  # zigbee2mqtt reports on the radio and the battery too
        is_cell = key == "voltage" and (*body, "battery") in others
        return is_cell or key in ("linkquality", "battery", "battery_low", "update")
    return str(key).startswith("__")  # from a Kafka Connect transform


def is_running_total(path: Path) -> bool:
    """Tasmota's, some of which move only once a day."""
    return path[-2:-1] == ("ENERGY",) and path[-1] in ("Total", "Today", "Yesterday", "Period")
