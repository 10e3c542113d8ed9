import json
import re
import shlex
from pathlib import Path

import jsonschema
import msgspec
import pytest

from processor.cli.main import build_parser
from processor.formats.output import Labelled
from processor.formats.records import Reason
from processor.model.recipe import Recipe
from tests.support.data import run_pipeline

ROOT = Path(__file__).parent.parent
TEXT = "\n".join(page.read_text() for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))])


@pytest.mark.parametrize(
    "command", re.findall(r"^streammeans ([a-z]+ [^#>\n]*)", TEXT, re.MULTILINE)
)
def test_commands_parse(command):
    assert build_parser().parse_args(shlex.split(command)).command == command.split()[0]


def test_every_dead_letter_reason_and_gauge_is_documented():
    source = "".join(path.read_text() for path in ROOT.glob("processor/observe/*metrics.py"))
    names = {*re.findall(r'gauges?\(\s*"(\w+)"', source), *Reason}
    assert {name for name in names if f"| `{name}" not in TEXT} == set()


def test_the_published_schema_is_that_of_the_outputs():
    published = json.loads((ROOT / "docs/output.schema.json").read_text())
    _, generated = msgspec.json.schema_components([Labelled])
    assert published == {"$schema": published["$schema"], **generated["Labelled"]}
    for output in run_pipeline([b"[1]", b"[[2],[3]]"], Recipe())[0]:
        jsonschema.validate(output, published)
