"""Transactions that need longer than they were given."""

import pytest

from processor.errors import UserError
from processor.kafka.time_limit import MAX_MS, PROVEN_S, TimeLimit
from processor.settings import InputSettings
from tests.support import rigged
from tests.support.data import as_arrays, blobs


def new_limit(**options):
    return TimeLimit(InputSettings(brokers="unused", input_topic="unused", kafka=options))


def test_it_gets_through_a_link_too_slow_for_the_first_limit(deployment):
    deployment.command = rigged.command(rigged.with_a_slow_link, 3)
    deployment.create()
    deployment.send(as_arrays(blobs(100)[0]))
    flags = ["--k", 2, "--algorithm", "textbook", "-X", "transaction.timeout.ms=1800"]
    replica = deployment.start(*flags).wait_for_records(100)

    assert "The next ones get 3.6 s" in replica.log
    assert [each["offset"] for each in deployment.outputs()] == list(range(100))


def test_it_doubles_only_for_transactions_that_used_it_up_and_within_bounds():
    limit = new_limit()
    limit.note_failure(worked_for_s=20, open_for_s=7)
    assert limit.ms == 8000
    limit.note_failure(worked_for_s=20, open_for_s=9)
    assert limit.ms == 16_000
    for _ in range(10):
        limit.note_failure(worked_for_s=400, open_for_s=300)
    assert limit.ms == MAX_MS


def test_outages_far_apart_do_not_add_up():
    limit = new_limit()
    limit.note_failure(worked_for_s=20, open_for_s=10)
    limit.note_failure(worked_for_s=PROVEN_S + 1, open_for_s=20)
    assert limit.ms == 8000


def test_a_limit_with_a_unit_is_refused():
    with pytest.raises(UserError, match="whole number of milliseconds"):
        new_limit(**{"transaction.timeout.ms": "9000ms"})
