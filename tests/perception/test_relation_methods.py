import numpy as np
import pytest
from scipy import spatial, stats

from ospace.perception.modelfile import load_model, save_model
from ospace.perception.relations.datasets import read_published
from ospace.perception.relations.evaluation import calibration_error, confusion, cross_validate, replay
from ospace.perception.relations.model import METHODS, TWO_STAGES, Model
from ospace.perception.relations.observables import BINS, HIGH, LOW
from ospace.perception.relations.paper import Bayes, EarthMover, JensenShannon, KullbackLeibler
from ospace.perception.relations.summary import FOUR_RELATIONS, Summary, Walk
from ospace.perception.relations.synthetic import from_histograms, from_table, generate
from ospace.records.errors import InputError

NEAR, FAR = [0.51, 1.0, 0.1, np.nan], [1.01, 1.0, 0.1, np.nan]


@pytest.fixture(scope="module")
def published(data):
    return read_published(data / "relations" / "atc_by_relation")


@pytest.fixture(scope="module", params=[from_histograms, from_table])
def generated(request, published):
    return generate(published, seed=7, each=800, route=request.param)


def summary_of(walks):
    return Summary.of(np.array([w.relation for w in walks]), np.array([w.counts() for w in walks]))


def distinct_walks():
    rng = np.random.default_rng(0)
    means = [[distance, 1.2, 0.1, 0.1] for distance in (0.4, 1.1, 1.4, 1.7)]
    return [Walk(n % 4, rng.normal(means[n % 4], 0.03, (10 + n, 4))) for n in range(52)]


def bayes_after(samples, alpha):
    """NEAR is three times as likely in the first class, and FAR twice as likely in the second."""
    histograms = np.ones((2, 4, 150))
    histograms[0, 0, 20], histograms[1, 0, 40] = 3, 2
    bayes = Bayes(histograms, alpha)
    states = bayes.start()[None]
    for sample in samples:
        bayes.update(states, np.array([sample]))
    return bayes.latest(states)[0], bayes.weigh(states)[0]


@pytest.mark.parametrize(("alpha", "expected"), [(0, 3 / 4), (0.5, 15 / 18), (1, 9 / 10)])
def test_alpha_carries_the_posterior_into_the_next_prior(alpha, expected):
    assert bayes_after([NEAR, NEAR], alpha)[0][0] == pytest.approx(expected)


def test_a_trajectory_goes_to_the_vote_and_not_to_the_last_sample():
    posterior, votes = bayes_after([NEAR, FAR, FAR], 1)
    assert posterior == pytest.approx([3 / 7, 4 / 7])
    assert votes == pytest.approx([2 / 3, 1 / 3])


def test_a_sample_out_of_range_makes_bayes_start_again():
    assert bayes_after([NEAR, [2.5, 1.0, 0.1, 0.1]], 1)[0] == pytest.approx([0.5, 0.5])


def test_the_histogram_distances_agree_with_scipy():
    p, q = np.random.default_rng(0).dirichlet(np.ones(30), 2)
    assert EarthMover.distance(p, q) == pytest.approx(stats.wasserstein_distance(range(30), range(30), p, q))
    assert KullbackLeibler.distance(p, q) == pytest.approx(stats.entropy(p, q))
    assert JensenShannon.distance(p, q) == pytest.approx(spatial.distance.jensenshannon(p, q) ** 2)


def test_samples_fall_in_the_bins_of_the_papers_table_3():
    samples = np.random.default_rng(0).uniform(LOW, HIGH, (500, 4))
    counts = Walk(0, samples).counts()
    for n, (low, high, bins) in enumerate([(0, 2, 80), (0.5, 2, 90), (0, 0.5, 60), (0, 1.125, 150)]):
        assert counts[n, : BINS[n]].tolist() == np.histogram(samples[:, n], bins, (low, high))[0].tolist()


def test_calibration_error_matches_a_calculation_by_hand():
    probabilities = np.array([[0.95, 0.05]] * 2 + [[0.35, 0.65]] * 2)
    assert calibration_error(probabilities, np.array([0, 1, 1, 1])) == pytest.approx((0.45 + 0.35) / 2)


@pytest.mark.parametrize("stages", [(FOUR_RELATIONS,), TWO_STAGES])
@pytest.mark.parametrize("method", METHODS)
def test_every_method_learns_distinct_gaits_and_survives_saving(method, stages, tmp_path):
    walks = distinct_walks()
    Model.fit(summary_of(walks[:40]), method, stages=stages).save(tmp_path / "model.npz")
    scores = confusion(Model.load(tmp_path / "model.npz"), walks[40:], FOUR_RELATIONS)
    assert scores.by_trajectory.tolist() == np.eye(4).tolist()
    assert (scores.by_sample is None) == (method in ("emd", "kl", "js"))


def test_cross_validation_cannot_learn_labels_that_mean_nothing():
    rng = np.random.default_rng(0)
    walks = [Walk(n % 4, np.tile(rng.uniform(LOW, HIGH), (5, 1))) for n in range(80)]
    assert confusion(Model.fit(summary_of(walks), "kl"), walks, FOUR_RELATIONS).by_trajectory.trace() > 3.5
    assert cross_validate(walks, lambda s: Model.fit(s, "kl"), FOUR_RELATIONS, 5).by_trajectory.trace() < 1.5


def test_a_model_trained_without_heights_ignores_them():
    walks = distinct_walks()
    blind = [Walk(walk.relation, walk.samples * [1, 1, 1, np.nan]) for walk in walks]
    model = Model.fit(summary_of(blind), "habits")
    assert model.opinion(replay(model, walks)[0]) == model.opinion(replay(model, blind)[0])


@pytest.mark.parametrize(
    "damage",
    [{"method": "other"}, {"stages": 0}, {"0.lasting": np.ones(3)}, {"0.widths": np.full((4, 4, 8), np.nan)}],
)
def test_a_damaged_model_is_refused_when_it_is_loaded(damage, tmp_path):
    Model.load().save(path := tmp_path / "model.npz")
    save_model(path, "relations", load_model(path, "relations") | damage)
    with pytest.raises(InputError, match="damaged"):
        Model.load(path)


def test_the_shipped_model_is_what_training_gives(published):
    fresh, shipped = Model.fit(published, "habits").stages[0], Model.load().stages[0]
    for name in fresh.__struct_fields__:
        assert getattr(shipped, name) == pytest.approx(getattr(fresh, name), abs=1e-6)


def test_generated_pairs_have_the_published_spreads(generated):
    summary = summary_of(generated)  # against Zanlungo et al. 2017, for colleagues, family, couple, friends
    assert summary.spread[:, 0] == pytest.approx([0.231, 0.302, 0.219, 0.199], abs=0.03)
    assert summary.spread[:, 1] == pytest.approx([0.157, 0.197, 0.169, 0.200], abs=0.02)
    assert summary.centre[:, 1] == pytest.approx([1.274, 1.094, 1.099, 1.138], abs=0.025)


def test_on_generated_pairs_the_default_is_calibrated_and_bayes_is_not(generated, published):
    truth = np.array([walk.relation for walk in generated])
    ours, bayes = (
        np.array([model.opinion(state).expectations for state in replay(model, generated)])
        for model in (Model.load(), Model.fit(published, "bayes"))
    )
    assert calibration_error(ours, truth) <= 0.05 < 0.2 < calibration_error(bayes, truth)
    sampling_error = 0.5 / np.sqrt(len(truth))
    assert np.mean(ours.argmax(1) == truth) >= np.mean(bayes.argmax(1) == truth) - sampling_error


def test_families_with_a_child_differ_most_in_height(data):
    folder = data / "relations" / "atc_by_relation"
    child, adults = (read_published(folder, kind).centre[1, 3] for kind in ("with-child", "adults"))
    assert child > 2 * adults
