"""Options from flags, variables, secret files and the TOML file, merged in that order."""

import os
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic_settings import BaseSettings, EnvSettingsSource

from processor.errors import UserError
from processor.settings.client_options import USUAL, canonical
from processor.settings.spelling import suggestion

ENV_PREFIX = "STREAMMEANS_"
KAFKA_PREFIX = f"{ENV_PREFIX}KAFKA_"

# Kubernetes sets these for each Service whose name starts with ours. That of streammeans-http
# would even pass for --http-port.
_SERVICE_LINK = re.compile(
    r"\w+_(SERVICE_HOST|SERVICE_PORT\w*|PORT_\d+_(TCP|UDP|SCTP)\w*)=|\w+_PORT=(tcp|udp|sctp)://"
)


def gather(
    kind: type[BaseSettings], flags: dict[str, Any], known: Collection[str]
) -> dict[str, Any]:
    """`known` is the options of all commands, as one file or environment can serve them all."""
    variables = _read_variables(kind, known)
    config = (variables | flags).get("config")
    file = _read_toml(Path(config), known) if config else {}
    folder = (file | variables | flags).get("secrets") if "secrets" in kind.model_fields else None
    secrets = _read_secrets(Path(str(folder))) if folder else {}
    kafka = {
        canonical(name): value
        for source in (file, secrets, variables, flags)
        for name, value in _flatten(source.get("kafka", {}))
    }
    return file | secrets | variables | flags | ({"kafka": kafka} if kafka else {})


def variable(option: str) -> str:
    return ENV_PREFIX + option.upper().replace(".", "_")


def _read_variables(kind: type[BaseSettings], known: Collection[str]) -> dict[str, Any]:
    ours = {
        name.upper(): value
        for name, value in os.environ.items()
        if name.upper().startswith(ENV_PREFIX) and not _SERVICE_LINK.match(f"{name}={value}")
    }
    plain = {variable(option) for option in known if option != "kafka"}
    kafka = {}
    for name, value in ours.items():
        if name.startswith(KAFKA_PREFIX):
            if value:
                kafka[name.removeprefix(KAFKA_PREFIX).lower().replace("_", ".")] = value
        elif name == variable("kafka"):
            raise UserError(f"Give each option of {name} a variable, as {KAFKA_PREFIX}CLIENT_RACK.")
        elif name not in plain:
            names = plain | {variable(f"kafka.{option}") for option in USUAL}
            raise UserError(f"Unknown variable {name}{suggestion(name, names, ENV_PREFIX)}.")
    source = EnvSettingsSource(kind)
    source.env_vars = {name.lower(): value for name, value in ours.items() if value}
    return source() | {"kafka": kafka}


def _read_toml(path: Path, known: Collection[str]) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{path} is not valid TOML: {error}") from error
    keys = [option.replace("_", "-") for option in known]
    if unknown := [key for key in table if key.replace("_", "-") not in keys]:
        listed = ", ".join(key + suggestion(key, keys) for key in unknown)
        raise UserError(f"{path} has unknown options: {listed}.")
    if not isinstance(table.get("kafka", {}), dict):
        raise UserError(f"In {path}, kafka must be a table: [kafka].")
    return {key.replace("-", "_"): value for key, value in table.items()}


def _read_secrets(folder: Path) -> dict[str, Any]:
    if not folder.is_dir():
        raise UserError(f"--secrets: there is no folder {folder}.")
    found = {}
    for path in sorted(folder.iterdir()):
        # Kubernetes keeps the files themselves in ..data, and links to them.
        if path.name.startswith(".") or path.is_dir():
            continue
        try:
            text = path.read_text(encoding="utf-8-sig").rstrip("\n")
        except UnicodeDecodeError:
            raise UserError(f"{path} is not text. Keep keystores outside --secrets.") from None
        if text:
            found[path.name] = text
    registry = found.pop("schema-registry", None)
    return {"kafka": found} | ({"schema_registry": registry} if registry else {})


def _flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads a dotted key without quotes as nested tables."""
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
