"""The `streammeans` command with one thing wrong, which the product has no option for."""

import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import confluent_kafka


def command(rig, *arguments):
    """For `Deployment.command`."""
    return [sys.executable, "-m", __name__, rig.__name__, *map(str, arguments), "--"]


def without_transactions():
    """Every record is visible as soon as it is sent."""

    class Producer(confluent_kafka.Producer):
        def __init__(self, config):
            super().__init__({k: v for k, v in config.items() if not k.startswith("transaction")})

        def commit_transaction(self, timeout_s):
            self.flush(timeout_s)

        def _do_nothing(self, *_):
            pass

        init_transactions = begin_transaction = abort_transaction = _do_nothing
        send_offsets_to_transaction = _do_nothing

    confluent_kafka.Producer = Producer


def with_a_slow_link(delay_s):
    """Records take this long to get through, before which no transaction can end."""

    class Producer(confluent_kafka.Producer):
        def commit_transaction(self, timeout_s):
            time.sleep(float(delay_s))
            super().commit_transaction(timeout_s)

    confluent_kafka.Producer = Producer


def with_redelivery():
    """Consumers repeat records, across batches and within them."""

    class Consumer(confluent_kafka.Consumer):
        _earlier = ()

        def consume(self, count, timeout_s):
            fresh = super().consume(count, timeout_s)
            repeated = [m for m in [*self._earlier, *fresh[: len(fresh) // 2]] if not m.error()]
            self._earlier = fresh
            return [*fresh, *repeated] if count > 1 else fresh

    confluent_kafka.Consumer = Consumer


def falling_back_to_the_start(after_offset):
    """As librdkafka does when a seek has overtaken its look-up of where a partition starts."""

    class Consumer(confluent_kafka.Consumer):
        _is_due = False

        def subscribe(self, *arguments, **callbacks):
            self._is_due = True
            super().subscribe(*arguments, **callbacks)

        def consume(self, count, timeout_s):
            records = super().consume(count, timeout_s)
            if self._is_due and count > 1 and records and records[-1].offset() >= int(after_offset):
                self._is_due = False
                self.seek(confluent_kafka.TopicPartition(records[0].topic(), 0, 0))
            return records

    confluent_kafka.Consumer = Consumer


def with_held_reviews(gate):
    """A review lasts while the file `gate` exists."""
    from processor.model.model import Model

    review = Model.review

    def held(*arguments):
        print("The review is held", file=sys.stderr, flush=True)
        while Path(gate).exists():
            time.sleep(0.02)
        return review(*arguments)

    Model.review = held


def freezing_before_a_generation(token):
    """The leader that takes the file `token` freezes with a generation in hand."""
    from processor.kafka.transaction import Transactions

    publish = Transactions.publish_generation

    def late(*arguments):
        with suppress(FileNotFoundError):
            Path(token).unlink()
            os.kill(os.getpid(), signal.SIGSTOP)
        publish(*arguments)

    Transactions.publish_generation = late


if __name__ == "__main__":
    split = sys.argv.index("--")
    globals()[sys.argv[1]](*sys.argv[2:split])
    del sys.argv[1 : split + 1]

    from processor.cli.main import main

    sys.exit(main())
