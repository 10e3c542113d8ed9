"""Every option, declared once. Flags, environment variables and TOML keys derive from these."""

import re
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import unquote

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BeforeValidator,
    Field,
    FiniteFloat,
    SecretStr,
    field_validator,
    model_validator,
)
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from processor.features.wishes import FormatName
from processor.model.recipe import Recipe, parse_span
from processor.settings import client_options, sources
from processor.settings.sources import ENV_PREFIX as ENV_PREFIX

KafkaName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]+$")]


def _in_a_folder(path: Path) -> Path:
    """Checked before the work, so that it is not lost."""
    if not path.parent.is_dir():
        raise ValueError(f"there is no folder {path.parent}")
    return path


NewFile = Annotated[Path, AfterValidator(_in_a_folder)]


def _long_enough(baseline: str) -> str:
    if 0 < parse_span(baseline).records < 100:
        raise ValueError("a baseline needs at least 100 records")
    return baseline


Baseline = Annotated[str, AfterValidator(_long_enough)]


def _split(value: Any) -> Any:
    """At commas, other than those written with a backslash before them."""
    if not isinstance(value, str):
        return value
    return [name.strip() for name in re.split(r"(?<!\\),", value)]


Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split), Field(min_length=1)]
OptionalNames = Annotated[Names | None, NoDecode]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=ENV_PREFIX, extra="ignore", coerce_numbers_to_str=True, hide_input_in_errors=True
    )

    config: Path | None = Field(None, description="TOML file of options")
    log_format: Literal["text", "json"] = Field("text", description="of the log: text or json")

    def secret_values(self) -> list[str]:
        """What no log may show."""
        return []

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        known = {name for kind in COMMANDS.values() for name in kind.model_fields}
        merged = sources.gather(settings_cls, init_settings(), known)
        return (InitSettingsSource(settings_cls, merged),)


class ReadingSettings(Settings):
    features: OptionalNames = Field(
        None, description="fields to cluster on, as a,b.c,d* (default: chosen from the data)"
    )
    ignore: OptionalNames = Field(None, description="fields to leave out, written the same way")
    where: OptionalNames = Field(None, description="take only records with name=value, as a=x,b=y*")
    time_field: str | None = Field(None, description="field of the event time (default: found)")
    missing: Annotated[tuple[FiniteFloat, ...] | None, NoDecode] = Field(
        None, description="numbers that mean missing, or none (default: such as -999, where clear)"
    )
    format: FormatName | None = Field(
        None, description=f"of the messages: {', '.join(get_args(FormatName))} (default: found)"
    )

    @field_validator("features")
    @classmethod
    def _each_once(cls, names: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if names and len(set(names)) < len(names):
            raise ValueError("a field is named twice")
        return names

    @field_validator("where")
    @classmethod
    def _conditions(cls, conditions: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if not all("=" in condition[1:] for condition in conditions or ()):
            raise ValueError("write each condition as name=value")
        return conditions

    @field_validator("missing", mode="before")
    @classmethod
    def _numbers_or_none(cls, value: Any) -> Any:
        if isinstance(value, int | float):
            return [value]
        return [] if value == "none" else _split(value)

    @model_validator(mode="after")
    def _makes_a_recipe(self) -> Self:
        _ = self.recipe
        return self

    @property
    def recipe(self) -> Recipe:
        chosen = self.model_dump(include={field.name for field in fields(Recipe)})
        return Recipe(
            **{name: value for name, value in chosen.items() if (name, value) != ("k", "auto")}
        )


class DataSettings(ReadingSettings):
    scale: Literal["auto", "none"] = Field(
        "auto", description="auto makes features in different units weigh alike; none does not"
    )
    distance: str = Field("euclidean", description="euclidean, manhattan, cosine or minkowski:P")
    seed: int = Field(0, ge=0, lt=2**63, description="seed of every random choice")


class SizedSettings(DataSettings):
    k: Annotated[int, Field(ge=1, le=4096)] | Literal["auto"] = Field(
        "auto", description="number of clusters, or auto"
    )


class ModelSettings(SizedSettings):
    half_life: str = Field(
        "7d", description="how soon it forgets: an event time such as 12h, 5000records, or off"
    )
    algorithm: Literal["repair", "textbook"] = Field(
        "repair", description="repair, or textbook for no scaling, forgetting or repair"
    )
    learning_rate: Annotated[tuple[float, float] | None, NoDecode, BeforeValidator(_split)] = Field(
        None, description="C,T0 makes the textbook's step C/(T0 + t) instead of the running mean"
    )


class StartSettings(ModelSettings):
    model: Path | None = Field(None, description="model file to start from")


class DriftSettings(Settings):
    baseline: Baseline = Field(
        "7d",
        description="what counts as normal: the first 7d (or 5000records with no time), or off",
    )
    device_field: str | None = Field(
        None, description="field that says which device a record is from (default: the Kafka key)"
    )


class InputSettings(Settings):
    brokers: str = Field(min_length=1, description="Kafka bootstrap servers, as host:port,...")
    input_topic: KafkaName = Field(description="topic of records to cluster")
    kafka: Annotated[dict[str, str | bool], NoDecode] = Field(
        {}, repr=False, description="a librdkafka option, as key=value; may be repeated"
    )
    secrets: Path | None = Field(
        None, description="folder of files, each named after a librdkafka option or schema-registry"
    )
    msk_region: str | None = Field(
        None, pattern=r"^[a-z0-9-]+$", description="AWS region, to sign in to Amazon MSK with IAM"
    )

    @model_validator(mode="after")
    def _keeps_exactly_once(self) -> Self:
        client_options.check(self.kafka)
        return self

    def secret_values(self) -> list[str]:
        own = [str(value) for name, value in self.kafka.items() if client_options.is_secret(name)]
        return super().secret_values() + own


class GroupSettings(InputSettings):
    group: KafkaName = Field(
        "",
        validate_default=False,
        description="consumer group, which also names the model (default: streammeans-<input>)",
    )

    @model_validator(mode="after")
    def _name_the_group(self) -> Self:
        self.group = self.group or f"streammeans-{self.input_topic}"
        return self

    @property
    def state_topic(self) -> str:
        return f"{self.group}.state"


class RegistrySettings(Settings):
    schema_registry: SecretStr | None = Field(
        None, description="URL of a Schema Registry, for Avro and Protobuf"
    )

    def secret_values(self) -> list[str]:
        url = self.schema_registry.get_secret_value() if self.schema_registry else ""
        passwords = re.findall(r"://[^:]*:(.+)@", url)
        return super().secret_values() + passwords + [unquote(each) for each in passwords]


class PreviewSettings(RegistrySettings, GroupSettings, ReadingSettings):
    brokers: str = Field("", description="Kafka bootstrap servers, to preview a topic")
    input_topic: KafkaName = Field("", validate_default=False, description="the topic to preview")


class LabelSettings(DriftSettings, StartSettings):
    frozen: bool = Field(False, description="label with the model as it is, and learn nothing")
    carry: Names = Field(
        ("*",),
        description="what an output keeps of its input: fields as a,b.c, or none, or * for all",
    )


class ServiceSettings(LabelSettings, RegistrySettings, GroupSettings):
    start_at: Literal["earliest", "latest"] | AwareDatetime = Field(
        "earliest",
        description="where a new group starts: earliest, latest, or a time as 2026-03-01T08:00Z",
    )
    labels_in: Literal["value", "headers"] = Field(
        "value", description="value, or headers to leave the input's bytes as they are"
    )
    output_topic: KafkaName = Field(
        "",
        validate_default=False,
        description="topic of labelled records (default: <group>.clusters)",
    )
    http_host: str = Field(
        "127.0.0.1", description="address of the page, metrics and health; 0.0.0.0 is open to all"
    )
    http_port: int = Field(8000, ge=0, le=65535, description="its port; 0 takes a free one")
    page: Literal["on", "off"] = Field(
        "on", description="on, or off to serve no live page, which shows values and keys"
    )

    @model_validator(mode="after")
    def _name_the_output(self) -> Self:
        self.output_topic = self.output_topic or f"{self.group}.clusters"
        own = {self.state_topic, self.events_topic, self.dead_letter_topic}
        if self.output_topic == self.input_topic:
            raise ValueError(
                "--output-topic is the input topic, so the service would read its own labels. "
                "Name another, or leave it out"
            )
        if taken := own & {self.input_topic, self.output_topic}:
            raise ValueError(f"{min(taken)} is one of the service's own topics. Name another")
        if self.labels_in == "headers" and self.carry != ("*",):
            raise ValueError("--labels-in headers keeps the whole input, so it takes no --carry")
        return self

    @property
    def events_topic(self) -> str:
        return f"{self.group}.events"

    @property
    def dead_letter_topic(self) -> str:
        return f"{self.group}.dead-letters"


class SaveSettings(Settings):
    save_model: NewFile | None = Field(None, description="write the final model to this JSON file")


class PlotSettings(Settings):
    plot: NewFile | None = Field(None, description="draw a picture in this PNG, SVG or PDF file")


class ClusterSettings(SaveSettings, LabelSettings):
    events: NewFile | None = Field(None, description="write events to this JSON Lines file")
    report: NewFile | None = Field(None, description="write the live page's view to this HTML file")


class FitSettings(PlotSettings, SaveSettings, SizedSettings):
    init: Literal["search", "k-means++", "random"] = Field(
        "search", description="the start: k-means++, random, or search to improve on k-means++"
    )
    max_iterations: int = Field(300, ge=1, description="the limit on Lloyd's iterations")


class ElbowSettings(PlotSettings, DataSettings):
    max_k: int = Field(64, ge=2, le=4096, description="the largest k to try")


class DemoSettings(DriftSettings, ModelSettings):
    # Both are short, so that there is something to see within a minute.
    half_life: str = Field("3000records", description="how soon it forgets, or off")
    baseline: Baseline = Field(
        "4000records", description="what counts as normal: the first so many records, or off"
    )
    duration: FiniteFloat = Field(60, gt=0, description="seconds of simulated sensor readings")


COMMANDS: dict[str, type[Settings]] = {
    "run": ServiceSettings,
    "demo": DemoSettings,
    "feed": InputSettings,
    "preview": PreviewSettings,
    "cluster": ClusterSettings,
    "fit": FitSettings,
    "elbow": ElbowSettings,
    "model": GroupSettings,
}
