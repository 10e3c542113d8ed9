"""--model: begin from a model file."""

from dataclasses import replace

from msgspec import structs

from processor.errors import UserError
from processor.features.layout import TimeField
from processor.features.paths import dotted, select, spellings
from processor.model.resume import Known
from processor.settings import StartSettings
from processor.state import model_file


def load_start(settings: StartSettings) -> Known | None:
    """Also makes the file's k, distance and scaling the defaults in `settings`."""
    if not settings.model:
        return None
    document, given = model_file.load(settings.model), set(settings.model_fields_set)
    if settings.recipe.is_textbook:
        raise UserError("The textbook algorithm starts from the first records, not from --model.")
    if "distance" in given and settings.distance != document.distance:
        raise UserError(f"{settings.model} was made with --distance {document.distance}.")
    known = document.known()
    named = {p for each in settings.features or () for p in select(each, known.layout.paths)}
    unnamed = [each for each in settings.features or () if not select(each, known.layout.paths)]
    if settings.features and (unnamed or named != set(known.layout.paths)):
        raise UserError(f"{settings.model} has the features {', '.join(document.features)}.")
    settings.distance = document.distance
    settings.k = settings.k if "k" in given else len(document.clusters)
    settings.scale = settings.scale if "scale" in given else document.scaling
    if settings.ignore or settings.missing is not None:
        raise UserError(f"{settings.model} settles --ignore and --missing.")
    if settings.time_field:
        time = TimeField(next(iter(spellings(settings.time_field))), day_first=None)
        if (own := known.layout.time) and own.path not in spellings(settings.time_field):
            raise UserError(f"{settings.model} has its time in {dotted(own.path)!r}.")
        left_out = (*known.layout.left_out, time.path)
        known = replace(
            known, layout=structs.replace(known.layout, time=own or time, left_out=left_out)
        )
    return known
