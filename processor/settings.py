"""Every option, declared once. Flags, environment variables and TOML keys derive from these."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator, model_validator
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from processor.errors import UserError
from processor.model.recipe import Recipe

ENV_PREFIX = "STREAMMEANS_"

KafkaName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]+$")]


def _split_names(value: Any) -> Any:
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else value


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=ENV_PREFIX, env_ignore_empty=True, extra="ignore", coerce_numbers_to_str=True
    )

    config: Path | None = Field(None, description="TOML file of options")

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        path = init_settings().get("config") or env_settings().get("config")
        from_file = InitSettingsSource(settings_cls, _read_toml(Path(path)) if path else {})
        return init_settings, env_settings, from_file


class ModelSettings(Settings):
    k: int = Field(8, ge=1, le=4096, description="number of clusters")
    features: Annotated[tuple[str, ...] | None, NoDecode, BeforeValidator(_split_names)] = Field(
        None, min_length=1, description="fields to cluster on, as a,b (default: all numeric ones)"
    )
    scale: Literal["auto", "none"] = Field(
        "auto", description="auto makes features in different units weigh alike; none does not"
    )
    seed: int = Field(0, ge=0, lt=2**63, description="seed of every random choice")

    @field_validator("features")
    @classmethod
    def _each_once(cls, names: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if names and len(set(names)) < len(names):
            raise ValueError("a field is named twice")
        return names

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.k, self.features, self.scale, self.seed)


class InputSettings(Settings):
    brokers: str = Field(min_length=1, description="Kafka bootstrap servers, as host:port,...")
    input_topic: KafkaName = Field(description="topic of records to cluster")
    kafka: dict[str, str | bool] = Field(
        {}, description="a librdkafka option, as key=value; may be repeated"
    )


class GroupSettings(InputSettings):
    group: KafkaName = Field(
        "",
        validate_default=False,
        description="consumer group, which also names the model (default: streammeans-<input>)",
    )

    @model_validator(mode="after")
    def _name_the_group(self) -> "GroupSettings":
        self.group = self.group or f"streammeans-{self.input_topic}"
        return self

    @property
    def state_topic(self) -> str:
        return f"{self.group}.state"


class ServiceSettings(ModelSettings, GroupSettings):
    output_topic: KafkaName = Field(
        "",
        validate_default=False,
        description="topic of labelled records (default: <group>.clusters)",
    )
    http_host: str = Field("0.0.0.0", description="address of the metrics and health server")
    http_port: int = Field(8000, ge=0, le=65535, description="its port; 0 takes a free one")

    @model_validator(mode="after")
    def _name_the_output(self) -> "ServiceSettings":
        self.output_topic = self.output_topic or f"{self.group}.clusters"
        if len({self.input_topic, self.output_topic, self.state_topic, self.dead_letter_topic}) < 4:
            raise ValueError("the input, output, state and dead-letter topics must all differ")
        return self

    @property
    def dead_letter_topic(self) -> str:
        return f"{self.group}.dead-letters"


class ClusterSettings(ModelSettings):
    save_model: Path | None = Field(None, description="write the final model to this JSON file")


class DemoSettings(ModelSettings):
    duration: float = Field(20, gt=0, description="seconds of simulated sensor readings")


def _read_toml(path: Path) -> dict[str, Any]:
    """One file can serve all commands, so any command's options may be in it."""
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{path} is not valid TOML: {error}") from error
    options = {name.replace("-", "_"): value for name, value in table.items()}
    known = ServiceSettings.model_fields | ClusterSettings.model_fields | DemoSettings.model_fields
    if unknown := options.keys() - known.keys():
        raise UserError(f"{path} has unknown options: {', '.join(sorted(unknown))}")
    return options
