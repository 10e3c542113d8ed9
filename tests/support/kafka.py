"""Drive real `streammeans` processes against a real broker, as a user would."""

import json
import re
import subprocess
import sys
import time
import urllib.error
import urllib.request
import uuid
from contextlib import closing
from pathlib import Path

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    NewTopic,
    OffsetSpec,
    ResourceType,
)
from prometheus_client.parser import text_string_to_metric_families

from processor.kafka.asking import ask
from processor.kafka.offsets import look_up
from tests.support.broker import free_port

COMMAND = str(Path(sys.executable).with_name("streammeans"))


def streammeans(*arguments, **options):
    return subprocess.run(
        [COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=120, **options
    )


def wait_for(condition, timeout_s=45, interval_s=0.05):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(interval_s)
    return result


class Replica:
    def __init__(self, arguments, port, log_path, command=(COMMAND,)):
        self.port, self._log_path = port, log_path
        http = ["--http-host", "127.0.0.1", "--http-port", port]
        with log_path.open("w") as log:
            self.process = subprocess.Popen(
                [*command, "run", *map(str, [*arguments, *http])], stderr=log
            )

    @property
    def log(self):
        return self._log_path.read_text()

    def get(self, path):
        """The status and the body; status 0 while nothing listens."""
        assert self.process.poll() is None, self.log
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{self.port}{path}", timeout=10) as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as reply:
            return reply.code, reply.read().decode()
        except OSError:
            return 0, ""

    def metric(self, name, /, **labels):
        """The sum of the matching samples."""
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics")[1])
            for sample in family.samples
            if sample.name == f"streammeans_{name}" and labels.items() <= sample.labels.items()
        )

    def partitions(self):
        """Those that it owns."""
        lags = re.findall(r'lag_records{.*partition="(\d+)"}', self.get("/metrics")[1])
        return {int(partition) for partition in lags}

    def wait_until_ready(self):
        wait_for(lambda: self.get("/readyz")[0] == 200)
        return self

    def wait_for_records(self, count):
        wait_for(lambda: self.metric("records_total") >= count)
        return self

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log

    def kill(self):
        self.process.kill()
        self.process.wait()


class Deployment:
    """One input topic of its own, and the replicas that read it."""

    def __init__(self, brokers, folder, log_level=3):
        self.brokers, self._folder = brokers, folder
        self.input = f"in-{uuid.uuid4().hex[:8]}"
        self.group = f"streammeans-{self.input}"
        self.output, self.state, self.events, self.dead_letters = (
            f"{self.group}.{suffix}" for suffix in ("clusters", "state", "events", "dead-letters")
        )
        self.flags = ["--brokers", brokers, "--input-topic", self.input]
        self.config = {"bootstrap.servers": brokers, "log_level": log_level}
        self.admin = AdminClient(self.config)
        self.producer = Producer(self.config | {"message.max.bytes": 20_000_000})
        self.port, self.command = free_port(), [COMMAND]
        self._replicas = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill_replicas()
        for replica in self._replicas:
            print(replica.log)

    def kill_replicas(self):
        for replica in self._replicas:
            replica.kill()

    def create(self, topic=None, partitions=1, **config):
        topic = topic or self.input
        config = {name.replace("_", "."): str(value) for name, value in config.items()}
        self.admin.create_topics([NewTopic(topic, partitions, config=config)])[topic].result()
        wait_for(lambda: len(self.partitions(topic)) == partitions)

    def create_on(self, topic, replicas_by_partition, **config):
        """On these brokers; the first of each partition's leads it."""
        count = len(replicas_by_partition)
        request = NewTopic(topic, count, replica_assignment=replicas_by_partition, config=config)
        self.admin.create_topics([request])[topic].result()
        wait_for(lambda: len(self.partitions(topic)) == count)

    def delete(self, topic):
        self.admin.delete_topics([topic])[topic].result()
        wait_for(lambda: not self.partitions(topic))

    def partitions(self, topic):
        return list(self.producer.list_topics(topic, 10).topics[topic].partitions)

    def send(self, values, partition=0, **options):
        def check(error, _):
            assert error is None, error

        for start in range(0, len(values), 50_000):
            for value in values[start : start + 50_000]:
                self.producer.produce(
                    self.input, value, partition=partition, on_delivery=check, **options
                )
            assert self.producer.flush(60) == 0

    def start(self, *arguments, port=None):
        """On the same port, a replica is the restart of the one before it."""
        # The broker gives up on a killed replica sooner than by default.
        quick = ["-X", "session.timeout.ms=1500", "-X", "heartbeat.interval.ms=200"]
        if "group.protocol=consumer" in arguments:
            quick = []
        return self.start_with_defaults(*quick, *arguments, port=port)

    def start_with_defaults(self, *arguments, port=None):
        log_path = self._folder / f"replica-{len(self._replicas)}.log"
        self._replicas.append(
            Replica([*self.flags, *arguments], port or self.port, log_path, self.command)
        )
        return self._replicas[-1]

    def hurry_new_protocol(self):
        """Under group.protocol=consumer, the time-outs of `start` are the broker's to set."""
        quick = {"consumer.session.timeout.ms": 1500, "consumer.heartbeat.interval.ms": 200}
        self.configure(ResourceType.GROUP, self.group, quick)

    def configure(self, kind, name, settings):
        entries = [
            ConfigEntry(key, str(value), incremental_operation=AlterConfigOpType.SET)
            for key, value in settings.items()
        ]
        resource = ConfigResource(kind, name, incremental_configs=entries)
        alter = self.admin.incremental_alter_configs
        ask(
            self.admin,
            self.input,
            lambda s: alter([resource], request_timeout=s)[resource].result(),
        )

    def grow_input(self, partitions):
        def request(timeout_s):
            wanted = [NewPartitions(self.input, partitions)]
            self.admin.create_partitions(wanted, request_timeout=timeout_s)[self.input].result()

        try:
            ask(self.admin, self.input, request)
        except KafkaException as failure:
            if (
                failure.args[0].code() != KafkaError.INVALID_PARTITIONS
            ):  # an earlier try got through
                raise
        wait_for(lambda: len(self.partitions(self.input)) == partitions)

    def members(self):
        """The ids of the group's members."""
        described = self.admin.describe_consumer_groups([self.group])[self.group].result()
        return {member.member_id for member in described.members}

    def refusal(self, *arguments):
        replica = self.start(*arguments)
        assert replica.process.wait(60) == 1
        assert "Traceback" not in replica.log
        return replica.log

    def has_open_transaction(self):
        end = self.end_offsets(self.output)  # empty until a replica has made the topic
        if not end:
            return False
        return self.end_offsets(self.output, IsolationLevel.READ_COMMITTED)[0] < end[0]

    def end_offsets(self, topic, isolation=IsolationLevel.READ_UNCOMMITTED):
        is_stable = isolation == IsolationLevel.READ_COMMITTED
        return look_up(self.admin, topic, self.partitions(topic), OffsetSpec.latest(), is_stable)

    def read(self, topic, isolation="read_committed"):
        options = {"group.id": "reader", "enable.partition.eof": True, "isolation.level": isolation}
        quick = {"fetch.queue.backoff.ms": 5, "fetch.wait.max.ms": 10, "enable.auto.commit": False}
        unread, messages = self.end_offsets(topic), []

        def read_some():
            for message in consumer.consume(10_000, 0.05):
                if not message.error():
                    messages.append(message)
                elif message.offset() >= unread.get(message.partition(), 0):
                    unread.pop(message.partition(), None)
            return not unread

        with closing(Consumer(self.config | options | quick)) as consumer:
            consumer.assign([TopicPartition(topic, p, OFFSET_BEGINNING) for p in unread])
            wait_for(read_some, interval_s=0)
        return messages

    def outputs(self):
        return [json.loads(message.value()) for message in self.read(self.output)]

    def model(self):
        exported = streammeans("model", "export", *self.flags)
        assert exported.returncode == 0, exported.stderr
        return json.loads(exported.stdout)
