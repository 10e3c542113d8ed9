"""Flags made from a settings class, and settings made from flags."""

import re
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from processor.errors import UserError
from processor.settings import ENV_PREFIX, Settings

S = TypeVar("S", bound=Settings)


def flag(name: str) -> str:
    return "-X" if name == "kafka" else "--" + name.replace("_", "-")


def default_of(field: FieldInfo) -> str:
    """As it would be typed; empty if there is none to show."""
    default = field.default
    if field.is_required() or default in (None, "", {}) or default is False:
        return ""
    return ",".join(default) if type(default) is tuple else str(default)


def add(parser: ArgumentParser, kind: type[Settings]) -> None:
    parser.epilog = (
        f"Each option is also a variable ({ENV_PREFIX}INPUT_TOPIC for --input-topic) and a key "
        "in the --config file. Flags win over variables, and variables over the file."
    )
    # Otherwise `--missing -200,-999` would be taken for two flags.
    parser._negative_number_matcher = re.compile(r"-\.?\d")
    fields = sorted(kind.model_fields.items(), key=lambda item: not item[1].is_required())
    for name, field in fields:
        note = f" (default: {default_of(field)})" if default_of(field) else ""
        note = " (required)" if field.is_required() else note
        form: dict[str, Any] = {"action": "store_true"} if field.annotation is bool else {}
        if name == "kafka":
            form = {"action": "append", "type": _pair, "metavar": "KEY=VALUE"}
        parser.add_argument(
            flag(name),
            dest=name,
            default=SUPPRESS,
            help=f"{field.description}{note}",
            **form,
        )


def load(kind: type[S], arguments: Namespace) -> S:
    given = {name: value for name, value in vars(arguments).items() if name in kind.model_fields}
    if "kafka" in given:
        given["kafka"] = dict(given["kafka"])
    try:
        return kind(**given)
    except ValidationError as error:
        # The values are left out, as some are secrets.
        problems = [
            (f"{flag(str(problem['loc'][0]))}: " if problem["loc"] else "")
            + problem["msg"].removeprefix("Value error, ")
            for problem in error.errors()
        ]
        raise UserError("; ".join(problems)) from error


def _pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError("write it as key=value")
    return key, value
