"""Wall time, CPU time and peak memory of Python code."""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager

RSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024


@contextmanager
def timing(records):
    """Yield a sample, which gets the block's seconds. The peak is the process's, input included."""
    sample, started, cpu_s = {}, time.perf_counter(), time.process_time()
    yield sample
    sample["value"] = time.perf_counter() - started
    sample["cpu_s"] = (time.process_time() - cpu_s) / records
    sample["peak_mb"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * RSS_UNIT_BYTES / 1e6


def isolated(function, *arguments):
    """Call it in a new process, so that no contender inherits another's memory or threads."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["processor.estimators", "sklearn.cluster"])
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(function, *arguments).result()
