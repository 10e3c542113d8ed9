"""Asking DuckDB what separates the cells."""

import re
from statistics import mode
from tempfile import NamedTemporaryFile

import duckdb

SNIFF = "SELECT Delimiter FROM sniff_csv(?, header = false, all_varchar = true)"
OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
DECIMAL_COMMA = r"(?<![^;|\t\n]) *[-+\u2212]?[\d.]*,\d[-+eE\d ]*(?![^;|\t\n])"
CELL = re.compile(rf'(?:"[^"]*"|{DECIMAL_COMMA}|[^,;|\t\n])+')


def find_separator(lines: list[bytes]) -> str:
    """DuckDB sees the usual shape of a row, such as `0;0;0`.

    On the text itself, a title, one ragged row or decimal commas change its answer.
    """
    starts = (line[:2000].decode(errors="replace").strip(" \r\n") for line in reversed(lines))
    rows = [row for row in starts if re.search(r"\d", row)] or [""]
    shape = mode(CELL.sub("0", row)[:200] for row in rows)
    if shape == "0" and 2 * sum(" " in row for row in rows) > len(rows):
        return " "
    with NamedTemporaryFile(buffering=0) as sample, duckdb.connect(config={**OFFLINE}) as database:
        sample.write(f"{shape or 0}\n".encode() * 2)
        return str(database.execute(SNIFF, [sample.name]).fetchall()[0][0])
