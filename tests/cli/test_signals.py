import subprocess
import sys

SIGNAL_UNDER_THE_LOCK = """
import signal
from processor.cli.signals import stop_event

stop = stop_event()
with stop._cond:  # as inside wait(), or set() for an earlier signal
    signal.raise_signal(signal.SIGTERM)
stop.wait()
"""


def test_a_signal_at_the_worst_moment_still_stops():
    assert subprocess.run([sys.executable, "-c", SIGNAL_UNDER_THE_LOCK], timeout=30).returncode == 0
