"""streammeans preview [FILE]"""

from argparse import Namespace

from rich.console import Console

from processor.errors import UserError
from processor.files.reader import read_batches
from processor.files.start import Rejections, read_ahead
from processor.formats.decoder import Decoder
from processor.kafka.preview import read_opening
from processor.observe.terminal import choice_table
from processor.settings import PreviewSettings


def main(settings: PreviewSettings, arguments: Namespace) -> None:
    recipe = settings.recipe
    if arguments.file:
        opening, _ = read_ahead(read_batches(arguments.file), recipe, Decoder(recipe), Rejections())
    elif settings.brokers and settings.input_topic:
        opening = read_opening(settings)
    else:
        raise UserError("Give a file, or --brokers and --input-topic.")
    choice = opening.choose(is_final=True)
    console = Console(highlight=False)
    console.width = console.width if console.is_terminal else 200  # a pipe can take whole lines
    console.print(choice_table(choice))
