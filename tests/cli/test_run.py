import json

from tests.support.data import as_objects, blobs
from tests.support.kafka import streammeans, wait_for


def test_the_service_serves_its_page_unless_that_is_off(deployment):
    deployment.create()
    deployment.send(as_objects(blobs(1000)[0]), key=b"pump-1")
    replica = deployment.start().wait_for_records(1000)

    def model():
        found = json.loads(replica.get("/page.json")[1])["model"]
        return found and found["records"] == 1000 and found

    assert set(wait_for(model)["map"]["dots"]["devices"]) == {"pump-1"}
    assert f"page is at http://127.0.0.1:{replica.port}/" in replica.log
    replica.stop()

    replica = deployment.start("--page", "off")
    wait_for(lambda: replica.get("/metrics")[0] == 200)
    assert [replica.get(path)[0] for path in ("/", "/page.json")] == [404, 404]


def test_credentials_without_a_protocol_are_refused():
    flags = "--brokers 127.0.0.1:1 --input-topic t --http-port 0 -Xsasl.username=me"
    done = streammeans("run", *flags.split())
    assert (done.returncode, "Add -X security.protocol" in done.stderr) == (1, True)
