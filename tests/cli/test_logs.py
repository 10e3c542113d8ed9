import json
import subprocess
import sys

import pytest

CRASH = """
import sys, threading
from processor.cli import feed, main

def crash(settings, _):
    raise ValueError(f"{settings.kafka} http://me:in-a-url@127.0.0.1/ cut to second-line")

def twice(*arguments):
    thread = threading.Thread(target=crash, args=arguments)
    thread.start()
    thread.join()
    crash(*arguments)

feed.main = twice
main.main()
"""


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_even_a_crash_shows_no_secret(log_format):
    flags = ["--brokers", "127.0.0.1:1", "--input-topic", "a", "--log-format", log_format]
    options = ["-Xsasl.password=hunter2", "-Xssl.key.pem=first-line\nsecond-line", "-Xdebug=all"]
    command = [sys.executable, "-c", CRASH, "feed", "-", *flags, *options]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)

    assert (done.returncode, done.stderr.count("'debug': 'all'")) == (1, 2)
    assert not [each for each in ("hunter2", "-line", "in-a-url") if each in done.stderr]
    if log_format == "json":
        assert [json.loads(line)["level"] for line in done.stderr.splitlines()] == ["CRITICAL"] * 2
