"""streammeans demo [FILE]"""

import logging
import math
from argparse import Namespace

from rich.console import Console

from processor.cli.signals import stop_event
from processor.demo import sensors
from processor.demo.show import ROUND_S, show
from processor.files.reader import read_batches
from processor.settings import DemoSettings


def main(settings: DemoSettings, arguments: Namespace) -> None:
    logging.getLogger().setLevel(logging.ERROR)  # log lines would tear the picture
    console = Console(highlight=False)
    if arguments.file:
        batches = read_batches(arguments.file, progress=False)
    else:
        batches = sensors.readings(math.ceil(settings.duration / ROUND_S), settings.seed)
        settings.device_field = settings.device_field or sensors.DEVICE_FIELD
        console.print(
            f"{sensors.PUMPS} simulated pumps send readings to an embedded Kafka broker for "
            f"{settings.duration:g} s.\n"
            f"The service has to find their regimes: {', '.join(sensors.REGIMES)}.\n"
            f"{sensors.FAILING_PUMP} starts to shake after {sensors.FAILURE * ROUND_S:g} s, and "
            f"the whole fleet to run hot after {sensors.HEAT_WAVE * ROUND_S:g} s."
        )
    source = arguments.file.name if arguments.file else "simulated pumps"
    show(batches, source, settings, console, stop_event())
