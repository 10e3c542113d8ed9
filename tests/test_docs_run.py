"""Follow each page as a reader would: its Python and its commands, in order, on a real broker."""

import json
import os
import re
import shlex
import subprocess
import sys
import uuid
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from processor.demo import sensors
from tests.support.kafka import COMMAND, wait_for

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# These name servers of their own. The tests of security and of the registry do as they say.
ELSEWHERE = re.compile("kafka:9093|registry:8081")
TOPICS = re.compile(r"(?<=--input-topic )\w+|(?<=streammeans-)\w+(?=\.clusters)")


def steps_of(page):
    for language, block in BLOCK.findall(page.read_text()):
        lines = [line for line in block.splitlines() if line.startswith("streammeans ")]
        for step in [block] if language == "python" else lines:
            if not ELSEWHERE.search(step):
                yield language, step


PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if any(steps_of(page))
]


class Encoder:
    """Stands in for a text model, which would be a large download."""

    def __init__(self, name):
        self._topics = np.random.default_rng(0).normal(size=(3, 64))

    def encode(self, texts):
        return np.random.default_rng(1).normal(self._topics[np.arange(len(texts)) % 3], 0.3)


class Reader:
    def __init__(self, deployment):
        self._deployment, self._service, self._names = deployment, None, {}
        self._suffix = uuid.uuid4().hex[:6]
        self._env = os.environ | {
            "PATH": f"{Path(COMMAND).parent}:{os.environ['PATH']}",
            "STREAMMEANS_BROKERS": deployment.brokers,
        }

    def follow(self, language, step):
        step = step.replace("localhost:9092", self._deployment.brokers)
        if re.match("streammeans (run|model)", step) and "--input-topic" not in step:
            step += " --input-topic pumps"
        step = TOPICS.sub(lambda topic: topic[0] + self._suffix, step)
        words = shlex.split(step, comments=True) if language == "sh" else []
        if "--input-topic" in words and words[1] != "feed":
            self._prepare(words[words.index("--input-topic") + 1], needs_model=words[1] == "model")
        if language == "python":
            exec(step, self._names)
        elif words[1] == "run":
            self._serve(words[2:])
        else:
            self._shell(step.replace("model reset", "model reset --yes"))

    def _prepare(self, topic, needs_model):
        """What a page takes for granted."""
        if not self._deployment.partitions(topic):
            self._shell(f"streammeans feed readings.csv --input-topic {topic}")
        if needs_model and not self._service:
            self._serve(["--input-topic", topic])

    def _serve(self, flags):
        if self._service:
            self._service.stop()
        self._service = self._deployment.start(*flags).wait_until_ready()
        wait_for(lambda: self._service.metric("model_records"))

    def _shell(self, line):
        done = subprocess.run(line, shell=True, env=self._env, capture_output=True, text=True)
        assert done.returncode == 0, (line, done.stderr)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_reader_can_follow(page, deployment, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(
        sys.modules, "sentence_transformers", SimpleNamespace(SentenceTransformer=Encoder)
    )
    table = pd.DataFrame(json.loads(v) for batch in sensors.readings(110, 0) for v in batch.values)
    table[["BME280.Gas", "BME280.Humidity", "PM2.5"]] = table[["rpm", "temp", "bar"]] / 2
    table.to_csv("readings.csv", index=False)
    Path("posts.txt").write_text("a post\n" * 300)
    reader = Reader(deployment)

    for step in steps_of(page):
        reader.follow(*step)
