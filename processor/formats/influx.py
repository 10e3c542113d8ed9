"""Influx line protocol. A line becomes the record that Telegraf's JSON would have been."""

import re
from functools import lru_cache
from typing import Any

from msgspec import Raw

from processor.errors import UnreadableError
from processor.formats import influx_plain
from processor.formats.format import Format, as_text, as_written

_NAME = r"(?:[^\\, =]++|\\.)++"
_TAG_VALUE = r"(?:[^\\, ]++|\\.)++"
_VALUE = r'"(?:[^"\\]++|\\.)*+"|[^, "]++'
_LINE = re.compile(
    rf"\s*+({_TAG_VALUE})((?:,{_NAME}={_TAG_VALUE})*+) "
    rf"({_NAME}=(?:{_VALUE})(?:,{_NAME}=(?:{_VALUE}))*+)(?: (-?\d{{1,19}}))?\s*+"
)
_TAG = re.compile(rf",({_NAME})=({_TAG_VALUE})")
_FIELD = re.compile(rf"({_NAME})=({_VALUE})")
_ESCAPE = re.compile(r'\\([\\, ="])')
# Telegraf leaves line breaks in string fields as they are.
_QUOTING_LINE = re.compile(rb'#[^\r\n]*+|(?:="(?:[^"\\]++|\\.){0,9999}+"(?![^,\s])|[^\r\n])++')
_BOOLEANS = {word: word[0] == "t" for word in ("t", "true", "f", "false")}


def _parse(source: bytes) -> dict[str, Any]:
    line = _LINE.fullmatch(as_text(source))
    if not line:
        raise UnreadableError("not Influx line protocol")
    name, tags, fields, timestamp = line.groups()
    return {
        "name": _unescaped(name),
        "tags": _tags(tags) if len(tags) < 1000 else _tags.__wrapped__(tags),
        "fields": {
            _unescaped(key) if "\\" in key else key: _value(text)
            for key, text in _FIELD.findall(fields)
        },
        "timestamp": int(timestamp) if timestamp else None,
    }


@lru_cache(maxsize=4096)
def _tags(text: str) -> dict[str, str]:
    return {_unescaped(key): _unescaped(value) for key, value in _TAG.findall(text)}


def _value(text: str) -> Raw | float | bool | str:
    try:
        return int(text[:-1]) if text[-1] in "iu" else as_written(text) or float(text)
    except ValueError:
        if text[0] == '"':
            return _unescaped(text[1:-1])
        if text.lower() in _BOOLEANS:
            return _BOOLEANS[text.lower()]
        raise UnreadableError("a field is not a number, a boolean or a quoted string") from None


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(r"\1", text) if "\\" in text else text


def _split(message: bytes) -> list[bytes]:
    found = _QUOTING_LINE.findall(message) if b'="' in message else message.splitlines()
    return [line for line in found if line.strip() and not line.startswith(b"#")] or [message]


def _fits(message: bytes) -> bool:
    return b"=" in message and bool(_LINE.fullmatch(_split(message)[0].decode(errors="replace")))


INFLUX = Format(_fits, _parse, influx_plain.transcribe, _split)
