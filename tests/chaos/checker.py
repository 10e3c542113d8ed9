"""Judge the evidence of a service that has caught up with its input."""

from collections import Counter

import numpy as np

OFFSET, DIGEST, CLUSTER, GENERATION = range(4)


def judge(evidence):
    """How often each promise was broken. Empty if all were kept."""
    broken = Counter()
    for partition in evidence.partitions.values():
        broken.update(_each_input_once(partition))
        broken.update(_order_kept(partition))
        broken.update(_checkpoint_matches(partition))
    broken.update(_ids_last(evidence))
    return {name: int(count) for name, count in broken.items() if count}


def _each_input_once(partition):
    inputs = partition.inputs
    results = np.vstack([partition.outputs[:, [OFFSET, DIGEST]], partition.dead_letters])
    is_known = np.isin(results[:, OFFSET], inputs[:, OFFSET])
    known = results[is_known]
    sources = inputs[np.searchsorted(inputs[:, OFFSET], known[:, OFFSET])]
    distinct = len(np.unique(known[:, OFFSET]))
    return {
        "records lost": len(inputs) - distinct,
        "records duplicated": len(known) - distinct,
        "records invented": len(results) - len(known),
        "records altered": (sources[:, DIGEST] != known[:, DIGEST]).sum(),
    }


def _order_kept(partition):
    tables = partition.outputs, partition.dead_letters
    return {
        "records out of order": sum((np.diff(table[:, OFFSET]) < 0).sum() for table in tables),
        "generations out of order": (np.diff(partition.outputs[:, GENERATION]) < 0).sum(),
    }


def _checkpoint_matches(partition):
    labels = Counter(partition.outputs[:, CLUSTER].tolist())
    stored = Counter(dict(enumerate(partition.stored_counts)))
    return {
        "counts unlike the labels": sum(labels[id_] != stored[id_] for id_ in {*labels, *stored}),
        "stored offsets not at the end": partition.stored_offset != partition.end,
    }


def _ids_last(evidence):
    """An id is born once, returns only after retiring, and labels records only while it lives."""
    broken, live, retired, live_from = Counter(), set(), set(), {0: set()}
    for event in evidence.events:
        ids = set(event.get("clusters", ()))
        if event["event"] == "born":
            broken["ids reused"] += len(ids & (live | retired))
            live = live | ids
        elif event["event"] == "returned":
            broken["events that cannot be"] += len(ids - retired)
            live, retired = live | ids, retired - ids
        elif event["event"] == "retired":
            broken["events that cannot be"] += len(ids - live)
            live, retired = live - ids, retired | ids
        else:
            continue
        broken["generations out of order"] += event["generation"] < max(live_from)
        live_from[event["generation"]] = live
    for partition in evidence.partitions.values():
        labels = Counter(zip(*partition.outputs[:, [CLUSTER, GENERATION]].T.tolist(), strict=True))
        for (id_, generation), count in labels.items():
            if id_ not in live_from[max(start for start in live_from if start <= generation)]:
                broken["labels of no live cluster"] += count
    return broken
