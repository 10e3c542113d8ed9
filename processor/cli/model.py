"""streammeans model show|export"""

import sys
from argparse import Namespace

from rich.console import Console

from processor.kafka.state_topic import read_model
from processor.observe.terminal import cluster_table
from processor.settings import GroupSettings
from processor.state import model_file


def main(settings: GroupSettings, arguments: Namespace) -> None:
    model = read_model(settings)
    if arguments.action == "export":
        sys.stdout.write(model_file.dumps(model))
    else:
        console = Console()
        console.print(cluster_table(model, console.width))
