"""The loop in this process, so that a test can choose the moment at which something happens."""

from contextlib import ExitStack
from dataclasses import replace
from threading import Event

import pytest
from confluent_kafka import KafkaError, KafkaException

from processor.features.layout import array_layout
from processor.kafka import loop, topics
from processor.kafka.time_limit import USUAL_MS
from processor.model.model import Model
from processor.settings import ServiceSettings
from processor.state import checkpoint
from tests.support.data import around, as_arrays
from tests.support.kafka import wait_for


def test_news_of_other_features_waits_for_the_end_of_the_batch(deployment, monkeypatch):
    rows = around([[0, 0], [40, 40]], 11_000)
    deployment.create()
    deployment.send(as_arrays(rows))
    # The clock's ticks cut each batch into several results.
    settings = ServiceSettings(
        brokers=deployment.brokers, input_topic=deployment.input, k=2, half_life="4000records"
    )
    service = loop.Service(settings, topics.prepare(settings), "replica", report=lambda _: None)
    leader = Model(settings.recipe)
    leader.warm_up(rows[:500, :1], array_layout(1), {})
    narrower = replace(leader.current, number=999, lineage=999, sample_number=999)
    news = {
        checkpoint.generation_name(narrower): checkpoint.encode(narrower, service.topics.source)
    }
    monkeypatch.setattr(loop, "MAX_INTERVAL_S", 0)  # it commits after every result

    with ExitStack() as cleanup:
        session = loop._Session(service, cleanup, Event(), USUAL_MS)
        monkeypatch.setattr(
            session._state, "news", lambda _: news if session._memory.model.records else {}
        )
        wait_for(lambda: session.step() or session._memory.model.records, interval_s=0)
        model = session._memory.model

    assert model.current.number == 999
    assert 0 < len(deployment.outputs()) == model.shard(0).next_offset


def test_a_failed_renewal_is_retried_until_new_clients_cannot_sign_in(monkeypatch):
    refusal, sign_ins = KafkaException(KafkaError(KafkaError._AUTHENTICATION)), []

    class Session:
        open_for_s = 0

        def __init__(self, *_):
            sign_ins.append(self)
            if len(sign_ins) == 3:
                raise refusal

        def step(self):
            raise refusal

    monkeypatch.setattr(loop, "_Session", Session)
    monkeypatch.setattr(loop, "RETRY_DELAY_S", 0)
    settings = ServiceSettings(brokers="unused", input_topic="unused")
    with pytest.raises(KafkaException):
        loop.Service(settings, None, "replica", report=lambda _: None).run(Event())
    assert len(sign_ins) == 3
