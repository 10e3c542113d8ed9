"""Keep replicas with different model settings out of one group."""

import zlib

from confluent_kafka.admin import AdminClient

from processor.errors import UserError
from processor.kafka.clients import TIMEOUT_S
from processor.model.model import Model
from processor.model.recipe import Recipe


def client_id(recipe: Recipe) -> str:
    return f"streammeans-{zlib.crc32(repr(recipe).encode()):08x}"


def check_can_join(model: Model, owned: set[int], admin: AdminClient, group: str) -> None:
    if model.recipe.is_textbook and owned - {0}:
        raise UserError("The textbook algorithm needs an input topic with one partition.")
    if not model.generation or model.generation.recipe == model.recipe:
        return
    if name := model.recipe.conflict_with(model.generation.recipe):
        flag, value = "--" + name.replace("_", "-"), getattr(model.generation.recipe, name)
        shown = (",".join(map(str, value)) or "none") if isinstance(value, tuple) else value
        option = f"no {flag}" if value is None else f"{flag} {shown}"
        raise UserError(
            f"The stored model was made with {option}. "
            "Use the same, or a new --group for a new model."
        )
    described = admin.describe_consumer_groups([group], request_timeout=TIMEOUT_S)[group].result()
    if len({member.client_id for member in described.members}) > 1:
        raise UserError(
            f"Replicas with another --k or --half-life are running in the group {group}. "
            "To change these, stop all replicas first."
        )
