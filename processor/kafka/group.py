"""Keep replicas with different model settings out of one group."""

import zlib
from typing import Any

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient

from processor.errors import UserError
from processor.kafka.clients import TIMEOUT_S
from processor.kafka.errors import code_of
from processor.model.model import Model
from processor.model.recipe import Recipe

_FROZEN = "-frozen"


def client_id(recipe: Recipe, is_frozen: bool) -> str:
    return f"streammeans-{zlib.crc32(repr(recipe).encode()):08x}{_FROZEN if is_frozen else ''}"


def members(admin: AdminClient, group: str) -> list[Any]:
    answer = admin.describe_consumer_groups([group], request_timeout=TIMEOUT_S)[group]
    try:
        return list(answer.result().members)
    except KafkaException as failure:
        if code_of(failure) == KafkaError._UNSUPPORTED_FEATURE:  # the embedded broker
            return []
        raise


def check_frozen_alike(is_frozen: bool, admin: AdminClient, group: str) -> None:
    """Only for a replica that has just joined, or those that were there first would leave too."""
    if any(member.client_id.endswith(_FROZEN) != is_frozen for member in members(admin, group)):
        raise UserError(
            f"Replicas {'without' if is_frozen else 'with'} --frozen are running in the group "
            f"{group}, and all share one model. To change that, stop all replicas first."
        )


def check_can_join(model: Model, owned: set[int], admin: AdminClient, group: str) -> None:
    if model.recipe.is_textbook and owned - {0}:
        raise UserError("The textbook algorithm needs an input topic with one partition.")
    if model.recipe.is_textbook and model.is_frozen:
        raise UserError("The textbook algorithm cannot be --frozen.")
    if not model.generation or model.generation.recipe == model.recipe:
        return
    if name := model.recipe.conflict_with(model.generation.recipe):
        flag, value = "--" + name.replace("_", "-"), getattr(model.generation.recipe, name)
        shown = (",".join(map(str, value)) or "none") if isinstance(value, tuple) else value
        option = f"no {flag}" if value is None else f"{flag} {shown}"
        reset = "" if model.generation.recipe.is_textbook else " or `streammeans model reset`"
        raise UserError(
            f"The stored model was made with {option}. "
            f"Use the same; or for a new model, a new --group{reset}."
        )
    if len({member.client_id.removesuffix(_FROZEN) for member in members(admin, group)}) > 1:
        raise UserError(
            f"Replicas with another --k or --half-life are running in the group {group}. "
            "To change these, stop all replicas first."
        )
