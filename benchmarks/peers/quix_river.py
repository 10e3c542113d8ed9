"""Quix Streams with River's KMeans. It runs in a virtual environment of its own."""

import math
import sys
from operator import itemgetter

import orjson
from quixstreams import Application, message_context
from river.cluster import KMeans

from benchmarks.peers.output import BOOLEANS, OUTLIER_FACTOR, TEMPLATE

STEP = 0.05


def main(brokers, source, target, k, fields, folder):
    model, pick = KMeans(int(k), halflife=STEP, seed=0), itemgetter(*fields.split(","))
    unplaced, mean_distance = list(model.centers.values()), 0.0

    def label(value):
        nonlocal mean_distance
        record = orjson.loads(value)
        if unplaced:  # River's own start is near zero, wherever the data is
            unplaced.pop().update(record)
        cluster = model.learn_predict_one(record)
        distance = math.dist(pick(record), pick(model.centers[cluster])) / (1 - STEP)
        mean_distance += 0.01 * (distance - mean_distance)
        outlier = BOOLEANS[distance > OUTLIER_FACTOR * mean_distance]
        return TEMPLATE % (
            cluster,
            orjson.dumps(distance),
            outlier,
            message_context().offset,
            value,
        )

    app = Application(
        brokers,
        consumer_group=target,
        auto_offset_reset="earliest",
        processing_guarantee="exactly-once",
        commit_interval=0.5,
        consumer_extra_config={"fetch.queue.backoff.ms": 5},
        producer_extra_config={"linger.ms": 50},
        state_dir=folder,
        loglevel="WARNING",
    )
    frame = app.dataframe(app.topic(source, value_deserializer="bytes"))
    frame.apply(label).to_topic(app.topic(target, value_serializer="bytes"))
    app.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
