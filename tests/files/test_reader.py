"""What holds for every format."""

import gzip
import io
import json
import os
import pty
import random
import subprocess
import sys
import tracemalloc
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from processor.errors import UserError
from processor.files.chunk import MAX_COLUMNS
from processor.files.reader import read_batches

FORMATS = ["csv", "jsonl", "parquet", "npy"]
NUMBERS = np.random.default_rng(0).normal(size=(2500, 3))
HIDE_CURSOR, SHOW_CURSOR = b"\x1b[?25l", b"\x1b[?25h"
PRINT = """
import sys
from pathlib import Path
from processor.files.reader import read_batches
for batch in read_batches(Path(sys.argv[1]), progress=sys.argv[2:] != ["off"]):
    sys.stdout.buffer.write(b"".join(value + b"\\n" for value in batch.values))
"""


def saved(numbers, form):
    frame, out = pd.DataFrame(numbers).add_prefix("c"), io.BytesIO()
    if form == "csv":
        frame.to_csv(out)
    elif form == "parquet":
        frame.to_parquet(out, row_group_size=1200)
    elif form == "npy":
        np.save(out, numbers)
    else:
        out.writelines(f"{row}\n".encode() for row in numbers.tolist())
    return out.getvalue()


def numbers_in(values):
    rows = map(json.loads, values)
    return [list(row.values()) if isinstance(row, dict) else row for row in rows]


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_every_format_gives_the_same_numbers(batches, form, pack):
    found = batches(pack(saved(NUMBERS, form)))
    assert numbers_in(value for batch in found for value in batch.values) == NUMBERS.tolist()
    assert [offset for batch in found for offset in batch.offsets] == list(range(2500))
    assert len(found) > 1


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize(
    ("pack", "name"), [(bytes, "-"), (gzip.compress, "-"), (bytes, "/dev/stdin")]
)
def test_a_pipe(form, pack, name):
    content = pack(saved(NUMBERS, form))
    ended = subprocess.run([sys.executable, "-c", PRINT, name], input=content, capture_output=True)
    assert ended.stderr == b""
    assert numbers_in(ended.stdout.splitlines()) == NUMBERS.tolist()


@pytest.mark.parametrize("form", ["parquet", "npy"])
def test_a_killed_reader_leaves_no_copy_of_a_pipe(tmp_path, form):
    command, env = [sys.executable, "-c", PRINT, "-"], os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env) as child:
        child.stdin.write(saved(NUMBERS, form))
        child.stdin.close()
        first = child.stdout.readline()  # the rest is more than a pipe holds, so it cannot finish
        child.kill()
    assert numbers_in([first]) == NUMBERS[:1].tolist()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("form", FORMATS)
def test_a_name_is_only_a_name(tmp_path, monkeypatch, form):
    monkeypatch.chdir(tmp_path)
    Path("file:*").write_bytes(saved(NUMBERS[:5], form))
    Path("file:other").write_bytes(saved(NUMBERS[5:], form))
    (batch,) = read_batches(Path("file:*"))
    assert numbers_in(batch.values) == NUMBERS[:5].tolist()


@pytest.mark.parametrize(("name", "message"), [("gone.csv", "No such file"), ("", "directory")])
def test_paths_that_are_not_files(tmp_path, name, message):
    with pytest.raises(UserError, match=message):
        list(read_batches(Path(tmp_path, name)))


@pytest.mark.parametrize(
    ("form", "pack", "kind"),
    [("csv", gzip.compress, "gzip"), ("parquet", bytes, "Parquet"), ("npy", bytes, r"\.npy")],
)
def test_damage_is_named(batches, form, pack, kind):
    content, draw = pack(saved(NUMBERS[:20], form)), random.Random(0)
    for length in [9, 40, len(content) // 2, len(content) - 1]:
        with pytest.raises(UserError, match=f"the {kind} is cut short"):
            batches(content[:length])
    for _ in range(300):
        damaged = bytearray(content)
        damaged[draw.randrange(8, len(content))] = draw.randrange(256)
        with suppress(UserError):  # not every change can be seen, but none may crash
            assert batches(bytes(damaged))


@pytest.mark.parametrize("form", ["csv", "parquet", "npy"])
def test_too_many_columns(batches, form):
    with pytest.raises(UserError, match="columns, and the limit is 16,384"):
        batches(saved(np.full((1, MAX_COLUMNS + 1), 0.5), form))


@pytest.mark.parametrize("form", FORMATS)
def test_wide_rows_make_short_batches(batches, form):
    found = batches(saved(np.full((1000, 1000), 0.125), form))
    assert sum(len(batch.values) for batch in found) == 1000
    assert max(sum(map(len, batch.values)) for batch in found) < 5 << 20


def test_a_gzip_bomb_is_refused_in_little_memory(batches):
    bomb = gzip.compress(b"1" * (1 << 20)) * 4000
    tracemalloc.start()
    try:
        with pytest.raises(UserError, match="line 1 is over the limit of 8 MiB"):
            batches(bomb)
        assert tracemalloc.get_traced_memory()[1] < 64 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("form", "needs"), [("csv", True), ("parquet", True), ("jsonl", False), ("npy", False)]
)
def test_without_the_extra(form, needs):
    script = "import sys; sys.modules.update(pyarrow=None)" + PRINT
    content = saved(NUMBERS, form)
    ended = subprocess.run([sys.executable, "-c", script, "-"], input=content, capture_output=True)
    assert (b'pip install ".[files]"' in ended.stderr) == needs
    assert ended.returncode == needs


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("switch", ["on", "off"])
def test_progress_shows_on_a_terminal(tmp_path, form, switch):
    (path := tmp_path / "rows").write_bytes(saved(NUMBERS, form))
    screen, terminal = pty.openpty()
    command, shown = [sys.executable, "-c", PRINT, path, switch], b""
    with (tmp_path / "out").open("wb") as out:
        child = subprocess.Popen(
            command, stdout=out, stderr=terminal, env=os.environ | {"TERM": "xterm"}
        )
    os.close(terminal)
    with suppress(OSError):  # how Linux says that the other side has closed
        while more := os.read(screen, 4096):
            shown += more
    os.close(screen)
    assert child.wait() == 0
    assert (b"2,500 records" in shown and b"100%" in shown) if switch == "on" else not shown
    _, _, while_reading = shown.partition(b"2,500 records")[0].rpartition(HIDE_CURSOR)
    assert switch == "off" or SHOW_CURSOR in while_reading
    assert numbers_in((tmp_path / "out").read_bytes().splitlines()) == NUMBERS.tolist()
