import json

import pytest

from processor.errors import UserError
from processor.files.chunk import MAX_ROW_BYTES
from processor.files.lines import READ_BYTES

RECORDS = [{"a": 1, "b": 2}, {"a": 3, "b": 4}]


def test_json_lines_pass_through(values):
    text = b'\xef\xbb\xbf1, "b": 2}\r\n\n { "a": 1.50 } \n  \n[1,2]\n{"a":\n\xff\n{"b":3}'
    expected = [b'1, "b": 2}', b' { "a": 1.50 } ', b"[1,2]", b'{"a":', b"\xff", b'{"b":3}']
    assert values(text) == expected


def test_an_array_of_objects_on_one_line_passes_through(records):
    assert records(json.dumps(RECORDS) + "\n") == [RECORDS]


def test_influx_lines_pass_through(values):
    lines = [
        b"pump,host=a temp=71.5,rpm=1480i 1767225600000000000",
        rb'big\ pump,site=a\,b state="on, hot",temp=7',
        b"pump temp=1",
    ]
    for line in lines:
        assert values(b"# a comment\n" + line + b"\r\n") == [b"# a comment", line]


def test_a_csv_with_equals_signs_is_not_influx(records):
    assert records("note,v\nset x=1,2\nset x=3,4\n")[1] == {"note": "set x=3", "v": 4}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("\ufeff" + " \n" * 500, "empty"),
        ('{"a":1}\n'.encode("utf-16"), "not UTF-8"),
        (b"PK\x03\x04\x14\0\0\0", "Unpack it"),
        ("[[1, 2], [3, 4]]", "JSON array"),
        ('[{"a": 1},\n{"a": 2}]', "JSON array"),
        (json.dumps(RECORDS, indent=2), "JSON array"),
        (json.dumps(RECORDS[0], indent=2), "indented JSON"),
        ('{"a": 1,\n "b": 2}\n', "indented JSON"),
    ],
)
def test_refusals_name_the_cause(batches, content, message):
    with pytest.raises(UserError, match=message):
        batches(content)


def test_the_longest_line(values):
    line = b"[" + b" " * (MAX_ROW_BYTES - 3) + b"1]"
    assert values(b"[1]\n" + line + b"\r\n[2]") == [b"[1]", line, b"[2]"]
    with pytest.raises(UserError, match="line 2 is over the limit of 8 MiB"):
        values(b"[1]\n" + line + b" \n[2]")


@pytest.mark.parametrize("shift", range(5))
def test_a_crlf_between_two_reads_is_one_line_end(batches, shift):
    *_, last = batches("a" * shift + "a,b\r\n" + "1,2\r\n" * (READ_BYTES // 4) + "3\r\n")
    (rejection,) = last.rejections.values()
    assert rejection.detail.startswith(f"line {READ_BYTES // 4 + 2} ")
