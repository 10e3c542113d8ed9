"""streammeans model show|export|pin"""

import sys
from argparse import Namespace

from rich.console import Console

from processor.kafka.pin import request_pin
from processor.kafka.state_topic import read_state
from processor.observe.terminal import cluster_table
from processor.settings import GroupSettings
from processor.state import model_file


def main(settings: GroupSettings, arguments: Namespace) -> None:
    if arguments.action == "pin":
        is_ended = request_pin(settings).is_cut_short
        print(
            "The baseline ends now."
            if is_ended
            else "A new baseline starts now; pin again to end it early."
        )
        return
    model = read_state(settings)[0].snapshot()
    assert model
    if arguments.action == "export":
        sys.stdout.write(model_file.dumps(model))
    else:
        console = Console()
        console.print(cluster_table(model, console.width))
