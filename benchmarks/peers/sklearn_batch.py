"""`fit` and `elbow` as scikit-learn would do them. Prints the cost for each k given."""

import sys

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

FEW_VALUES = 100_000  # below this, threads cost more than they save


def limit_threads(rows):
    threadpool_limits(1 if rows.size < FEW_VALUES else None)


def main(path, seed, *ks):
    import pandas as pd  # kept out of the memory of those who only want limit_threads

    rows = np.ascontiguousarray(pd.read_csv(path, engine="pyarrow").to_numpy())
    limit_threads(rows)
    for k in ks:
        print(k, KMeans(int(k), n_init=10, random_state=int(seed)).fit(rows).inertia_)


if __name__ == "__main__":
    main(*sys.argv[1:])
