"""Checks that a contender did the work, so that a broken one passes as neither slow nor fast."""

import json

TYPES = {
    "cluster": int,
    "distance": int | float,
    "outlier": bool,
    "generation": int,
    "partition": int,
    "offset": int,
    "input": dict | list,
}


def check_labels(values):
    """Return a run of consecutive output records, parsed."""
    records = list(map(json.loads, values))
    assert records, "no output"
    for offset, record in enumerate(records, records[0]["offset"]):
        assert record.keys() == TYPES.keys(), f"wrong fields: {record}"
        assert all(isinstance(record[f], type_) for f, type_ in TYPES.items()), f"types: {record}"
        assert record["offset"] == offset, f"offset {offset} is missing or out of order"
    assert len({record["cluster"] for record in records}) > 1, "all records are in one cluster"
    assert any(record["distance"] > 0 for record in records), "no distances"
    return records


def check_kept(inputs, outputs, is_copy):
    """Compare Kafka messages with those that they came from."""
    for before, after in zip(inputs, outputs, strict=True):
        assert _envelope(before) == _envelope(after), f"{_envelope(after)} is not its input's"
        if is_copy:
            assert before.value() == after.value(), "not a copy"
        else:
            assert json.loads(before.value()) == json.loads(after.value())["input"], "input differs"


def _envelope(message):
    return message.key(), message.timestamp(), message.headers() or None
