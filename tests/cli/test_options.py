import json

import pytest

from processor.cli import options
from processor.cli.main import build_parser
from processor.errors import UserError
from tests.support.kafka import streammeans

KAFKA = ["--brokers", "127.0.0.1:1", "--input-topic", "pumps"]


def load(*argv):
    arguments = build_parser().parse_args(list(map(str, argv)))
    return options.load(arguments.settings_class, arguments)


def test_brokers_and_input_name_everything_else():
    settings = load("run", *KAFKA)
    assert settings.group == "streammeans-pumps"
    assert settings.output_topic == "streammeans-pumps.clusters"
    assert settings.state_topic == "streammeans-pumps.state"
    assert settings.dead_letter_topic == "streammeans-pumps.dead-letters"


def test_the_page_is_on_but_only_for_this_machine():
    settings = load("run", *KAFKA)
    assert (settings.page, settings.http_host) == ("on", "127.0.0.1")
    assert load("run", *KAFKA, "--page", "off").page == "off"


def test_flags_beat_variables_which_beat_the_file(tmp_path, monkeypatch):
    config = tmp_path / "options.toml"
    config.write_text(
        'k = 1\nseed = 1\nhttp-port = 1\nfeatures = ["x"]\n[kafka]\n"linger.ms" = 1\n"a.b" = "1"\n'
    )
    monkeypatch.setenv("STREAMMEANS_CONFIG", str(config))
    monkeypatch.setenv("STREAMMEANS_K", "2")
    monkeypatch.setenv("STREAMMEANS_SEED", "2")
    monkeypatch.setenv("STREAMMEANS_FEATURES", "a, b")

    settings = load("run", *KAFKA, "--k", 3, "-X", "a.b=x=y")

    assert (settings.k, settings.seed, settings.http_port) == (3, 2, 1)
    assert settings.features == ("a", "b")
    assert settings.kafka == {"linger.ms": "1", "a.b": "x=y"}
    assert load("cluster", "-").k == 2


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["run"], "--brokers: Field required"),
        (["run", *KAFKA, "--k", 0], "--k: "),
        (["run", *KAFKA, "--output-topic", "pumps"], "read its own labels"),
        (["run", *KAFKA, "--output-topic", "streammeans-pumps.state"], "own topics"),
        (["run", *KAFKA, "--group", "two words"], "--group: "),
        (["cluster", "-", "--features", "a,a"], "named twice"),
        (["cluster", "-", "--half-life", "7"], "5000records"),
        (["cluster", "-", "--distance", "minkowski:0.5"], "P ≥ 1"),
        (["cluster", "-", "--algorithm", "textbook"], "needs a number of clusters"),
        (["cluster", "-", "--learning-rate", "1,10"], "for the textbook"),
        (["fit", "-", "--plot", "no/such/folder.png"], "no folder"),
    ],
)
def test_a_bad_option_is_named(argv, message):
    with pytest.raises(UserError, match=message):
        load(*argv)


@pytest.mark.parametrize(
    ("text", "message"),
    [("sead = 3", "sead .did you mean seed"), ("k = ", "not valid"), ("kafka = 1", "a table")],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    (tmp_path / "options.toml").write_text(text)
    with pytest.raises(UserError, match=message):
        load("cluster", "-", "--config", tmp_path / "options.toml")


def test_client_options_merge_key_by_key_whatever_their_alias(tmp_path, monkeypatch):
    # As Kubernetes mounts a secret.
    folder = tmp_path / "secrets"
    (folder / "..2026_01_01").mkdir(parents=True)
    (folder / "..data").symlink_to("..2026_01_01")
    files = {
        "sasl.password": " pass word \r\n",
        "sasl.username": "secret",
        "ssl.ca.pem": "one\ntwo\n",
        "schema-registry": "http://a:b@127.0.0.1:1\n",
    }
    for name, text in files.items():
        (folder / "..data" / name).write_text(text)
        (folder / name).symlink_to(f"..data/{name}")
    config = tmp_path / "options.toml"
    config.write_text(f'secrets = "{folder}"\n[kafka]\nsasl.password = "file"\nclient.rack = "a"')
    monkeypatch.setenv("STREAMMEANS_KAFKA_SASL_USERNAME", "variable")
    monkeypatch.setenv("STREAMMEANS_KAFKA_SASL_MECHANISM", "variable")
    monkeypatch.setenv("STREAMMEANS_KAFKA_LOG_LEVEL", "3")
    monkeypatch.setenv("STREAMMEANS_KAFKA_CLIENT_RACK", "")

    settings = load("run", *KAFKA, "--config", config, "-X", "sasl.mechanisms=flag")

    assert settings.kafka == {
        "client.rack": "a",
        "sasl.password": " pass word ",
        "ssl.ca.pem": "one\ntwo",
        "sasl.username": "variable",
        "log_level": "3",
        "sasl.mechanism": "flag",
    }
    assert settings.schema_registry.get_secret_value() == "http://a:b@127.0.0.1:1"
    assert "pass word" not in repr(settings)


def test_secrets_must_be_a_folder_of_text(tmp_path):
    (tmp_path / "ssl.keystore.location").write_bytes(b"\xff")
    with pytest.raises(UserError, match="is not text"):
        load("run", *KAFKA, "--secrets", tmp_path)
    with pytest.raises(UserError, match="no folder"):
        load("run", *KAFKA, "--secrets", tmp_path / "missing")


@pytest.mark.parametrize(
    "name",
    [
        "request.required.acks",
        "topic.request.required.acks",
        "topic.auto.offset.reset",
        "auto.commit.enable",
        "transactional.id",
        "metadata.broker.list",
        "topic.blacklist",
        "error_cb",
    ],
)
def test_an_unsafe_client_option_is_refused_under_any_name_and_from_any_source(name, tmp_path):
    (tmp_path / name).write_text("1")
    for source in (["-X", f"{name}=1"], ["--secrets", tmp_path]):
        with pytest.raises(UserError, match="cannot set"):
            load("run", *KAFKA, *source)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("STREAMMEANS_BROKER", "mean STREAMMEANS_BROKERS"),
        ("STREAMMEANS_SASL_PASSWORD", "mean STREAMMEANS_KAFKA_SASL_PASSWORD"),
        ("STREAMMEANS_ZZZ", r"STREAMMEANS_ZZZ\.$"),
        ("STREAMMEANS_PORT", "mean STREAMMEANS_"),
        ("STREAMMEANS_KAFKA", "each option"),
    ],
)
def test_a_misspelt_variable_is_named(monkeypatch, name, message):
    monkeypatch.setenv(name, "1")
    with pytest.raises(UserError, match=message):
        load("run", *KAFKA)


def test_the_variables_of_kubernetes_services_and_other_commands_are_ignored(monkeypatch):
    links = ["SERVICE_HOST", "SERVICE_PORT", "SERVICE_PORT_HTTP", "PORT", "PORT_8000_TCP_ADDR"]
    for service in ("STREAMMEANS", "STREAMMEANS_HTTP", "STREAMMEANS_KAFKA"):
        for link in links:
            value = "tcp://127.0.0.1:1" if link == "PORT" else "1"
            monkeypatch.setenv(f"{service}_{link}", value)
    monkeypatch.setenv("STREAMMEANS_MAX_K", "9")
    settings = load("run", *KAFKA)
    assert (settings.http_port, settings.kafka) == (8000, {})


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["run", "--broker", "hunter2"], "--broker (did you mean --brokers?)"),
        (["model", "show", "--sasl-password=hunter2"], "unknown flag --sasl-password"),
        (["run", "-X", "sasl.password=", "hunter2"], "belongs to no flag"),
        (["-X", "sasl.password=hunter2", "run"], "choose from"),
    ],
)
def test_a_misplaced_argument_is_refused_in_one_line_without_its_value(argv, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        load(*argv)
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert "hunter2" not in line


def test_even_an_error_in_the_settings_is_logged_as_json(monkeypatch):
    monkeypatch.setenv("STREAMMEANS_LOG_FORMAT", "json")
    done = streammeans("run", *KAFKA, "--output-topic", "pumps")
    entry = json.loads(done.stderr)
    assert (done.returncode, entry["level"]) == (1, "ERROR")
    assert "--output-topic is the input" in entry["message"]
