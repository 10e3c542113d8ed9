"""An argument parser whose errors are one line, and never repeat what may be a secret."""

import re
from argparse import ArgumentParser
from typing import Any, NoReturn

from processor.settings.spelling import suggestion


class Parser(ArgumentParser):
    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Refuses the rest here, as only the command's own parser knows its flags."""
        arguments, rest = super().parse_known_args(args, namespace)
        if rest and rest[0].startswith("--"):
            flag = rest[0].partition("=")[0]
            known = [name for name in self._option_string_actions if name.startswith("--")]
            self.error(f"unknown flag {flag}{suggestion(flag, known, '--')}")
        if rest:
            self.error("an argument belongs to no flag; quote values that have spaces")
        return arguments, rest

    def error(self, message: str) -> NoReturn:
        # As when -X comes before the command, and its value is taken for that.
        message = re.sub(r"(invalid choice): .*[=@].* (\(choose from)", r"\1 \2", message)
        self.exit(2, f"{self.prog}: {message}. See `{self.prog} --help`.\n")
