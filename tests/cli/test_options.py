import pytest

from processor.cli import options
from processor.cli.main import build_parser
from processor.errors import UserError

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
        (["run", *KAFKA, "--output-topic", "pumps"], "must all differ"),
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


@pytest.mark.parametrize(("text", "message"), [("kk = 3", "options: kk"), ("k = ", "not valid")])
def test_a_bad_file_is_named(tmp_path, text, message):
    (tmp_path / "options.toml").write_text(text)
    with pytest.raises(UserError, match=message):
        load("cluster", "-", "--config", tmp_path / "options.toml")
