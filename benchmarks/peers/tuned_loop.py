"""What an expert would write with confluent-kafka, orjson and MiniBatchKMeans."""

import sys
from itertools import starmap
from operator import itemgetter
from struct import Struct

import numpy as np
import orjson
from confluent_kafka import Message
from threadpoolctl import threadpool_limits

from benchmarks.peers import transactions
from benchmarks.peers.mini_batch import labeller


def main(brokers, source, target, k, width, fields):
    """`fields` names the numbers, as a,b,c, or the one array that holds them."""
    label, pick = labeller(int(k)), itemgetter(*fields.split(","))
    pack = Struct(f"{width}f").pack  # quicker than NumPy at reading Python's floats

    def handle(messages, produce):
        values = list(map(Message.value, messages))
        packed = bytearray().join(starmap(pack, map(pick, map(orjson.loads, values))))
        rows = np.frombuffer(packed, np.float32).reshape(len(values), -1)
        outputs = label(rows, map(Message.offset, messages), values)
        for m, output in zip(messages, outputs, strict=True):
            produce(target, output, m.key(), 0, None, None, m.timestamp()[1], m.headers())

    # Batches repay scikit-learn's overhead, yet fit in what the consumer has fetched ahead.
    batch_size = 4096 if int(width) < 100 else 1024
    threadpool_limits(1)  # idle OpenMP threads spin, on a core that the client and broker need
    transactions.run(brokers, source, target, handle, batch_size, commit_s=0.5)


if __name__ == "__main__":
    main(*sys.argv[1:])
