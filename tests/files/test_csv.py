import csv
import io
import json
import random

import pytest

from processor.errors import UserError
from processor.formats.records import Reason

CLEAN = "time,site,temp,load\n10:00,north,21.5,3\n10:01,south,-0.25,40\n10:02,north,,5\n"
RECORDS = [
    {"time": "10:00", "site": "north", "temp": 21.5, "load": 3},
    {"time": "10:01", "site": "south", "temp": -0.25, "load": 40},
    {"time": "10:02", "site": "north", "temp": None, "load": 5},
]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def outcomes(batches):
    """For each row, its record or why it was rejected."""
    return lambda content: [
        batch.rejections[at].detail if at in batch.rejections else json.loads(value)
        for batch in batches(content)
        for at, value in enumerate(batch.values)
    ]


SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "stray commas": EUROPEAN.replace("\n", ";;,,\n").replace("40;;,,", "40;;") + ";;;;;,,\n",
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "all quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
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
        ("1,cat\n2,cat\n", [{"column_1": n, "column_2": "cat"} for n in (1, 2)]),
        ("   1.5e+00  -2\n  -3.0e-01   4 \n", [[1.5, -2], [-0.3, 4]]),
        ('"a" "b c"\n"1" 1.5 "x y"\n', [{"a": 1.5, "b c": "x y"}]),
        ("PAR1,PAR2\n1,2\n", [{"PAR1": 1, "PAR2": 2}]),
        ('"a\n(m)",b\n1,2\n', [{"a\n(m)": 1, "b": 2}]),
        ('a,b\n5" pipe,1\n', [{"a": '5" pipe', "b": 1}]),
        ("a,b\n-inf,+1e999\n1,2\n", [{"a": None, "b": None}, {"a": 1, "b": 2}]),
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
        ("a,b\n", "no plain number"),
        ("a:b\n1.5:2.5\n", "Separate cells with"),
        ("a,é\n1,2\n".encode("latin-1"), "line 1 .* is not UTF-8"),
        ("a;b\n1;2\n3;1,234\n", "line 3, column 'b': '1,234'"),
        ("a;b\n0,5;1.234\n", "line 2, column 'b': '1.234'"),
        ('a,b\n1,"1,234.5"\n', "line 2, column 'b': '1,234.5'"),
        ("a,b\n1,\uff12\n", "line 2, column 'b'"),
        ("a,b\n1,45%\n2,50%\n", "column 'b' holds '45%'"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "line 1 .* does not fit rows of 4 cells"),
        ("a,b\n1,5,2\n2,5,4\n", "does not fit rows of 3 cells"),
        ("a,b,c\n1,2\n3,4\n", "does not fit rows of 2 cells"),
        ("a,a\n1,2\n", "2 columns named 'a'"),
        ("id,400,410\nx,1,2\n", "no header is clear at line 1"),
        ("t,v\ns,kW\n1,2\n", "line 1 or line 2.* no line of units"),
        (",0,1\n0,0.5,0.6\n", "no header is clear"),
        ("2024\nsite,v\nx,1\ny,2\n", "no header is clear"),
        ("0,1,2\n0.5,0.6,0.7\n", "no header is clear"),
        ("Plant 7, March\n\na,b\n1,2\n", "no header is clear"),
        ("Plant,,\n1,2,3\n4,5,6\n", "no header is clear"),
        ("Device,X\nRate,10\ntime,v\n10:00,1\n10:01,2\n10:02,3\n", "no header is clear"),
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


JUNK = {
    b"3": "has 1 cells, not 2",
    b"3,4,5": "has 3 cells, not 2",
    b'3,"x': "has a stray quote",
    b'"3"4,5': "has a stray quote",
    b"3,\xff": "is not UTF-8",
    b"\xff\0": "is not UTF-8",
    b"a,b": "holds totals, units or the header again",
    b"Total,9": "holds totals, units or the header again",
}


@pytest.mark.parametrize("junk", JUNK)
@pytest.mark.parametrize("after", [0, 1, 9000])
def test_a_late_junk_row_spoils_only_itself(outcomes, junk, after):
    found = outcomes(b"Title\n\na,b\n" + b"1,2\n" * 9000 + junk + b"\n" + b'"5",6\n' * after)
    detail = found.pop(9000)
    assert detail.startswith("line 9004 ")
    assert detail.endswith(JUNK[junk])
    assert found == [{"a": 1, "b": 2}] * 9000 + [{"a": 5, "b": 6}] * after


def test_a_value_after_the_last_column_is_rejected(outcomes):
    assert outcomes("a,b,\n" + "1,2,\n" * 300 + "1,2,5\n")[-2:] == [
        {"a": 1, "b": 2},
        "line 302 ('1,2,5') has a value after the last column",
    ]


def test_a_late_unclear_number_stops_the_run_unless_its_column_is_text(records):
    start = "a,b\n" + "x,1\n" * 9000 + "\n3\n"
    with pytest.raises(UserError, match="line 9004, column 'b': '1 234'"):
        records(start + "x,1 234\n")
    assert records(start + "1 234,2\n")[-1] == {"a": "1 234", "b": 2}


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_what_the_csv_module_writes_is_read_back(outcomes, separator, line_end):
    draw, text, expected = random.Random(0), io.StringIO(), []
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end)
    writer.writerow(["n", "note", "v"])
    line = 2
    for n in range(20_000):
        note = "".join(["x", *draw.choices(["é", '"', "\n", "\\", separator], k=n % 4), "y"])
        if n % 97 == 96:
            writer.writerow([n, note])
            expected.append(f"line {line}")
        else:
            writer.writerow([n, note, n / 8])
            expected.append({"n": n, "note": note, "v": n / 8})
        line += 1 + note.count("\n")
    found = outcomes(text.getvalue())
    assert [row.split(" (")[0] if isinstance(row, str) else row for row in found] == expected


def test_a_stray_quote_in_the_first_row(outcomes):
    assert outcomes('a,b\n1,"x\n3,4\n') == ["line 2 ('1,\"x') has a stray quote", {"a": 3, "b": 4}]


def test_units_are_not_data(outcomes):
    units, *rest = outcomes(CLEAN.replace("load\n", "load\n,,°C,kW\n"))
    assert units == "line 2 (',,°C,kW') holds totals, units or the header again"
    assert rest == RECORDS


def test_a_sparse_first_row_is_data(records):
    assert records("a,b,c\n,,-8\n1,2,3\n4,5,6\n")[0] == {"a": None, "b": None, "c": -8}
    assert records("id,v\nx,\ny,2\n")[0] == {"id": "x", "v": None}


def test_total_as_a_category_is_data(records):
    assert len(records("meter,v\n" + "a,1\nb,2\ntotal,3\n" * 3)) == 9


def test_titles_are_logged(batches, caplog):
    batches("\nPlant 7\n" + CLEAN)
    assert caplog.messages == ["Skipped line 2 ('Plant 7') as a title"]


def test_wide_file(records):
    names = [f"c{n}" for n in range(3000)]
    text = ",".join(names) + "\n" + (",".join(map(str, range(3000))) + "\n") * 3
    assert records(text) == [dict(zip(names, range(3000), strict=True))] * 3
