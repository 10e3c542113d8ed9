"""Prints docs/settings.md."""

from collections import defaultdict

from processor.cli.options import default_of, flag
from processor.settings import COMMANDS
from processor.settings.client_options import REFUSED
from processor.settings.sources import KAFKA_PREFIX, variable

_HEAD = """\
# Settings reference

Made by `python -m processor.cli.reference > docs/settings.md`. A TOML key is the flag without its
first dashes; [Options](options.md) says how the sources combine.

| Flag | Variable | Default | Meaning | Commands |
|---|---|---|---|---|"""

_REFUSED_HEAD = """
## Refused client options

Their aliases and `topic.` forms are refused too.

| Options | Why |
|---|---|"""


def page() -> str:
    commands = defaultdict(list)  # an option has a row for each default and meaning
    for command, kind in COMMANDS.items():
        for name, field in kind.model_fields.items():
            default = default_of(field) and f"`{default_of(field)}`"
            default = "required" if field.is_required() else default
            spelt = f"{KAFKA_PREFIX}*" if name == "kafka" else variable(name)
            row = f"| `{flag(name)}` | `{spelt}` | {default} | {field.description} |"
            commands[row].append(command)
    options = [f"{row} {', '.join(users)} |" for row, users in sorted(commands.items())]
    refused = [f"| `{'`, `'.join(names)}` | {why} |" for why, names in REFUSED.items()]
    return "\n".join([_HEAD, *options, _REFUSED_HEAD, *refused, ""])


if __name__ == "__main__":
    print(page(), end="")
