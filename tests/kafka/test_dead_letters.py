import json

from processor.model.recipe import Recipe
from tests.support.data import as_arrays, blobs, run_pipeline
from tests.support.raw_produce import produce_with_header_name

BAD = {
    b"\xff\xfe not json": "unreadable",
    b"": "unreadable",
    b"[1, 2]": "wrong_length",
    b'{"id": 7}': "too_few_features",
    b'[1, "two", 3]': "wrong_value",
    b"[1, 2, 3" + b" " * 1_048_000 + b"]": "too_large",
}


def notes(message):
    return {name: value.decode() for name, value in message.headers()}


def test_bad_records_keep_their_bytes_and_leave_the_model_alone(deployment):
    deployment.create()
    good = as_arrays(blobs(6000)[0])
    deployment.send(list(BAD), key=b"device", headers=[("origin", b"edge")])
    deployment.send([*good[:5500], *BAD, *good[5500:], None])

    deployment.start("--k", 4).wait_for_records(len(good) + 2 * len(BAD) + 1)

    letters = deployment.read(deployment.dead_letters)
    assert [(m.value(), notes(m)["streammeans.reason"]) for m in letters] == [*BAD.items()] * 2
    assert letters[2].key() == b"device"
    assert notes(letters[2]) == {
        "origin": "edge",
        "streammeans.reason": "wrong_length",
        "streammeans.detail": "2 values; the model has 3",
        "streammeans.topic": deployment.input,
        "streammeans.partition": "0",
        "streammeans.offset": "2",
    }
    clean, _ = run_pipeline(good, Recipe(k=4))
    assert [o["distance"] for o in deployment.outputs()] == [o["distance"] for o in clean]


def test_bad_records_commit_before_there_is_a_model(deployment):
    deployment.create()
    deployment.send([b"junk", None])
    deployment.start().wait_for_records(2).stop()
    deployment.send([b"[1]"])

    deployment.start().wait_for_records(1)

    assert [message.value() for message in deployment.read(deployment.dead_letters)] == [b"junk"]
    assert [output["offset"] for output in deployment.outputs()] == [2]


def test_small_topics_made_beforehand_never_stop_the_service(deployment):
    deployment.create(partitions=2)
    deployment.create(deployment.output, max_message_bytes=5000)
    deployment.create(deployment.dead_letters, max_message_bytes=10_000)
    sizes = range(3800, 12_000, 40)
    values = [json.dumps({"a": 1, "pad": "x" * size}).encode() for size in sizes]
    deployment.send(values, partition=1)
    deployment.send([b'{"a": 2}'], key=b"k" * 20_000)
    deployment.send([b'{"a": 3}'], headers=[("big", b"h" * 6000)])

    deployment.start().wait_for_records(len(values) + 2)

    outputs, letters = deployment.outputs(), deployment.read(deployment.dead_letters)
    assert outputs
    assert len(outputs) + len(letters) == len(values) + 2
    assert {notes(letter)["streammeans.reason"] for letter in letters} == {"too_large"}
    [longest] = [m for m in letters if notes(m)["streammeans.offset"] == str(len(values) - 1)]
    assert notes(longest)["streammeans.truncated-from"] == str(len(values[-1]))
    assert values[-1].startswith(longest.value())


def test_a_header_name_that_is_not_text_is_a_dead_letter(deployment):
    deployment.create()
    deployment.send([b"[1]"])
    produce_with_header_name(deployment, b"\xff\xfe", value=b"[2]")
    deployment.send([b"[3]"])

    deployment.start().wait_for_records(3)

    [letter] = deployment.read(deployment.dead_letters)
    assert (letter.value(), notes(letter)["streammeans.reason"]) == (b"[2]", "bad_headers")
    assert [output["input"] for output in deployment.outputs()] == [[1], [3]]
