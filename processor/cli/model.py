"""streammeans model ACTION"""

import sys
from argparse import Namespace
from collections.abc import Callable

from rich.console import Console

from processor.errors import UserError
from processor.kafka.desk import Desk, open_desk
from processor.model.model import Snapshot
from processor.model.steering import Action, Import, Rename, Reset, Rollback
from processor.observe.terminal import cluster_table, history_table
from processor.settings import GroupSettings
from processor.state import model_file


def main(settings: GroupSettings, arguments: Namespace) -> None:
    with open_desk(settings) as desk:
        _ACTIONS[arguments.action](desk, arguments)


def _show(desk: Desk, _: Namespace) -> None:
    console = Console()
    console.print(cluster_table(_snapshot(desk), console.width))


def _export(desk: Desk, _: Namespace) -> None:
    sys.stdout.write(model_file.dumps(_snapshot(desk)))


def _history(desk: Desk, _: Namespace) -> None:
    Console().print(history_table(list(desk.history.values())))


def _pin(desk: Desk, _: Namespace) -> None:
    _snapshot(desk)
    is_ended = desk.pin().cuts_short
    print("The baseline ends now." if is_ended else "A new baseline starts; pin again to end it.")


def _import(desk: Desk, arguments: Namespace) -> None:
    document, latest = model_file.load(arguments.file), desk.latest
    if any(isinstance(action, Rollback) for action in desk.waiting):
        raise UserError("A rollback is waiting, and may change the features. Start the service.")
    if document.distance != latest.recipe.distance:
        raise UserError(
            f"{arguments.file} was made with --distance {document.distance}, "
            f"and the stored model with {latest.recipe.distance}."
        )
    known = document.known()
    if strangers := latest.layout.lacks(known.layout):
        raise UserError(
            f"The topic's records had no {', '.join(strangers[:10])} when the features were "
            "chosen. If they do now: stop the service, `model reset`, and start it with --model."
        )
    _submit(desk, Import(known.read_as(latest.layout)))
    if latest.recipe.k not in (None, len(known.ids)):
        print(f"Unless it runs --frozen, the service will go back to its --k {latest.recipe.k}.")


def _rollback(desk: Desk, arguments: Namespace) -> None:
    target = desk.history.get(arguments.generation)
    if not target or target.is_void:
        raise UserError(
            f"No clusters of generation {arguments.generation} are kept; see `history`."
        )
    if (name := target.recipe.conflict_with(desk.latest.recipe)) and desk.is_service_running:
        raise UserError(
            f"Generation {target.number} was made with another --{name.replace('_', '-')}. "
            "Stop the service, roll back, and start it with the settings that it had then."
        )
    _submit(desk, Rollback(target))


def _name(desk: Desk, arguments: Namespace) -> None:
    names = {}
    for pair in arguments.names:
        id_, equals, name = pair.partition("=")
        if not (equals and id_.isdecimal() and int(id_) < desk.latest.next_id):
            raise UserError(f"{pair!r} is not ID=NAME with an id from `model show`.")
        if name.strip() and int(id_) not in desk.latest.ids:
            raise UserError(f"Cluster {id_} has been retired. `model show` lists the live ones.")
        try:
            names[int(id_)] = model_file.checked_name(name.strip())
        except ValueError as error:
            raise UserError(f"{pair!r}: {error}.") from error
    _submit(desk, Rename(names))


def _reset(desk: Desk, arguments: Namespace) -> None:
    number = _snapshot(desk).generation.number
    if not arguments.yes:
        if not sys.stdin.isatty():
            raise UserError("Starting over retires every cluster. Add --yes if you mean it.")
        reply = input("Retire every cluster, and drop the drift baseline? [y/N] ")
        if reply.lower() not in ("y", "yes"):
            raise UserError("Nothing was changed.")
    answer = _submit(desk, Reset())
    print(f"`model rollback {answer - 1 if answer else number}` brings the old clusters back.")


def _submit(desk: Desk, action: Action) -> int | None:
    """The number of the generation that it led to, if it has yet."""
    if desk.latest.recipe.is_textbook and not isinstance(action, Rename):
        raise UserError("The textbook algorithm cannot be steered. Use a new --group.")
    answer = desk.submit(action)
    if not answer:
        print("The request is stored. The service will carry it out before it labels more records.")
        return None
    clusters = ", ".join(
        f"{id_} {answer.names.get(id_, '')}".strip() for id_ in answer.ids.tolist()
    )
    print(
        f"Generation {answer.number} has " + (f"the clusters {clusters}." if clusters else "none.")
    )
    return answer.number


def _snapshot(desk: Desk) -> Snapshot:
    if snapshot := desk.model.snapshot():
        return snapshot
    raise UserError("The model was reset, and has had no records since. See `model history`.")


_ACTIONS: dict[str, Callable[[Desk, Namespace], None]] = {
    "show": _show,
    "export": _export,
    "history": _history,
    "pin": _pin,
    "import": _import,
    "rollback": _rollback,
    "name": _name,
    "reset": _reset,
}
