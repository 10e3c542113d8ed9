"""Wall time, CPU time and peak memory of commands."""

import os
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

import psutil

ROOT = Path(__file__).parents[1]
MEMORY_INTERVAL_S = 0.02


class Gauge(Thread):
    """Watches a process. Memory is sampled, as a child's ru_maxrss starts at its parent's."""

    def __init__(self, pid):
        super().__init__(daemon=True)
        self._process, self._is_done, self.peak_mb = psutil.Process(pid), Event(), 0.0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._is_done.set()
        self.join()

    def run(self):
        with suppress(psutil.NoSuchProcess):
            while True:
                self.peak_mb = max(self.peak_mb, self._process.memory_info().rss / 1e6)
                if self._is_done.wait(MEMORY_INTERVAL_S):
                    return

    def cpu_s(self):
        return sum(self._process.cpu_times()[:2])


@contextmanager
def running(command, out=os.devnull):
    """Yield the process and its gauge, and kill it afterwards. A failure shows its log."""
    with tempfile.TemporaryFile() as log, Path(out).open("wb") as stdout:
        process = subprocess.Popen(list(map(str, command)), stdout=stdout, stderr=log, cwd=ROOT)
        try:
            with Gauge(process.pid) as gauge:
                yield process, gauge
        except Exception as error:
            log.seek(0)
            error.add_note(f"{process.args}\n{log.read()[-4000:].decode(errors='replace')}")
            raise
        finally:
            process.kill()
            process.wait()


def time_command(command, records=None, out=os.devnull):
    """A sample of the whole process, in seconds."""
    started = time.perf_counter()
    with running(command, out) as (process, gauge):
        _, status, usage = os.wait4(process.pid, 0)
        sample = {"value": time.perf_counter() - started, "peak_mb": gauge.peak_mb}
        process.returncode = os.waitstatus_to_exitcode(status)
        assert process.returncode == 0, f"exit status {process.returncode}"
    return sample | ({"cpu_s": (usage.ru_utime + usage.ru_stime) / records} if records else {})
