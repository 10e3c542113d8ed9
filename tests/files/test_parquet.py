import io
from datetime import date, time, timedelta
from decimal import Decimal
from uuid import UUID

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from processor.errors import UserError

NANOSECONDS, TEXT = 1767225600000000001, "2026-01-01 00:00:00.000000001"
WIDENED = 0.10000000149011612


def saved(table, **options):
    pq.write_table(table, out := io.BytesIO(), **options)
    return out.getvalue()


@pytest.mark.parametrize(
    ("value", "kind", "expected"),
    [
        (0.1, pa.float32(), WIDENED),
        (0.5, pa.float16(), 0.5),
        (float("nan"), pa.float64(), None),
        (2**63 - 1, pa.int64(), 2**63 - 1),
        (True, pa.bool_(), True),
        (Decimal("-12.50"), pa.decimal128(9, 2), -12.5),
        ("north", pa.dictionary(pa.int8(), pa.string()), "north"),
        (b"\xff", pa.binary(), "/w=="),
        (UUID(int=1).bytes, pa.uuid(), str(UUID(int=1))),
        (NANOSECONDS, pa.timestamp("ns"), TEXT),
        (NANOSECONDS, pa.timestamp("ns", "UTC"), TEXT + "Z"),
        (date(2026, 1, 2), pa.date32(), "2026-01-02"),
        (time(3, 4), pa.time32("ms"), "03:04:00.000"),
        (timedelta(seconds=2), pa.duration("ms"), 2000),
        ([0.1, None], pa.list_(pa.float32()), [WIDENED, None]),
        ([0.1, 2], pa.list_(pa.float32(), 2), [WIDENED, 2]),
        ({"at": [NANOSECONDS]}, pa.struct({"at": pa.list_(pa.timestamp("ns"))}), {"at": [TEXT]}),
        ([(7, 1.5)], pa.map_(pa.int8(), pa.float64()), {"7": 1.5}),
    ],
    ids=str,
)
def test_types(records, value, kind, expected):
    table = pa.table({"v": pa.array([value, None], kind)})
    assert records(saved(table)) == [{"v": expected}, {"v": None}]


def test_an_unnamed_pandas_index_is_dropped(records):
    frame = pd.DataFrame({"v": [1, 2, 3]}, index=[7, 3, 4])
    assert records(frame.to_parquet()) == [{"v": 1}, {"v": 2}, {"v": 3}]


@pytest.mark.parametrize("value", [[0.5] * 2000, "x" * 20_000], ids=["embedding", "text"])
def test_long_values_make_short_batches(batches, value):
    found = batches(saved(pa.table({"v": [value] * 1000})))
    assert sum(len(batch.values) for batch in found) == 1000
    assert max(len(batch.values) for batch in found) < 200


def test_a_page_checksum_is_checked(batches):
    content = saved(pa.table({"v": ["north"]}), compression="none", write_page_checksum=True)
    with pytest.raises(UserError, match="checksum"):
        batches(content.replace(b"north", b"south", 1))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pa.table([[1], [2]], names=["a", "a"]), "2 columns named 'a'"),
        (pa.table({"a": pa.array([], pa.int8())}), "empty"),
    ],
)
def test_refusals_name_the_cause(batches, table, message):
    with pytest.raises(UserError, match=message):
        batches(saved(table))
