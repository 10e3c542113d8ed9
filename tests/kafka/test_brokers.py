"""Brokers that leave, hang or grant few rights. These tests have two of their own."""

import pytest
from confluent_kafka.admin import AclBinding, AclOperation, ResourceType

from tests.chaos import checker, evidence
from tests.conftest import on_own_cluster, require
from tests.support import broker
from tests.support.data import as_arrays, blobs
from tests.support.kafka import Deployment, wait_for

VALUES = as_arrays(blobs(12_000)[0])
MANAGED = {
    "default.replication.factor": 2,
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "allow.everyone.if.no.acl.found": "true",
}


@pytest.fixture(scope="module")
def cluster():
    require(broker.has_maven(), "install Java 17+ and Maven")
    with broker.Cluster([broker.free_port()], MANAGED) as cluster:
        cluster.add_broker()
        setup, compact = Deployment(cluster.address, None), {"cleanup.policy": "compact"}
        wait_for(lambda: len(setup.admin.list_topics(timeout=10).brokers) == 2)
        # The second broker coordinates groups, and the first transactions.
        setup.create_on("__consumer_offsets", [[2, 1]], **compact)
        setup.create_on("__transaction_state", [[1, 2]], **compact)
        yield cluster


deployment = on_own_cluster(VALUES)


def allow_only(deployment, kind, name, pattern, operations):
    rules = [
        AclBinding(kind, name, pattern, "User:*", "*", AclOperation[operation], "ALLOW")
        for operation in operations
    ]
    for answer in deployment.admin.create_acls(rules).values():
        answer.result()


def test_it_creates_topics_with_the_default_replication_and_then_needs_no_admin_rights(deployment):
    deployment.start("--k", 4).wait_for_records(len(VALUES)).stop()
    topics = deployment.admin.list_topics(timeout=10).topics
    for name in (deployment.output, deployment.state, deployment.events, deployment.dead_letters):
        assert len(topics[name].partitions[0].replicas) == 2
    deployment.send(VALUES[:10])
    allow_only(deployment, ResourceType.TOPIC, deployment.input, "LITERAL", ["READ"])
    allow_only(deployment, ResourceType.TOPIC, deployment.group, "PREFIXED", ["READ", "WRITE"])
    allow_only(deployment, ResourceType.GROUP, deployment.group, "LITERAL", ["READ"])

    replica = deployment.start("--k", 4).wait_for_records(10)

    assert replica.metric("model_records") == len(VALUES) + 10


def test_it_outlasts_the_loss_of_its_coordinator_and_stops_while_a_broker_hangs(
    deployment, cluster
):
    flags = ["--k", 4, "-X", "topic.metadata.refresh.interval.ms=200"]
    replica = deployment.start_with_defaults(*flags).wait_for_records(len(VALUES))
    cluster.nodes[1].stop()
    deployment.send(VALUES)
    replica.wait_for_records(2 * len(VALUES))
    found = evidence.gather(deployment.brokers, deployment.input, deployment.group)
    assert checker.judge(found) == {}

    with cluster.nodes[0].frozen():
        replica.stop()
