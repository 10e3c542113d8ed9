import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

from processor.errors import UserError
from processor.files.reader import read_batches
from processor.formats.records import Reason

CLEAN = "time,site,temp,load\n10:00,north,21.5,3\n10:01,south,-0.25,40\n10:02,north,,5\n"
RECORDS = [
    {"time": "10:00", "site": "north", "temp": 21.5, "load": 3},
    {"time": "10:01", "site": "south", "temp": -0.25, "load": 40},
    {"time": "10:02", "site": "north", "temp": None, "load": 5},
]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def batches(tmp_path):
    def read(content):
        path = tmp_path / "it's [a] *.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_batches(path))

    return read


@pytest.fixture
def values(batches):
    return lambda content: [value for batch in batches(content) for value in batch.values]


@pytest.fixture
def records(values):
    return lambda content: list(map(json.loads, values(content)))


SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "stray commas": EUROPEAN.replace("\n", ";;,,\n").replace("40;;,,", "40;;") + ";;;;;,,\n",
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "padding": CLEAN.replace(",", " , "),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "trailing columns": CLEAN.replace("\n", ",,\n"),
    "trailing comma on data only": CLEAN.replace("\n", ",\n").replace("load,", "load"),
    "title": "Plant 7, March\n\n" + CLEAN,
    "title with semicolons below": "Plant 7, March\nBy Ann, Bo\n" + EUROPEAN,
    "export details": "Rows,3,,\nBy,Ann,,\n" + CLEAN,
    "long preamble": "# a note\n" * 80 + EUROPEAN,
    "separator hint": "sep=;\n" + EUROPEAN,
    "group names": "where,where,what,what\n" + CLEAN,
    "units": CLEAN.replace("load\n", "load\nhh:mm,name,°C,kW\n"),
    "totals and note": CLEAN + "Total,,21.25,48\nExported by Ann\n",
    "R row numbers": CLEAN.replace("\n10:0", '\n"{}",10:0').format(1, 2, 3),
    "pandas row numbers": "," + CLEAN.replace("\n10:0", "\n{},10:0").format(0, 1, 2),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_saved_forms_give_the_clean_records(records, form):
    assert records(SAVED_AS[form]) == RECORDS


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1,2\n3,4.5\n", [[1, 2], [3, 4.5]]),
        ("1,5;2,5\n3,5;4,5\n", [[1.5, 2.5], [3.5, 4.5]]),
        ("1,5\t2,5\n3,5\t4,5\n", [[1.5, 2.5], [3.5, 4.5]]),
        ("1,,\n3,4,5\n6,7,8\n", [[1, None, None], [3, 4, 5], [6, 7, 8]]),
        ("10:00,7\n", [{"column_1": "10:00", "column_2": 7}]),
        ("v\n1\n2\n", [{"v": 1}, {"v": 2}]),
        ("a,,c\n1,2,3\n", [{"a": 1, "column_2": 2, "c": 3}]),
        ("a,b\nNA,NaN\nnull,1\n", [{"a": None, "b": None}, {"a": None, "b": 1}]),
        ("a,b\n+1,.5\n007,\u22122.\n", [{"a": 1, "b": 0.5}, {"a": 7, "b": -2}]),
        ("a;b\n1,234;0,5\n", [{"a": 1.234, "b": 0.5}]),
        ("a, m;b, s\n1,5;2,5\n", [{"a, m": 1.5, "b, s": 2.5}]),
        ("t,v\n10:00,ERR\n10:01,2\n", [{"t": "10:00", "v": "ERR"}, {"t": "10:01", "v": 2}]),
        ("a;b;c\nx, y;1,5;2,5\n", [{"a": "x, y", "b": 1.5, "c": 2.5}]),
        ("a,b,c\n1,5,x;y\n", [{"a": 1, "b": 5, "c": "x;y"}]),
        ("ip,v\n10.100.200.101,1\n", [{"ip": "10.100.200.101", "v": 1}]),
        ('a,b\n"x,\n""y""",1\n', [{"a": 'x,\n"y"', "b": 1}]),
        ('"%s ""a""",b\\\';--\n1,2\n', [{'%s "a"': 1, "b\\';--": 2}]),
    ],
)
def test_small_tables(records, content, expected):
    assert records(content) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no row with numbers"),
        ("a b\n1.5 2.5\n", "Separate cells with"),
        ("a,é\n1,2\n".encode("latin-1"), "not UTF-8"),
        ('{"a":1}\n'.encode("utf-16"), "not UTF-8"),
        ("a;b\n1;2\n3;1,234\n", "line 3, column 'b': '1,234'"),
        ("a;b\n0,5;1.234\n", "line 2, column 'b': '1.234'"),
        ('a,b\n1,"1,234.5"\n', "line 2, column 'b': '1,234.5'"),
        ("a,b\n1,45%\n2,50%\n", "column 'b' holds '45%'"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "has 2 cells but the rows have 4"),
        ("a,b\n1,5,2\n2,5,4\n", "has 2 cells but the rows have 3"),
        ("a,a\n1,2\n", "has 'a' 2 times"),
        ("id,400,410\nx,1,2\n", "no header is clear at or above line 1"),
        ("0,1,2\n0.5,0.6,0.7\n", "no header is clear"),
        ("Plant 7, March\n\na,b\n1,2\n", "no header is clear"),
        ("Plant,,\n1,2,3\n4,5,6\n", "no header is clear"),
        ("Device,X\nRate,10\ntime,v\n10:00,1\n10:01,2\n10:02,3\n", "no header is clear"),
        ('a,b\n1,2\n3,"x\n4,5\n', "line 3 .* Check its quotes"),
        (json.dumps(RECORDS), "JSON array"),
        (json.dumps(RECORDS, indent=2), "JSON array"),
        (json.dumps(RECORDS[0], indent=2), "indented JSON"),
        ('{"a": 1,\n "b": 2}\n', "indented JSON"),
    ],
)
def test_refusals_name_the_cause(batches, content, message):
    with pytest.raises(UserError, match=message):
        batches(content)


def test_csv_records_are_compact(values):
    assert values("a,b,c\n 1.5, é ,\n2,x,3\n")[0] == '{"a":1.5,"b":"é","c":null}'.encode()


@pytest.mark.parametrize("mark", ".,")
def test_numbers_are_exact(records, mark):
    draw = random.Random(0)
    numbers = [draw.gauss() * 10.0 ** draw.randint(-30, 30) for _ in range(200)]
    text = "a;b\n" + "".join(f"{number!r};1\n" for number in numbers).replace(".", mark)
    assert [record["a"] for record in records(text)] == numbers


def test_a_late_junk_cell_spoils_only_its_row(records):
    found = records("a,b\n" + "1,2\n" * 1500 + "1,#DIV/0!\n3,4\n")
    assert found[-3:] == [{"a": 1, "b": 2}, {"a": 1, "b": "#DIV/0!"}, {"a": 3, "b": 4}]


@pytest.mark.parametrize("early", ["offline", ""])
def test_a_column_whose_numbers_start_late(records, early):
    assert records("a,b\n" + f"1,{early}\n" * 1500 + "1,2.5\n")[-1] == {"a": 1, "b": 2.5}


def test_ragged_rows_are_rejected_in_place(batches):
    (batch,) = batches("a,b\n1,2\n\n3\n4,5\n6,7,\r\n8,9\n")
    assert batch.values == [b'{"a":1,"b":2}', b"3", b'{"a":4,"b":5}', b"6,7,", b'{"a":8,"b":9}']
    assert list(batch.rejections) == [1, 3]
    assert batch.rejections[3].reason is Reason.WRONG_LENGTH
    assert batch.rejections[3].detail == "line 6 ('6,7,') has 3 cells, not 2"


@pytest.mark.parametrize("count", [999, 1000, 1001, 1049, 1050, 2000, 2049, 3001])
def test_offsets_run_on_and_totals_go_wherever_a_batch_ends(batches, count):
    found = batches("id,v\n" + "".join(f"x,{n}\n" for n in range(count)) + "Total,9\nThe end\n")
    assert [offset for batch in found for offset in batch.offsets] == list(range(count))
    assert [json.loads(v)["v"] for batch in found for v in batch.values] == list(range(count))


def test_a_sparse_first_row_is_not_units(records):
    assert records("a,b,c\n,,-8\n1,2,3\n4,5,6\n")[0] == {"a": None, "b": None, "c": -8}
    assert records("id,v\nx,\ny,2\n")[0] == {"id": "x", "v": None}


def test_total_as_a_category_is_data(records):
    assert len(records("meter,v\n" + "a,1\nb,2\ntotal,3\n" * 3)) == 9


def test_skipped_lines_are_logged(batches, caplog):
    batches("Plant 7\n" + CLEAN + "Total,,1,2\n")
    assert caplog.messages == [
        "Skipped line 1 ('Plant 7') as a title or units",
        "Skipped line 6 ('Total,,1,2') as a footer",
    ]


def test_wide_file(records):
    names = [f"c{n}" for n in range(3000)]
    text = ",".join(names) + "\n" + (",".join(map(str, range(3000))) + "\n") * 3
    assert records(text) == [dict(zip(names, range(3000), strict=True))] * 3


def test_json_lines_pass_through(values):
    text = '\ufeff1, "b": 2}\r\n\n { "a": 1.50 } \n  \n[1,2]\n{"a":\n{"é":3}'
    expected = ['1, "b": 2}', ' { "a": 1.50 } ', "[1,2]", '{"a":', '{"é":3}']
    assert values(text) == list(map(str.encode, expected))


def test_json_lines_offsets(batches):
    assert [batch.offsets for batch in batches("[1]\n" * 1001)] == [range(1000), range(1000, 1001)]


@pytest.mark.parametrize("text", [b"a,b\n1,2\n", b'{"a":1,"b":2}\n'])
def test_standard_input(text):
    script = "from processor.files.reader import *; print(next(read_batches(Path('-'))).values)"
    output = subprocess.check_output([sys.executable, "-c", script], input=text)
    assert output.decode().strip() == repr([b'{"a":1,"b":2}'])


@pytest.mark.parametrize(("name", "message"), [("gone.csv", "No such file"), ("", "directory")])
def test_paths_that_are_not_files(tmp_path, name, message):
    with pytest.raises(UserError, match=message):
        list(read_batches(Path(tmp_path, name)))


def test_only_csv_needs_duckdb(values, monkeypatch):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    assert values("[1]\n") == [b"[1]"]
    with pytest.raises(UserError, match=r'pip install "\.\[files\]"'):
        values(CLEAN)
