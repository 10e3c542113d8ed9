import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import cluster, metrics
from sklearn.utils.estimator_checks import parametrize_with_checks

from processor import KMeans, OnlineKMeans
from processor.model.recipe import Recipe
from processor.state import model_file
from tests.support.data import as_objects, blobs, cost_of, run_pipeline, same_grouping

ROWS, TRUTH = blobs(12_000)


@parametrize_with_checks([OnlineKMeans(), OnlineKMeans("auto", half_life=500), KMeans()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("size", [1, 97, 5000])
def test_how_rows_are_split_into_calls_changes_nothing(size):
    rows = ROWS[TRUTH.argsort()][:: 4 if size == 1 else 1]
    whole = OnlineKMeans(6, half_life=1000, random_state=0).fit(rows)
    parts = OnlineKMeans(6, half_life=1000, random_state=0)
    for start in range(0, len(rows), size):
        parts.partial_fit(rows[start] if size == 1 else rows[start : start + size])
    assert parts.cluster_centers_.tolist() == whole.cluster_centers_.tolist()
    assert parts.cluster_ids_.tolist() == whole.cluster_ids_.tolist()


def test_a_pickled_model_carries_on_the_same():
    model = OnlineKMeans("auto", random_state=0).partial_fit(ROWS[:3000])
    copy = pickle.loads(pickle.dumps(model))
    assert np.array_equal(
        copy.partial_fit(ROWS[3000:]).cluster_centers_,
        model.partial_fit(ROWS[3000:]).cluster_centers_,
    )
    assert same_grouping(copy.labels_, TRUTH[3000:])


@pytest.mark.parametrize("model", [OnlineKMeans(4, scale="none"), KMeans(4)])
def test_costs_and_labels_agree_with_the_centres(model):
    labels = model.fit_predict(ROWS)
    assert labels.tolist() == model.transform(ROWS).argmin(axis=1).tolist()
    expected = cost_of(ROWS, model.cluster_centers_)
    assert [model.cost(ROWS), -model.score(ROWS), model.inertia_] == pytest.approx([expected] * 3)


@pytest.mark.parametrize(
    ("distance", "theirs"),
    [
        ("manhattan", {"metric": "manhattan"}),
        ("minkowski:3", {"metric": "minkowski", "p": 3}),
        ("cosine", {"metric": "cosine"}),
    ],
)
def test_transform_gives_the_chosen_distance(distance, theirs):
    model = KMeans(4, distance=distance, random_state=0).fit(ROWS[:500])
    expected = metrics.pairwise_distances(ROWS[:500], model.cluster_centers_, **theirs)
    np.testing.assert_allclose(model.transform(ROWS[:500]), expected, atol=1e-9)


def test_one_vector_may_be_a_list_a_dict_or_a_series():
    frame = pd.DataFrame(ROWS[:2000], columns=["a", "b", "c"])
    model = OnlineKMeans(4, random_state=0).fit(frame)
    row = frame.iloc[7]
    for vector in (row.tolist(), row[::-1], row[::-1].to_dict(), {"a": row["a"]}):
        assert model.predict(vector).tolist() == [model.labels_[7]]
    with pytest.raises(ValueError, match="none of the features"):
        model.predict({"z": 1})
    with pytest.raises(ValueError, match="2 features, not 3"):
        model.partial_fit([1, 2])


@pytest.mark.parametrize("model", [OnlineKMeans(4), KMeans(4)])
def test_nan_and_infinity_never_reach_a_centre(model):
    rows = ROWS[:3000].copy()
    rows[::7, 0], rows[::11, 1], rows[::13, 2] = np.nan, np.inf, -np.inf
    np.testing.assert_allclose(
        np.sort(model.fit(rows).cluster_centers_, axis=0).T, [[0, 20, 40, 60]] * 3, atol=0.3
    )


def test_a_new_k_keeps_the_ids_that_survive():
    model = OnlineKMeans(4, random_state=0).partial_fit(ROWS)
    before = set(model.cluster_ids_)
    model.set_params(n_clusters=5).partial_fit(ROWS[:10])
    assert before < set(model.cluster_ids_)


def test_from_given_centres_it_is_lloyds_algorithm():
    rows = np.random.default_rng(0).normal(size=(2000, 3))
    ours = KMeans(6, init=rows[:6]).fit(rows)
    theirs = cluster.KMeans(6, init=rows[:6], n_init=1, tol=0).fit(rows)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-9)
    assert KMeans(6, init="random", max_iter=2).fit(rows).n_iter_ == 2


@pytest.mark.parametrize(
    "model", [OnlineKMeans(0), OnlineKMeans(scale="yes"), KMeans(init="x"), KMeans(distance="x")]
)
def test_a_bad_parameter_is_refused(model):
    with pytest.raises(ValueError, match=" is "):
        model.fit(ROWS[:10])


def test_the_service_never_imports_scikit_learn():
    program = "import sys, processor.cli.run; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_fit_does_not_take_a_column_for_one_row():
    with pytest.raises(ValueError, match="2-dimensional"):
        KMeans(3).fit(pd.Series(ROWS[:, 0]))


def test_cosine_does_not_count_missing_values_against_a_row():
    model = KMeans(1, distance="cosine").fit(np.ones((5, 4)))
    assert model.cost([1, 1, np.nan, np.nan]) == pytest.approx(0)


def test_vectors_that_wait_give_the_outcome_of_vectors_learned_at_once():
    rows = blobs(2500)[0]
    rows[1500, 0] = np.inf
    waiting, asked = OnlineKMeans(4, random_state=0), OnlineKMeans(4, random_state=0)
    reused = np.empty(3)
    for row in rows:
        reused[:] = row
        waiting.partial_fit(reused)
        asked.partial_fit(row[None])

    waiting = pickle.loads(pickle.dumps(waiting))

    for name in ("labels_", "inertia_", "cluster_ids_", "cluster_centers_"):
        assert np.array_equal(getattr(waiting, name), getattr(asked, name))
    assert (
        waiting.partial_fit(rows[0]).predict(rows[:9]).tolist() == asked.predict(rows[:9]).tolist()
    )


def test_a_refused_fit_loses_no_waiting_vector():
    model = OnlineKMeans(1).partial_fit([1.0]).partial_fit([3.0])
    with pytest.raises(ValueError, match="string"):
        model.fit([["x"]])
    assert model.partial_fit([5.0]).cluster_centers_.tolist() == [[3.0]]


@pytest.mark.parametrize("model", [KMeans("auto", scale="auto"), OnlineKMeans("auto")], ids=repr)
def test_a_saved_model_labels_a_stream_as_predict_does(model, tmp_path):
    table = pd.DataFrame(ROWS[:3000] * [1, 1000, 0.01], columns=["x0", "x1", "x2"])
    model.set_params(random_state=0).fit(table).save_model(tmp_path / "m.json")
    known = model_file.load(tmp_path / "m.json").known()

    outputs, _ = run_pipeline(as_objects(table.to_numpy()), Recipe(k=4), known=known, frozen=True)

    labels = [output["cluster"] for output in outputs]
    assert labels == model.cluster_ids_[model.predict(table)].tolist()
    assert same_grouping(labels, TRUTH[:3000])
