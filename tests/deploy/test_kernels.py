import platform
import subprocess
import sys

import pytest

from processor import compiled


@pytest.mark.skipif(platform.machine() != "x86_64", reason="others have one family")
@pytest.mark.parametrize(
    ("lacking", "family"),
    [("", "x86-64-v4"), ("avx512vl", "x86-64-v3"), ("avx2", "generic"), ("movbe", "generic")],
)
def test_a_processor_gets_the_fastest_family_that_it_can_run(lacking, family):
    features = {name: name != lacking for name in compiled.FAMILIES["x86-64-v4"].split()}
    assert compiled.family_of(features) == family


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    # A file in the way stops root too, as permissions would not.
    for blocked in ("__pycache__", "cache"):
        (tmp_path / blocked).touch()
    source = "from processor.compiled import kernel\nprint(kernel(lambda x: 2 * x)(21))\n"
    (tmp_path / "script.py").write_text(source)
    env = {"PYTHONPATH": compiled.PACKAGE.parent, "XDG_CACHE_HOME": tmp_path / "cache"}
    assert subprocess.check_output([sys.executable, tmp_path / "script.py"], env=env) == b"42\n"
