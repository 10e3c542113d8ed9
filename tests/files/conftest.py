import json

import pytest

from processor.files.reader import read_batches


@pytest.fixture
def batches(tmp_path):
    def read(content):
        path = tmp_path / "it's [a] *.csv"  # neither a glob, nor SQL, nor a hint of the format
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_batches(path))

    return read


@pytest.fixture
def values(batches):
    return lambda content: [value for batch in batches(content) for value in batch.values]


@pytest.fixture
def records(values):
    return lambda content: list(map(json.loads, values(content)))
