"""How each peer is started. Those that need more than the `bench` extra are built on first use."""

import os
import subprocess
import sys
import zlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

from tests.support.broker import VERSION

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "streammeans"
QUIX_VERSION = "3.28.1"
# The throughput collector, and a heap that is ample but bounded.
JVM_OPTIONS = ("-Xms512m", "-Xmx512m", "-XX:+UseParallelGC")


def python(peer, interpreter=sys.executable):
    return [interpreter, "-m", f"benchmarks.peers.{peer}"]


@cache
def quix():
    """Quix Streams needs an older confluent-kafka than we do."""
    home = CACHE / f"quix-{QUIX_VERSION}"
    interpreter = home / "bin" / "python"
    packages = [f"quixstreams=={QUIX_VERSION}", f"river=={version('river')}"]
    _build(
        home,
        [sys.executable, "-m", "venv", home],
        [interpreter, "-m", "pip", "install", "--quiet", *packages],
    )
    return python("quix_river", interpreter)


@cache
def kafka_streams():
    pom, source = (Path(__file__).parent / "kafka_streams" / n for n in ("pom.xml", "Peer.java"))
    home = CACHE / f"streams-{VERSION}-{zlib.crc32(pom.read_bytes() + source.read_bytes()):08x}"
    options = [f"-Dkafka.version={VERSION}", f"-DoutputDirectory={home}"]
    _build(
        home,
        ["mvn", "-q", "-B", "-f", pom, "dependency:copy-dependencies", *options],
        ["javac", "-cp", f"{home}/*", "-d", home, source],
    )
    return ["java", *JVM_OPTIONS, "-cp", f"{home}:{home}/*", "Peer"]


def _build(home, *steps):
    if not (home / "built").exists():
        print(f"Building {home}", file=sys.stderr)
        for step in steps:
            subprocess.run(step, check=True, stdout=sys.stderr)
        (home / "built").touch()
