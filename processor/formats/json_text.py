"""JSON as producers write it: with NaN, a record a line, or a schema id in front."""

import re
from typing import Any

import msgspec

from processor.errors import UnreadableError
from processor.formats.format import Format

_PREFIX = re.compile(rb"(?:\xef\xbb\xbf|\0.{4})?\s*+(?=[{\[])", re.S)
# It starts with a plain byte, which `re` can search for without trying each place.
_BETWEEN_RECORDS = re.compile(rb"\n(?<=[}\]]\n)\n*+(?=[{\[])")
_STRING_OR_NAN = re.compile(rb'("(?:[^"\\]|\\.)*+"?)|-?(?:nan|inf(?:inity)?)', re.I)
_MAY_HAVE_NAN = re.compile(rb"nan|inf", re.I)

_skim = msgspec.json.Decoder(msgspec.Raw).decode


def parse(source: bytes) -> Any:
    start = _PREFIX.match(source)
    if not start:
        raise UnreadableError("neither a JSON object nor an array")
    text = source[start.end() :].rstrip().removesuffix(b",")  # as in lines copied from an array
    try:
        try:
            return msgspec.json.decode(text)
        except msgspec.DecodeError:
            if not _MAY_HAVE_NAN.search(text):
                raise
            return msgspec.json.decode(_STRING_OR_NAN.sub(lambda m: m[1] or b"null", text))
    except msgspec.DecodeError as error:
        raise UnreadableError(str(error)) from None
    except UnicodeDecodeError:
        raise UnreadableError("the text is not UTF-8") from None


def is_strict(source: bytes) -> bool:
    """Whether a record that `parse` has taken can go into an output as it is."""
    try:
        _skim(source.decode())
    except ValueError:
        return False
    return True


def split(message: bytes) -> list[bytes]:
    return _BETWEEN_RECORDS.split(message.replace(b"\r\n", b"\n") if b"\r" in message else message)


def _fits(message: bytes) -> bool:
    return bool(_PREFIX.match(message))


JSON = Format(_fits, parse, lambda sources: sources, split, is_json=True)
