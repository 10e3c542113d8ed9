"""What the service makes of a container's variables."""

import shlex

from processor.cli import options
from processor.cli.main import build_parser
from processor.settings import ENV_PREFIX, ServiceSettings
from tests.deploy.engineless import instructions


def service_settings(variables, monkeypatch):
    """With those that the image sets. Each must be an option of `run`."""
    words = [word for kind, text in instructions() if kind == "ENV" for word in shlex.split(text)]
    in_image = dict(word.split("=", 1) for word in words if word.startswith(ENV_PREFIX))
    for name, value in (in_image | variables).items():
        option = name.removeprefix(ENV_PREFIX).lower()
        assert option in ServiceSettings.model_fields or option.startswith("kafka_"), name
        monkeypatch.setenv(name, value)
    return options.load(ServiceSettings, build_parser().parse_args(["run"]))
