"""streammeans cluster FILE"""

import sys
from argparse import Namespace

from processor.errors import UserError
from processor.files.cluster import cluster
from processor.files.reader import read_batches
from processor.settings import ClusterSettings
from processor.state import model_file


def main(settings: ClusterSettings, arguments: Namespace) -> None:
    if (target := settings.save_model) and not target.parent.is_dir():
        raise UserError(f"--save-model: there is no folder {target.parent}.")
    model = cluster(read_batches(arguments.file), settings.recipe, sys.stdout.buffer)
    if target:
        target.write_text(model_file.dumps(model))
