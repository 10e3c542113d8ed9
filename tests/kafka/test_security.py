"""Signing in, ACLs and what goes wrong with them. These tests have a broker of their own."""

import json
import os
import socket
import sys
import time
import uuid
from base64 import b64encode, urlsafe_b64decode
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from threading import get_ident
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest

from processor.errors import UserError
from processor.kafka import clients, msk
from processor.settings import GroupSettings
from tests.conftest import on_own_cluster, require
from tests.support import acls, broker
from tests.support.data import as_arrays, blobs
from tests.support.kafka import streammeans, wait_for
from tests.support.secured import (
    PASSWORD,
    SecuredCluster,
    new_token,
    scram,
    token_server,
)

VALUES = as_arrays(blobs(500)[0])
WRONG = "tr0ub4dor-and-3"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    require(broker.has_maven(), "install Java 17+ and Maven")
    with SecuredCluster(tmp_path_factory.mktemp("certificates")) as cluster:
        cluster.add_user("trusted")
        yield cluster


deployment = on_own_cluster(VALUES)


@pytest.fixture
def aws(monkeypatch):
    """No credentials, and nowhere to look for any."""
    require(find_spec("aws_msk_iam_sasl_signer"), "install the extra msk")
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, os.devnull)


def user_with(cluster, deployment, granted):
    """The flags of a new user."""
    user = uuid.uuid4().hex
    cluster.add_user(user)
    acls.grant(deployment, user, granted)
    return ["--input-topic", deployment.input, *cluster.flags("SASL", scram(user))]


def assert_each_fails(cases):
    """Pairs of a command and what its error must say. They mostly wait, so several run at once."""
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda case: streammeans(*case[0]), cases))
    for (_, expected), done in zip(cases, results, strict=True):
        lines = [line for line in done.stderr.splitlines() if " INFO " not in line]
        *warnings, error = lines
        assert (done.returncode, expected in error) == (1, True), (expected, done.stderr)
        assert all("Without DescribeConfigs" in line for line in warnings), done.stderr
        assert WRONG not in done.stderr
        assert PASSWORD not in done.stderr


def run(*flags):
    return ["run", "--http-port", 0, "--input-topic", "pumps", *flags]


def test_it_signs_in_by_tls_by_certificate_and_by_plain(cluster, deployment, tmp_path, monkeypatch):
    files = {"ssl.certificate.pem": "trusted.crt", "ssl.key.pem": "trusted.key"}
    (secrets := tmp_path / "secrets").mkdir()
    for option, name in files.items():
        (secrets / option).write_text((cluster.folder / name).read_text())
    (secrets / "ssl.key.password").write_text(f"{PASSWORD}\n")
    (secrets / "schema-registry").write_text(f"http://me:{WRONG}@127.0.0.1:{broker.free_port()}\n")
    monkeypatch.setenv("STREAMMEANS_KAFKA_SASL_PASSWORD", PASSWORD)
    ways = [
        cluster.flags("TLS"),
        [*cluster.flags("MTLS"), "--secrets", secrets],
        cluster.flags("SASL", {"sasl.mechanism": "PLAIN", "sasl.username": "trusted"}),
    ]
    talkative = ["-Xdebug=all", "--log-format", "json"]
    replicas = [
        deployment.start(*flags, *talkative, "--group", uuid.uuid4().hex, port=broker.free_port())
        for flags in ways
    ]

    key = (cluster.folder / "trusted.key").read_text().splitlines()[1]
    for replica in replicas:
        replica.wait_for_records(len(VALUES))
        shown = [replica.get(path)[1] for path in ("/", "/page.json", "/metrics", "/healthz")]
        replica.stop()
        assert "DEBUG" in {json.loads(line)["level"] for line in replica.log.splitlines()}
        everything = "".join([replica.log, *shown])
        assert not [secret for secret in (PASSWORD, WRONG, key) if secret in everything]


def test_it_signs_in_by_oidc_and_keeps_its_tokens_fresh(cluster, deployment):
    with token_server() as (options, tokens):
        flags = [*cluster.flags("OAUTH", options), "-Xdebug=security,conf"]
        replica = deployment.start(*flags).wait_for_records(len(VALUES))
        given = len(tokens)
        wait_for(lambda: len(tokens) >= given + 4)
        deployment.send(VALUES)
        replica.wait_for_records(2 * len(VALUES)).stop()

    basic = b64encode(f"trusted:{PASSWORD}".encode()).decode()
    assert not [secret for secret in (PASSWORD, basic, *tokens) if secret in replica.log]


def test_clients_that_are_never_polled_refresh_their_msk_tokens(cluster, deployment, monkeypatch):
    signed_by = Counter()  # each client has a thread for this

    def sign(_):
        signed_by[get_ident()] += 1
        token, expiry_s = new_token()
        return token, expiry_s * 1000

    # Only MSK takes the real signer's tokens.
    signer = SimpleNamespace(MSKAuthTokenProvider=SimpleNamespace(generate_auth_token=sign))
    monkeypatch.setitem(sys.modules, "aws_msk_iam_sasl_signer", signer)
    settings = GroupSettings(
        brokers=cluster.addresses["OAUTH"],
        input_topic=deployment.input,
        msk_region="eu-west-1",
        kafka={"ssl.ca.location": str(cluster.folder / "ca.crt")},
    )
    consumers = [clients.reader(settings), clients.group_consumer(settings, "id")]
    made = [*consumers, clients.admin(settings), clients.producer(settings, {})]

    wait_for(lambda: sum(count > 1 for count in signed_by.values()) == len(made))
    for client in made:
        assert client.list_topics(deployment.input, 10).topics[deployment.input].partitions
    for consumer in consumers:
        consumer.close()


@pytest.mark.usefixtures("aws")
def test_msk_tokens_are_signed_with_the_aws_credentials(monkeypatch):
    with pytest.raises(UserError, match=r"needs AWS credentials \(none were found"):
        msk.options("eu-north-1")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "MADEUP")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", WRONG)

    token, expiry_s = msk.options("eu-north-1")["oauth_cb"](None)

    query = parse_qs(urlsplit(urlsafe_b64decode(token + "==").decode()).query)
    assert query["X-Amz-Credential"][0].split("/")[::2] == ["MADEUP", "eu-north-1", "aws4_request"]
    assert expiry_s == pytest.approx(time.time() + 900, abs=30)


def test_msk_without_its_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "aws_msk_iam_sasl_signer", None)
    with pytest.raises(UserError, match=r"pip install.*\[msk\]"):
        msk.options("us-east-2")


def test_each_way_of_not_getting_in_is_one_line_that_says_what_to_do(cluster):
    def tls(options):
        return run(*cluster.flags("TLS", options))

    unsigned = {
        "sasl.mechanism": "OAUTHBEARER",
        "enable.sasl.oauthbearer.unsecure.jwt": "true",
        "sasl.oauthbearer.config": f"principal=a {WRONG}",
    }
    with token_server() as (oidc, _), socket.create_server(("127.0.0.1", 0)) as silent:
        bad_oidc = oidc | {"sasl.oauthbearer.client.secret": WRONG}
        assert_each_fails(
            [
                (run("--brokers", f"127.0.0.1:{silent.getsockname()[1]}"), "no answer. Check"),
                (run("--brokers", f"127.0.0.1:{broker.free_port()}"), "refused. Check --brokers"),
                (run(*cluster.flags("SASL", scram("trusted", WRONG))), "and the credentials"),
                (run(*cluster.flags("OAUTH", bad_oidc)), 'invalid_client"}. Check the sasl.oauth'),
                (run(*cluster.flags("OAUTH", unsigned)), "beginning at: [redacted]"),
                (run(*cluster.flags("SASL")), "Set sasl.mechanism"),
                (run(*cluster.flags("MTLS")), "wants a client certificate"),
                (tls({"ssl.ca.location": cluster.folder / "stranger.crt"}), "Set ssl.ca.location"),
                (tls({"security.protocol": "plaintext"}), "security.protocol, now plaintext,"),
                (tls({"security.protocol": WRONG}), 'property "security.protocol"'),
                (tls({"ssl.key.pem": WRONG}), "not in PEM format"),
                (tls({"sasl.pasword": WRONG}), "did you mean sasl.password?"),
                (tls({}), "The input topic pumps does not exist"),
            ]
        )


def test_the_documented_acls_are_enough_for_the_service_and_its_operators(
    cluster, deployment, tmp_path
):
    acls.create_topics(deployment)
    deployment.send([b"oops"])
    service = user_with(cluster, deployment, acls.documented("The service"))
    deployment.start(*service, "--k", 3).wait_for_records(len(VALUES)).stop()

    feeder = user_with(cluster, deployment, acls.documented("To feed"))
    (table := tmp_path / "rows.jsonl").write_bytes(b"\n".join(VALUES))
    fed = streammeans("feed", table, *feeder)
    assert fed.returncode == 0, fed.stderr
    # With another k it also asks who is in the group.
    deployment.start(*service, "--k", 4).wait_for_records(len(VALUES)).stop()
    assert [output["offset"] for output in deployment.outputs()] == [*range(500), *range(501, 1001)]
    assert [letter.value() for letter in deployment.read(deployment.dead_letters)] == [b"oops"]
    assert deployment.read(deployment.events)

    to_read, to_preview = acls.documented("To read the model"), acls.documented("To preview")
    to_steer = to_read + acls.documented("To steer the model")
    commands = {"model show": to_read, "model pin": to_steer, "preview": to_preview}
    commands |= {"model history": to_read, "model name 0=idle": to_steer}
    for command, granted in commands.items():
        done = streammeans(*command.split(), *user_with(cluster, deployment, granted))
        assert (done.returncode, done.stderr) == (0, "")

    def without(acl, command):
        others = [each for each in commands[command] if each != acl]
        return [*command.split(), *user_with(cluster, deployment, others)]

    assert_each_fails(
        [
            (["feed", table, *user_with(cluster, deployment, to_preview)], "Write on the topic"),
            (without(to_steer[2], "model pin"), f"Write on the topic {deployment.state}"),
            (without(to_read[0], "model show"), f"Read on the topic {deployment.state}"),
            (without(to_read[1], "model show"), f"on the group {deployment.group}"),
            (without(to_preview[0], "preview"), f"Read on the topic {deployment.input}"),
            (without(to_preview[1], "preview"), f"on the group {deployment.group}"),
        ]
    )


def test_the_service_names_each_acl_that_it_lacks(cluster, deployment):
    acls.create_topics(deployment)
    needed, cases = acls.documented("The service"), []
    for acl in needed:
        operation, kind, name, _ = acl
        flags = user_with(cluster, deployment, [each for each in needed if each != acl])
        kind = kind.replace("transactional-id", "transactional ids that start with")
        expected = f"{operation} on the {kind} {name.replace('pumps', deployment.input)}"
        cases.append((run(*flags), expected))
    assert len(cases) == 8
    assert_each_fails(cases)


def test_it_creates_its_topics_only_with_the_documented_extra(cluster, deployment):
    least = acls.documented("The service")
    refused = run(*user_with(cluster, deployment, least))
    assert_each_fails([(refused, f"Create on the topic {deployment.state}")])

    extra = acls.documented("To let it create and check its topics")
    replica = deployment.start(*user_with(cluster, deployment, least + extra))
    assert "DescribeConfigs" not in replica.wait_for_records(len(VALUES)).log
