"""`streammeans cluster` as pandas and MiniBatchKMeans would do it."""

import gc
import sys

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.peers.mini_batch import labeller

CHUNK_ROWS = 16_384


def cluster(path, k, out):
    label = labeller(k)
    # The pyarrow engine cannot read in chunks.
    for chunk in pd.read_csv(path, engine="c", chunksize=CHUNK_ROWS, low_memory=False):
        inputs = chunk.to_json(orient="records", lines=True).encode().splitlines()
        rows = np.ascontiguousarray(chunk.to_numpy(np.float32))
        out.write(b"\n".join(label(rows, chunk.index, inputs)))
        out.write(b"\n")


if __name__ == "__main__":
    gc.disable()
    threadpool_limits(1)  # k-means is a sliver of the work, and idle threads spin
    cluster(sys.argv[1], int(sys.argv[2]), sys.stdout.buffer)
