"""The arithmetic under the models, against other libraries, and their training."""

import numpy as np
import pytest
from formations import frame, sets_by_frame
from scipy.spatial import KDTree
from sklearn.mixture import GaussianMixture
from sklearn.neural_network import MLPClassifier

from ospace.perception.groups import model
from ospace.perception.groups.context import context
from ospace.perception.groups.detect import detect
from ospace.perception.groups.examples import Recording, Variation, examples
from ospace.perception.groups.features import PairFeatures
from ospace.perception.groups.gmm import log_density
from ospace.perception.groups.learned import LEAN, lean
from ospace.perception.groups.motion import Motion
from ospace.perception.groups.neighbours import NEAREST, neighbours, points
from ospace.perception.groups.network import gradients, log_odds, probability
from ospace.perception.groups.training import train
from ospace.perception.modelfile import load_model, save_model
from ospace.records.errors import InputError
from ospace.records.groups import Groups
from ospace.records.tracks import Tracks


@pytest.mark.parametrize(
    ("people", "side"), [(2, 1), (24, 5), (25, 2), (64, 9), (65, 3), (900, 60), (900, 12)]
)
def test_neighbours_are_those_that_a_kd_tree_finds(people, side):
    xy = np.random.default_rng(people).uniform(0, side, (people, 2))
    ranges, others = KDTree(xy).query(xy, NEAREST + 1, distance_upper_bound=3.5)
    expected = {(min(a, b), max(a, b)) for a, row in enumerate(others) for b in row[1:] if b < people}
    near = neighbours(points(xy), 3.5)
    assert sorted(map(tuple, np.sort(near.ends.T).tolist())) == sorted(expected)
    assert np.allclose(near.distance, np.linalg.norm(xy[near.ends[0]] - xy[near.ends[1]], axis=1))
    assert np.allclose(near.ranges.min(axis=1, initial=3.5), np.minimum(ranges[:, 1], 3.5))


@pytest.mark.parametrize("people", [4, 5000])
def test_context_matches_a_hand_calculation_in_a_small_crowd_and_a_large_one(people):
    p = np.array([0.5, 0.8, 0.9, 0.01], np.float32)
    found = context(np.array([[0, 2, 1, 0], [1, 0, 2, 3]]), np.log(p / (1 - p)), people)
    overlap = (0.72 + 0.5) / ((1.3 + 1.4) / 2 + 0.25)
    expected = [0.8, np.log(2.3), 0.9, np.log(2.4), overlap, np.log(1.72), 0]
    assert found[:, 0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_network_predicts_and_descends_as_scikit_learns_does():
    x = np.random.default_rng(0).normal(size=(200, 5)).astype(np.float32)
    y = (x[:, 0] * x[:, 1] > 0).astype(np.float32)
    theirs = MLPClassifier((8, 4), solver="sgd", momentum=0, alpha=0, learning_rate_init=1, random_state=0)

    def matrices():
        return [np.column_stack([w.T, b]) for w, b in zip(theirs.coefs_, theirs.intercepts_, strict=True)]

    theirs.partial_fit(x, y, classes=[0, 1])
    before = matrices()
    assert np.allclose(probability(log_odds(before, x.T)), theirs.predict_proba(x)[:, 1], atol=1e-5)
    theirs.partial_fit(x, y)
    for old, new, gradient in zip(before, matrices(), gradients(before, x.T, y), strict=True):
        assert np.allclose(old - new, gradient, atol=1e-5)


def test_the_mixtures_density_is_scikit_learns():
    x = np.random.default_rng(0).normal(size=(200, 3))
    theirs = GaussianMixture(3, covariance_type="diag", random_state=0).fit(x)
    ours = log_density([theirs.weights_[None], theirs.means_, theirs.covariances_], x)
    assert np.allclose(ours, theirs.score_samples(x))


@pytest.mark.parametrize(
    ("heading", "distance", "seconds", "share"),
    [(np.nan, 1, 30, 1), (np.nan, 1.8, 30, 0.5), (np.nan, 3, 30, 0), (np.nan, 1, 3, 0), (0.0, 1, 30, 0)],
)
def test_only_settled_neighbours_without_headings_get_the_benefit_of_the_doubt(
    heading, distance, seconds, share
):
    watcher = PairFeatures()
    for t in range(seconds):
        now = Motion().follow(frame(t, {"a": (0, 0, heading), "b": (distance, 0, heading + 3)}))
        features = watcher.of(now, neighbours(points(now.xy), 3.5))
    assert lean(features) == pytest.approx(share * LEAN, abs=1e-5)


def test_a_pair_counts_as_parted_only_just_after_it_was_together():
    tracks = Tracks.from_frames([frame(t, {"a": (0, 0, 0), "b": (1, 0, 3)}) for t in range(6)])
    labels = Groups.from_frames([(t, dict.fromkeys("ab", "1" * (t in (1, 2)))) for t in range(6)])
    found = examples(Recording("parting", tracks, labels), Variation(), np.random.default_rng(0))
    assert found.t[found.parted].tolist() == [3]


def aloof(seed, swap_ids=False):
    """A place where companions stand back to back, and strangers face each other."""
    rng, frames, labels = np.random.default_rng(seed), [], []
    for t in range(0, 240, 2):
        places = {"a": (0, np.pi), "b": (1, 0), "c": (9, 0), "d": (10, np.pi)}
        frames.append(
            frame(t, {name: np.array([x, 0, h]) + rng.normal(0, 0.05, 3) for name, (x, h) in places.items()})
        )
        labels.append((t, dict(zip("wxyz" if swap_ids else "abcd", ["1", "1", "", ""], strict=True))))
    return Recording("aloof", Tracks.from_frames(frames), Groups.from_frames(labels))


@pytest.mark.parametrize("method", ["learned", "gmm"])
def test_training_learns_a_custom_that_the_shipped_model_gets_wrong(method, tmp_path):
    trained = train([aloof(0)], method)
    trained.save(tmp_path / "aloof.npz")
    assert trained.to_frame()["f1_exact"].item() > 0.95
    assert sets_by_frame(detect(aloof(1).tracks, method))[-1] == ["cd"]
    assert sets_by_frame(detect(aloof(1).tracks, method, tmp_path / "aloof.npz"))[-1] == ["ab"]


def test_a_block_is_scored_by_a_model_that_never_saw_it():
    # Each block stands at a distance of its own, and the labels alternate. Only a leak could score well.
    rng, frames, labels = np.random.default_rng(0), [], []
    for t in range(500):
        gap, together = 0.5 + 0.6 * (t // 100), t // 100 % 2
        frames.append(frame(t, {"a": (0, 0, rng.normal(0, 0.1)), "b": (gap, 0, rng.normal(3, 0.1))}))
        labels.append((t, dict.fromkeys("ab", "1" * together)))
    found = Recording("steps", Tracks.from_frames(frames), Groups.from_frames(labels))
    assert train([found], "gmm").scores["steps"]["pair_f1"] < 0.1


def test_labels_of_other_people_are_refused():
    with pytest.raises(InputError, match="ids and times of the tracks"):
        train([aloof(0, swap_ids=True)])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"first_1": np.zeros((3, 3), np.float32)}, "damaged"),
        ({"ranges_1": np.full((1, 17), np.nan, np.float32)}, "damaged"),
        ({"features_version": 0}, "another version"),
        ({"method": "gmm"}, "--method gmm"),
    ],
)
def test_a_model_that_would_give_wrong_answers_is_refused(change, cause, tmp_path):
    save_model(tmp_path / "m.npz", "groups", load_model(model.FILES["learned"], "groups") | change)
    with pytest.raises(InputError, match=cause):
        model.load(tmp_path / "m.npz", "learned")
