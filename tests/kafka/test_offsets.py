from concurrent.futures import Future
from types import SimpleNamespace

import pytest
from confluent_kafka import OFFSET_INVALID
from confluent_kafka.admin import OffsetSpec

from processor.kafka import offsets


class AdminWithALostLeader:
    """As librdkafka behaves: no error, and no offset until it has been asked for metadata."""

    offset = OFFSET_INVALID

    def list_topics(self, *_):
        self.offset = 42

    def list_offsets(self, places, **_):
        answer = Future()
        answer.set_result(SimpleNamespace(offset=self.offset))
        return dict.fromkeys(places, answer)


def test_a_lost_leader_does_not_make_a_topic_look_empty():
    assert offsets.look_up(AdminWithALostLeader(), "state", [0], OffsetSpec.latest()) == {0: 42}


@pytest.mark.parametrize(
    ("log_start", "read", "lost"),
    [
        (0, [10, 11, 12], 0),
        (0, [14, 19], 0),  # compacted, or markers
        (99, [10, 11, 12], 0),  # deleted after they were fetched
        (15, [15, 16], 5),
        (15, [18, 19], 5),
        (15, [10, 11, 15, 16], 3),
        (15, [8, 9, 10, 15], 4),  # the batch began before this stretch
        (0, [8, 9, 10], 0),
    ],
)
def test_only_gaps_before_the_start_of_the_log_are_losses(log_start, read, lost):
    consumer = SimpleNamespace(get_watermark_offsets=lambda *_, **__: (log_start, 100))
    assert offsets.deleted_unread(consumer, "in", 0, range(10, read[-1] + 1), read) == lost
