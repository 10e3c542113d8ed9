import json
import random
import shlex

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from processor.errors import UserError
from processor.features.paths import dotted
from processor.features.roles import Role
from processor.formats.decoder import Decoder
from processor.formats.records import Batch
from processor.model.recipe import Recipe
from processor.opening import Opening
from tests.support.data import run_pipeline
from tests.support.shapes import START_S, dumps, influx, readings

N = 400
DRAWS = np.random.default_rng(0)
NOISE = DRAWS.normal(20, 3, N).round(2).tolist()
WHOLE = DRAWS.integers(5, 90, N).tolist()


def choose(records, keys=(), **wishes):
    values = [each if isinstance(each, bytes) else dumps(each) for each in records]
    recipe = Recipe(**wishes)
    opening = Opening(recipe, Decoder(recipe))
    opening.add(Batch(0, range(len(values)), values, keys=keys))
    return opening.choose(is_final=True)


def role_of(name, values, **beside):
    columns = {"temp": NOISE, name: values, **beside}
    records = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return {dotted(v.column.path): v.role for v in choose(records).verdicts}[name]


def some_of(*values):
    return random.Random(0).choices(values, k=N)


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        # By behaviour, whatever the name:
        ("x", range(N), Role.COUNTER),
        ("x", range(N, 0, -1), Role.COUNTER),
        ("x", np.cumsum(NOISE).tolist(), Role.COUNTER),
        ("x", (np.cumsum(WHOLE) % 6000).tolist(), Role.COUNTER),
        ("x", [n % 24 / 24 for n in range(N)], Role.COUNTER),
        ("x", [60 * n + 3 * WHOLE[n] for n in range(N)], Role.COUNTER),
        ("x", DRAWS.integers(2**62, size=N).tolist(), Role.ID),
        ("x", [f"00{n}" for n in WHOLE], Role.ID),
        ("x", [f"{n % 24}:00" for n in range(N)], Role.TIME),
        ("x", [f"note {n}" for n in NOISE], Role.TEXT),
        ("x", some_of("pump-1", "pump-2"), Role.OWNER),
        ("x", some_of(200, 404, 500), Role.CATEGORY),
        ("x", some_of(True, False), Role.CATEGORY),
        ("x", some_of("tier-1", "tier-2"), Role.CATEGORY),
        ("x", some_of("1,234", "5,678"), Role.UNCLEAR),
        ("x", some_of("1,234", "5,6"), Role.NUMBER),
        ("x", sorted(NOISE), Role.NUMBER),
        ("x", DRAWS.normal(8e9, 1e9, N).astype(int).tolist(), Role.NUMBER),
        ("x", [7] * N, Role.NUMBER),
        ("x", ["OK"] * N, Role.CATEGORY),
        ("x", [None] * (N - 3) + [1, 2, 4], Role.RARE),
        # By name, where the values agree:
        ("deviceID", WHOLE, Role.ID),
        ("Id", NOISE, Role.NUMBER),
        ("NO", WHOLE, Role.NUMBER),
        ("error_count", WHOLE, Role.NUMBER),
        ("error_count", [n // 50 for n in range(N)], Role.COUNTER),
        ("response_time", WHOLE, Role.NUMBER),
        ("Ts", WHOLE, Role.NUMBER),
        ("date", some_of(20260101, 20260102), Role.TIME),
        ("created_at", [1000.0 * (START_S + n) for n in WHOLE], Role.EVENT_TIME),
        ("month", some_of(3, 4), Role.DATE_PART),
        ("site", some_of("north", "south"), Role.OWNER),
        ("station", some_of(11, 12), Role.OWNER),
        ("light_sensor", WHOLE, Role.NUMBER),
        ("pump", some_of("on", "off"), Role.CATEGORY),
        ("event_name", some_of("view", "buy"), Role.CATEGORY),
        ("device_type", some_of("phone", "tablet"), Role.CATEGORY),
        ("mode", some_of(1, 2, 7), Role.CATEGORY),
        ("class", some_of(0, 1), Role.LABEL),
        ("target", some_of(19, 21), Role.NUMBER),
        ("units", WHOLE, Role.NUMBER),
        ("lat", np.cumsum(NOISE).tolist(), Role.NUMBER),
        ("state", [n % 30 for n in WHOLE], Role.NUMBER),
        ("tst", [START_S + n + WHOLE[n] + 0.5 for n in range(N)], Role.TIME),
        ("temp_unit", some_of("C"), Role.METADATA),
    ],
)
def test_roles(name, values, role):
    assert role_of(name, values) is role


def test_a_counter_is_found_within_each_device():
    devices = [n % 3 for n in range(N)]
    totals = [1000 * device + n + NOISE[n] / 99 for n, device in enumerate(devices)]
    assert role_of("x", totals) is Role.NUMBER
    assert role_of("x", totals, device=devices) is Role.COUNTER
    records = [{"temp": temp, "x": x} for temp, x in zip(NOISE, totals, strict=True)]
    assert choose(records, keys=[b"%d" % device for device in devices]).layout.names == ("temp",)


def test_a_ramp_is_taken_if_it_is_all_there_is():
    assert choose([{"x": n, "id": n} for n in range(N)]).layout.names == ("x",)


def test_when_nothing_can_be_taken_it_says_what_it_saw():
    with pytest.raises(UserError, match=r"(?s)--features.*text.*'said'"):
        choose([{"said": f"log {n}"} for n in range(N)])


def test_lists_of_fixed_length_are_readings_and_others_are_not():
    records = [
        {"g": [x, -x], "hops": [1] * (1 + n % 3), "by": [{"q": x}]} for n, x in enumerate(NOISE)
    ]
    assert choose(records).layout.names == ("g.0", "g.1")


def test_optional_fields_never_make_ordinary_records_too_sparse():
    records = [{"a": x} | ({"b": x, "c": x} if n % 4 == 0 else {}) for n, x in enumerate(NOISE)]
    assert len(run_pipeline(list(map(dumps, records)), Recipe())[0]) == N


NAMED = [
    {
        "id": n,
        "PM2.5": x,
        "a": {"b": x, "c": x},
        "a.b": x,
        "T [C], dry": x,
        "v": [x] * 40,
        "s": "on",
    }
    for n, x in enumerate(NOISE)
]


@pytest.mark.parametrize(
    ("wishes", "names"),
    [
        ({"features": ("PM2.5", "id")}, ["PM2.5", "id"]),
        ({"features": ("a.b", "s")}, ["a.b", "s=on"]),
        ({"features": (r"a\.b", "a.b")}, [r"a\.b", "a.b"]),
        ({"features": ("a",), "ignore": ("a.b",)}, ["a.c"]),
        ({"features": ("c", "PM*", r"T [C]\, dry")}, ["a.c", "PM2.5", "T [C], dry"]),
        ({"features": ("v.3", "v.1?")}, ["v.3", *(f"v.1{n}" for n in range(10))]),
        ({"ignore": ("v", "a", r"a\.b", "T*")}, ["PM2.5", "s=on"]),
    ],
)
def test_features_and_ignore_take_paths_and_globs(wishes, names):
    assert list(choose(NAMED, **wishes).layout.names) == names


def test_a_misspelt_feature_gets_a_suggestion():
    with pytest.raises(UserError, match=r"'PM25'.*Did you mean 'PM2\.5'"):
        choose(NAMED, features=("id", "PM25"))


def test_time_field_names_the_event_time():
    records = [{"sent": "2026-01-01", "at": {"t0": START_S + n}, "x": 1} for n in range(9)]
    assert choose(records).layout.time.path == ("sent",)
    layout = choose(records, time_field="at.t0").layout
    assert (layout.time.path, layout.names) == (("at", "t0"), ("x",))
    with pytest.raises(UserError, match="--time-field names 'x'"):
        choose(records, time_field="x")


def filters_offered(records):
    with pytest.raises(UserError, match="unrelated fields") as refusal:
        choose(records)
    return [shlex.split(line.split("  (")[0])[1] for line in str(refusal.value).splitlines()[1:]]


def test_telegrafs_measurements_are_listed_even_if_rare_or_alike():
    lines = [influx(r, "pump" if r.n % 99 else r"fan\ 2") for r in readings(N)]
    assert filters_offered(lines) == ["name=pump", "name=fan 2"]
    assert choose([{"name": "x", "fields": {"p": 3}}, *NAMED]).layout.names[0] == "PM2.5"
    assert len(choose(lines, where=("name=fan 2",)).verdicts[0].column.values) == 5


def test_every_filter_offered_leaves_one_kind():
    kinds = [{"temp": 1, "hum": 2}, {"state": "ON", "brightness": 3}, {"kind": "a,b*", "lux": 4}]
    records = [kinds[n % 3] | {"linkquality": n, "ts": n} for n in range(N)]
    names = {choose(records, where=(each,)).layout.names[0] for each in filters_offered(records)}
    assert names == {"temp", "brightness", "lux"}


def test_named_values_of_different_quantities_are_not_pooled():
    records = [
        {"name": f"{'temp' if n % 2 else 'rpm'}-{n % 5}", "value": x} for n, x in enumerate(NOISE)
    ]
    assert sorted(filters_offered(records)) == ["name=rpm-*", "name=temp-*"]
    assert choose(records, where=("name=rpm-*",)).layout.names == ("value",)


@pytest.mark.parametrize("shared", [{"env": "a", "fw": "b", "tier": "c"}, dict.fromkeys("abcd")])
def test_shared_text_or_nulls_do_not_make_kinds_related(shared):
    records = [
        shared | ({"a": x, "b": x} if n % 2 else {"c": x, "d": x}) for n, x in enumerate(NOISE)
    ]
    assert sorted(filters_offered(records)) == ["a=*", "c=*"]


def test_the_things_stack_leaves_zeros_out_unless_it_shows_one():
    def rows(*payloads):
        uplinks = [
            {"end_device_ids": {}, "uplink_message": {"decoded_payload": p}} for p in payloads
        ]
        values = list(map(dumps, uplinks * 9))
        return (
            Decoder(Recipe())
            .decode(Batch(0, range(2), values[:2]), choose(values).layout)
            .records.rows
        )

    assert rows({"t": 2, "flow": 5}, {"t": 3}).tolist() == [[2, 5], [3, 0]]
    assert np.isnan(rows({"t": 0, "flow": 5}, {"t": 3})[1, 1])


def test_strays_heartbeats_and_gaps_are_no_second_kind():
    full = [{"a": x, "b": x, "c": x} for x in NOISE]
    others = [{"boot": 1}] * 5 + [{"status": "online"}] * 99 + [{"b": 1, "c": 2}] * 99
    assert choose(others + full).layout.names == ("a", "b", "c")


def cost_with(values, **wishes):
    outputs, snapshot = run_pipeline([dumps([x, 1]) for x in values], Recipe(k=1, **wishes))
    assert len(outputs) == len(values)
    return snapshot.centroids[0, 0], sum(output["outlier"] for output in outputs)


@pytest.mark.parametrize("placeholder", [-200, -999, -999.9, 999, 65535])
def test_a_placeholder_counts_as_missing_and_the_log_says_so(placeholder, caplog):
    caplog.set_level("INFO")
    assert cost_with(NOISE + [placeholder] * N)[0] == pytest.approx(20, abs=0.5)
    assert f"{placeholder} counts as missing" in caplog.text


def test_a_placeholder_that_first_comes_after_warm_up_counts_as_missing(caplog):
    caplog.set_level("INFO")
    assert cost_with(NOISE * 30 + [-999] * 3000) == (pytest.approx(20, abs=0.5), 0)
    assert "-999 counts as missing in '0'" in caplog.text


@pytest.mark.parametrize(
    "values",
    [
        NOISE + [0] * N,
        [x - 120 for x in NOISE] + [-99] * N,
        [60 * x for x in NOISE] + [999] * N,
        some_of(1, 10, 999),
    ],
)
def test_zero_and_values_within_reach_are_readings(values):
    assert cost_with(values)[0] == pytest.approx(np.mean(values), rel=0.01)


def test_missing_overrides():
    values = NOISE + [-200] * N + [0] * N
    assert cost_with(values, missing=())[0] == pytest.approx(-60, abs=1)
    assert cost_with(values, missing=(0.0,))[0] == pytest.approx(-90, abs=1)


@pytest.mark.parametrize("count", [2, 20])
def test_a_category_weighs_as_one_number(count):
    letters = some_of(*"abcdefghijklmnopqrst"[:count])
    records = [dumps({"x": x, "c": letter}) for x, letter in zip(NOISE, letters, strict=True)]
    outputs, snapshot = run_pipeline(records, Recipe(k=1))
    assert np.mean([output["distance"] ** 2 for output in outputs]) == pytest.approx(2, rel=0.02)
    shares = dict(zip(snapshot.generation.layout.names, snapshot.centroids[0], strict=True))
    assert shares["c=a"] == pytest.approx(letters.count("a") / N)


KEYS = st.sampled_from(
    ["a", "id", "time", "fields", "name", "data", "op", "after", "embedding", ""]
)
SCALARS = st.sampled_from(
    [None, True, 0, -999, 1.5, 10**400, 1e200, "", "x", "1,234", "CFk=", "2026-01-01"]
)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=6
)


@settings(max_examples=150)
@given(st.lists(st.dictionaries(KEYS, VALUES) | st.lists(VALUES), min_size=1, max_size=5))
def test_any_records_are_clustered_or_refused_with_a_message(records):
    values = [json.dumps(record).encode() for record in records]
    try:
        outputs, snapshot = run_pipeline(values, Recipe())
    except UserError:
        return
    assert np.isfinite(snapshot.centroids).all()
    assert all(output["distance"] >= 0 for output in outputs)


def test_an_ignored_field_does_not_name_the_device():
    records = [{"temp": temp, "user": f"user-{n % 9}"} for n, temp in enumerate(NOISE)]
    assert choose(records).layout.device == ("user",)
    assert choose(records, ignore=("user",)).layout.device is None


def test_debeziums_cloud_events_are_read_by_their_new_row():
    events = [
        {
            "specversion": "1.0",
            "source": "/db",
            "iodebeziumop": "u" if n % 10 else "d",
            "data": {"before": {"temp": temp + 1}, "after": {"temp": temp} if n % 10 else None},
        }
        for n, temp in enumerate(NOISE)
    ]
    outputs, model = run_pipeline(list(map(dumps, events)), Recipe(k=1))
    assert (model.generation.layout.names, len(outputs)) == (("data.after.temp",), 0.9 * N)
