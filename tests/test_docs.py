import re
import shlex
from pathlib import Path

import pytest

from processor.cli.main import build_parser
from processor.formats.records import Reason

ROOT = Path(__file__).parent.parent
TEXT = "\n".join(page.read_text() for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))])


@pytest.mark.parametrize("example", re.findall(r"```python\n(.*?)```", TEXT, re.DOTALL))
def test_python_examples_run(example):
    exec(example, {})


@pytest.mark.parametrize(
    "command", re.findall(r"^streammeans ([a-z]+ [^#>\n]*)", TEXT, re.MULTILINE)
)
def test_commands_parse(command):
    assert build_parser().parse_args(shlex.split(command)).command == command.split()[0]


def test_every_dead_letter_reason_and_gauge_is_documented():
    source = (ROOT / "processor/observe/metrics.py").read_text()
    names = {*re.findall(r'_gauges?\(\s*"(\w+)"', source), *Reason} - {Reason.TOMBSTONE}
    assert {name for name in names if f"| `{name}" not in TEXT} == set()
