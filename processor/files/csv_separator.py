"""What separates the cells."""

import re
from statistics import mode

DECIMAL_COMMA = r"(?<![^;|\t\n]) *[-+\u2212]?[\d.]*,\d[-+eE\d ]*(?![^;|\t\n])"
CELL = re.compile(rf'(?:"[^"]*"|{DECIMAL_COMMA}|[^,;|\t\n])+')


def find_separator(lines: list[bytes]) -> str:
    """The commonest in the usual shape of a row, such as `0;0;0`.

    On the text itself, a title, one ragged row or decimal commas mislead the libraries' sniffers.
    """
    starts = (line[:2000].decode(errors="replace").strip(" \r\n") for line in reversed(lines))
    rows = [row for row in starts if re.search(r"\d", row)] or [""]
    shape = mode(CELL.sub("0", row)[:200] for row in rows)
    if shape == "0" and 2 * sum(" " in row for row in rows) > len(rows):
        return " "
    return max(",;|\t", key=shape.count)
