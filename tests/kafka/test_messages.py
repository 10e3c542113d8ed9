"""Real producers' messages, through the service on a real broker."""

import json
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest

from processor.kafka import topics
from processor.kafka.loop import Service
from processor.observe.metrics import Metrics
from processor.settings import ServiceSettings
from tests.support.data import same_grouping
from tests.support.kafka import Deployment, streammeans, wait_for
from tests.support.shapes import SHAPES, change, dumps, flat, influx, readings


def test_every_shape_is_clustered_right_with_only_brokers_and_a_topic(brokers, tmp_path):
    stream = readings(700)

    def clusters(shape):
        deployment, stop, metrics = Deployment(brokers, tmp_path), Event(), Metrics()
        deployment.create()
        deployment.send(SHAPES[shape].write(stream))
        settings = ServiceSettings(brokers=brokers, input_topic=deployment.input)
        service = Service(settings, topics.prepare(settings), "test", metrics.observe)
        with ThreadPoolExecutor(1) as thread:
            running = thread.submit(service.run, stop)
            try:
                sample = metrics.registry.get_sample_value
                wait_for(lambda: running.done() or sample("streammeans_model_records") == 700)
            finally:
                stop.set()
        running.result()
        return [output["cluster"] for output in deployment.outputs()]

    with ThreadPoolExecutor(8) as threads:
        found = dict(zip(SHAPES, threads.map(clusters, SHAPES), strict=True))
    truth = [r.regime for r in stream]
    assert [shape for shape in SHAPES if not same_grouping(found[shape], truth)] == []


def test_a_mixed_topic_stops_before_writing_and_its_filter_works(deployment):
    deployment.create()
    others = [b"cpu,host=a idle=97.5,user=1.5 1767225600000000000", b"mem,host=a used=41i"]
    deployment.send([line for r in readings(300) for line in (influx(r), *others)])
    topics_before = deployment.admin.list_topics().topics.keys()
    assert "--where name=mem" in streammeans("preview", *deployment.flags).stderr
    preview = streammeans("preview", *deployment.flags, "--where", "name=pump")
    assert "fields.rpm" in preview.stdout
    assert deployment.admin.list_topics().topics.keys() == topics_before
    assert deployment.group not in [
        g.group_id for g in deployment.admin.list_consumer_groups().result().valid
    ]

    assert "--where name=pump" in deployment.refusal()
    written = (deployment.output, deployment.state, deployment.events, deployment.dead_letters)
    assert [deployment.end_offsets(topic) for topic in written] == [{0: 0}] * 4

    replica = deployment.start("--where", "name=pump").wait_for_records(900)
    assert replica.metric("rejected_total", reason="filtered") == 600
    assert {output["input"]["name"] for output in deployment.outputs()} == {"pump"}
    assert deployment.read(deployment.dead_letters) == []


def test_a_first_record_with_nothing_to_cluster_is_waited_out(deployment):
    deployment.create()
    deployment.send([b'{"temp": null, "rpm": "unavailable"}'])
    replica = deployment.start()
    wait_for(lambda: "Waiting for more records" in replica.log)
    deployment.send(list(map(flat, readings(50))))
    assert replica.wait_for_records(51).metric("records_total", outcome="labelled") == 50


def test_each_record_of_a_message_has_an_output_or_a_dead_letter(deployment):
    deployment.create()
    lines = [influx(r) for r in readings(60)]
    deployment.send([b"\n".join([*lines[:30], b"pump temp=", *lines[30:]])], key=b"k")

    deployment.start("--labels-in", "headers").wait_for_records(61)

    outputs = deployment.read(deployment.output)
    assert [(m.key(), m.value()) for m in outputs] == [(b"k", line) for line in lines]
    assert [int(dict(m.headers())["streammeans.index"]) for m in outputs] == [
        *range(30),
        *range(31, 61),
    ]
    [letter] = deployment.read(deployment.dead_letters)
    assert (letter.value(), dict(letter.headers())["streammeans.index"]) == (b"pump temp=", b"30")


def test_labels_in_headers_leave_the_bytes_and_the_headers_alone(deployment):
    deployment.create()
    values = [np.array([r.temp, r.rpm], "<f4").tobytes() for r in readings(300)]
    deployment.send(values, headers=[("ce_type", b"reading")])

    deployment.start("--labels-in", "headers").wait_for_records(300)

    outputs = deployment.read(deployment.output)
    assert [message.value() for message in outputs] == values
    labels = ("cluster", "distance", "outlier", "generation", "partition", "offset")
    assert list(dict(outputs[0].headers())) == ["ce_type", *(f"streammeans.{n}" for n in labels)]
    clusters = [json.loads(dict(m.headers())["streammeans.cluster"]) for m in outputs]
    assert same_grouping(clusters, [r.regime for r in readings(300)])


def test_deletes_and_tombstones_are_skipped_and_counted(deployment):
    deployment.create()
    rows = [change(r, {"temp": r.temp}) for r in readings(30)]
    deletes = [dumps(row | {"op": "d", "before": row["after"], "after": None}) for row in rows]
    deployment.send([*map(dumps, rows), *deletes, None])

    replica = deployment.start().wait_for_records(61)

    assert replica.metric("records_total", outcome="skipped") == 31
    assert replica.metric("rejected_total", reason="delete") == 30
    assert deployment.read(deployment.dead_letters) == []


def test_a_field_joins_while_the_model_is_young_and_later_is_only_reported(deployment):
    def with_fields(stream, *names):
        return [
            flat(r)[:-1] + b"".join(b',"%s":%d' % (n, r.rpm) for n in names) + b"}" for r in stream
        ]

    stream = readings(12_000)
    deployment.create()
    deployment.send(with_fields(stream[:300]))
    replica = deployment.start().wait_for_records(300)
    deployment.send(with_fields(stream[300:11_000], b"early"))
    replica.wait_for_records(11_000)
    deployment.send(with_fields(stream[11_000:11_500], b"early", b"late"))
    replica.wait_for_records(11_500).stop()
    deployment.send(with_fields(stream[11_500:], b"early", b"late"))
    deployment.start().wait_for_records(500)

    assert deployment.model()["features"] == ["temp", "rpm", "early"]
    assert same_grouping([o["cluster"] for o in deployment.outputs()], [r.regime for r in stream])
    events = [json.loads(message.value()) for message in deployment.read(deployment.events)]
    assert [e["records"] for e in events if e.get("features") == ["late"]] == [11_000]


@pytest.mark.parametrize(
    ("flags", "value", "reason"),
    [((), b"secret junk", "unreadable"), (("--where", "rpm=0"), b'{"secret": 1}', "filtered")],
)
def test_a_service_that_labels_nothing_says_so(deployment, flags, value, reason):
    deployment.create()
    deployment.send([value] * 50)
    replica = deployment.start(*flags).wait_for_records(50)

    status, health = replica.get("/healthz")
    assert (status, replica.metric("rejected_ratio")) == (200, 1)
    assert f"most as {reason}. For example partition 0, offset 0" in health
    assert "secret" not in health
    assert health.splitlines()[1] in replica.log
    assert "secret" not in replica.log

    deployment.send([b'{"rpm": 0}'] * 50)
    replica.wait_for_records(100)
    assert replica.get("/healthz")[1] == "200 OK\n"


def test_headers_about_the_inputs_value_do_not_reach_a_rewritten_one(deployment):
    deployment.create()
    deployment.send([b"[1]"], headers=[("Content-Type", b"text/x"), ("trace", b"7")])
    deployment.start().wait_for_records(1)
    assert deployment.read(deployment.output)[0].headers() == [("trace", b"7")]
