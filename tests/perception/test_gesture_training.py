import numpy as np
import pytest
from mime import AZURE, act, write_duet, write_sbu

from ospace.perception.gestures.datasets import Clip, folds, load_clips
from ospace.perception.gestures.lessons import performer, stage
from ospace.perception.gestures.network import Network
from ospace.perception.gestures.paper import descriptor_image, feature_array, graph_edges, graph_nodes
from ospace.perception.gestures.recordings import load_any
from ospace.perception.gestures.training import accuracies, answer, fitter
from ospace.perception.gestures.vocabulary import METHODS

CLIPS = [
    Clip(*act(name, seed=seed), name, str(seed)) for name in ("kicking", "approaching") for seed in (0, 1)
]


def test_the_networks_slopes_match_finite_differences():
    random = np.random.default_rng(0)
    network = Network([w + random.normal(0, 0.01, w.shape) for w in Network.untrained(5, 3, random).weights])
    x, wanted = random.normal(size=(2, 40, 5)), np.eye(3)[:2]
    probabilities, backward = network.forward(x)
    before = -(wanted * np.log(probabilities)).sum()
    for weight, slope in zip(network.weights, backward(probabilities - wanted), strict=True):
        nudge = random.normal(0, 1e-8, weight.shape)
        weight += nudge
        after = -(wanted * np.log(network.forward(x)[0])).sum()
        weight -= nudge
        assert after - before == pytest.approx((slope * nudge).sum(), rel=1e-3)


def test_a_clip_that_is_held_out_leaves_no_trace_in_the_model():
    lessons = stage(CLIPS, 120, paired=True)
    allowed = np.array([True, False, True, False])
    tainted = ~allowed[lessons.clips].all(1)
    poisoned = lessons._replace(
        features=np.where(tainted[:, None, None], np.float32("nan"), lessons.features)
    )
    assert all(np.isfinite(w).all() for each in poisoned.teach(allowed, 5).networks for w in each.weights)
    assert lessons.teach(np.array([True, True, False, False]), 1).classes == ["none", "kicking"]


def test_labels_and_folds_come_from_the_publishers_folder_names(tmp_path):
    times, joints = act("hand_waving", fps=30)
    write_sbu(tmp_path / "s02s07/05/001/skeleton_pos.txt", joints)
    write_duet(tmp_path / "3D joints/CC0304/1_2.csv", times, joints[:, ::-1])
    write_sbu(tmp_path / "bowing/ana/1.txt", joints)
    clips = load_clips([tmp_path])
    found = [(clip.gesture, clip.group) for clip in clips]
    assert found == [("hand_waving", "CC04"), ("bowing", "ana"), ("shaking_hands", "s02s07")]
    assert folds(clips)[2] == 1
    assert performer(clips[0]).joints[:, 0] == pytest.approx(joints[:, 0, AZURE], abs=1e-3)


def test_the_sets_hold_as_many_clips_as_their_notes_say(data):
    clips = load_clips([data / "skeletons/sbu"])
    assert np.bincount(folds(clips)).sum() == 282
    assert sum(clip.gesture == "shaking_hands" for clip in clips) == 18
    kard = load_clips([data / "skeletons/kard"])
    assert len(kard) == 510
    # Head, left and right shoulder, hip and foot of someone who faces the camera.
    x, y, _ = kard[0].joints[0, 0].T
    assert y[0] < y[3] < y[9] < y[11] and x[3] > x[6] and x[9] > x[12]


def test_balanced_accuracy_counts_each_class_alike():
    assert accuracies(["a", "a", "a", "b"], ["a"] * 4) == (0.75, 0.5)


def test_the_papers_features_match_a_hand_calculation():
    times = np.arange(91) / 30
    joints = np.ones((91, 2, 32, 3))
    joints[:, 0, [5, 6, 7]] += np.array(
        [(0, -0.3, 0), (0, 0, 0), (0.25, 0, 0)]
    )  # a left elbow at a right angle
    joints[:, 0, 8, 0] += 0.3
    joints[:, 1, :, 0] += 2 + 0.5 * times[:, None]
    joints[40, 1] = np.nan
    array = feature_array(times, joints)
    assert array.shape == (91, 467)
    assert array[30, 15:18] == pytest.approx([0, -0.3, 0])
    assert array[30, 192 + 9 : 192 + 12] == pytest.approx([np.pi / 2, 0, 2])
    assert array[30, 228] == pytest.approx(0.3)
    assert array[30, 233 + 96 : 233 + 99] == pytest.approx([0.5, 0, 0])
    assert array[30, 466] == pytest.approx(2.5)
    assert np.flatnonzero(~array.any(1)).tolist() == [40]


def test_the_image_and_the_graph_are_laid_out_as_the_paper_says():
    array = np.tile(np.arange(1.0, 468), (91, 1))
    image, nodes, edges = descriptor_image(array), graph_nodes(array), graph_edges()
    assert image.shape == (91, 157, 3)
    assert image[0, [1, 77, 78, 156]].tolist() == [[4, 5, 6], [232, 233, 0], [234, 235, 236], [467, 0, 0]]
    assert nodes[0, 33].tolist() == [237, 238, 239, 333, 334, 335, 429, 430, 431, 467]
    assert edges.sum() / 2 == 31 + 31 + 1
    assert np.argwhere(edges[:32, 32:]).tolist() == [[1, 1]]


@pytest.mark.parametrize("method", METHODS[1:])
def test_each_of_the_papers_networks_learns_and_is_saved(method, tmp_path):
    pytest.importorskip("torch").set_num_threads(1)
    fitter(CLIPS, method, effort=0.6)(np.ones(4, bool)).save(tmp_path / "m.npz")
    model = load_any(tmp_path / "m.npz")
    for name in ("kicking", "approaching"):
        assert answer(model, Clip(*act(name, seed=9), name, "")) == name
