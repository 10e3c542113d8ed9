"""Leaving the group."""

import subprocess
import sys

# In a process of its own, as a deadlock here would hold the GIL.
CLOSE_WHILE_JOINING = """
import os, time
from processor.kafka import embedded
from processor.kafka.membership import Membership
from processor.settings import ServiceSettings

with embedded.broker() as address:
    for n in range(40):
        settings = ServiceSettings(brokers=address, input_topic="t", group=f"g{n}")
        settings.kafka = {"group.protocol": "consumer", "allow.auto.create.topics": "true"}
        membership = Membership(settings, None, None)
        membership.consumer.list_topics("t", 5)
        time.sleep(n / 2000)
        membership.close()
    print("closed", flush=True)
    os._exit(0)
"""


def test_a_replica_can_leave_while_its_assignment_is_waiting():
    command = [sys.executable, "-c", CLOSE_WHILE_JOINING]
    assert subprocess.check_output(command, timeout=60) == b"closed\n"
