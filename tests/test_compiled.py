import shutil
import subprocess
import sys

from processor.compiled import PACKAGE

KERNEL = """
from processor.compiled import kernel
from processor.helper import answer

@kernel
def ask():
    return answer()
"""
HELPER = """
from processor.compiled import inlined

@inlined
def answer():
    return {}
"""


def test_a_cached_kernel_does_not_outlive_a_helper_in_another_file(tmp_path):
    (package := tmp_path / "processor").mkdir()
    shutil.copy(PACKAGE / "compiled.py", package)
    (package / "__init__.py").touch()
    (package / "asking.py").write_text(KERNEL)
    script = "from processor.asking import ask; print(ask(), len(ask.stats.cache_hits))"

    def run_with(answer):
        (package / "helper.py").write_text(HELPER.format(answer))
        return subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).split()

    assert [run_with(1), run_with(1), run_with(22)] == [[b"1", b"0"], [b"1", b"1"], [b"22", b"0"]]
