"""The shipped model on stick figures. These check behaviour; the benchmark measures accuracy."""

import subprocess
import sys

import numpy as np
import pytest
from mime import AZURE, KINECT_V1, KINECT_V2, act

from ospace.perception.gestures.clips import judge_clip
from ospace.perception.gestures.model import GestureModel
from ospace.perception.gestures.spotter import Spotter
from ospace.perception.gestures.vocabulary import ACCUSING, BONDING, CATEGORIES, TWELVE
from ospace.records.errors import InputError

MODEL = GestureModel.load()


def stream(times, joints, spotter=None):
    spotter, found = spotter or Spotter(MODEL), []
    for t, people in zip(times.tolist(), joints, strict=True):
        for name, body in zip("abcdef", people, strict=False):
            spotter.see(t, name, body)
        found += [(t, each) for each in spotter.spot(t)]
    return found


def told(times, joints):
    return [(each.a, each.b, each.gesture) for _, each in stream(times, joints)]


def test_the_shipped_model_knows_seven_of_the_papers_twelve_gestures():
    assert (len(set(TWELVE)), len(CATEGORIES)) == (12, 5)
    missing = {"thumbs_up", "showing_measurements", "nodding", "scratching_hair", "laughing"}
    assert set(TWELVE) - set(MODEL.classes) == missing
    assert set(MODEL.classes) >= ACCUSING | BONDING


@pytest.mark.parametrize("fps", [8, 15, 60])
def test_a_handshake_is_told_once_and_promptly_at_any_frame_rate(fps):
    times, joints = act("shaking_hands", before=3, after=5, fps=fps)
    ((when, spotted),) = stream(times + 1.8e9, joints)
    assert (spotted.a, spotted.b, spotted.gesture) == ("a", "b", "shaking_hands")
    assert 2.5 < spotted.start - 1.8e9 < spotted.end - 1.8e9 <= when - 1.8e9 < 6.4
    assert MODEL.classes[np.argmax(spotted.opinion.beliefs)] == "shaking_hands"


def test_a_long_handshake_is_one_and_two_handshakes_are_two():
    assert told(*act("shaking_hands", seconds=7, before=1, after=4)) == [("a", "b", "shaking_hands")]
    times, joints = act("shaking_hands", before=1, after=3)
    twice = told(np.arange(2 * len(times)) / 15, np.concatenate([joints, joints]))
    assert twice == [("a", "b", "shaking_hands")] * 2


def test_a_wave_belongs_to_one_person():
    assert told(*act("hand_waving", seconds=3, before=1, after=4)) == [("a", None, "hand_waving")]


def test_people_who_stand_about_make_no_gesture():
    assert told(*act("none", seconds=10)) == []


def test_two_pairs_in_one_room_are_told_apart():
    times, shake = act("shaking_hands", before=1, after=3)
    kick = act("kicking", before=1, after=3)[1] + (0, 0, 2.5)
    assert sorted(told(times, np.concatenate([shake, kick], 1))) == [
        ("a", "b", "shaking_hands"),
        ("c", "d", "kicking"),
    ]


def test_ids_that_swap_neither_hide_a_gesture_nor_make_one():
    times, joints = act("shaking_hands", before=1, after=3)
    joints[30:] = joints[30:, ::-1].copy()
    assert told(times, joints) == [("a", "b", "shaking_hands")]
    times, joints = act("none", seconds=7)
    joints = np.concatenate([joints, joints[:, 1:] + np.array([1.5, 0, 0])], 1)
    joints[45:] = joints[45:, [0, 2, 1]]
    assert told(times, joints) == []


@pytest.mark.parametrize("layout", [KINECT_V1, KINECT_V2, AZURE])
def test_every_trackers_skeleton_gives_the_same_gesture(layout):
    times, joints = act("kicking", before=1, after=2)
    assert told(times, joints[:, :, layout]) == [("a", "b", "kicking")]


@pytest.mark.parametrize("gesture", ["shaking_hands", "kicking", "approaching", "hand_waving"])
def test_the_camera_a_mirror_size_and_order_change_nothing(gesture):
    times, joints = act(gesture)
    plain = judge_clip(MODEL, times, joints).probabilities
    assert MODEL.classes[plain.argmax()] == gesture
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    for changed in (joints @ turn + 3, joints * (-1, 1, 1), joints * 0.7, joints[:, ::-1]):
        assert judge_clip(MODEL, times, changed).probabilities == pytest.approx(plain, abs=0.01)


def test_uncertainty_rises_with_hidden_joints_noise_few_frames_and_strange_bodies():
    times, joints = act("shaking_hands")
    random = np.random.default_rng(0)
    plain = judge_clip(MODEL, times, joints).opinion.uncertainty
    worse = [
        (times, np.where(random.random((*joints.shape[:3], 1)) < 0.4, np.nan, joints)),
        (times, joints + random.normal(0, 0.08, joints.shape)),
        (times[::10], joints[::10]),
        (times, joints[:, :, random.permutation(15)]),
    ]
    assert plain < 0.25
    assert [judge_clip(MODEL, *clip).opinion.uncertainty > plain + 0.15 for clip in worse] == [True] * 4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [np.nan, 1.0])
def test_a_body_that_is_hidden_or_a_single_point_makes_no_gesture(value):
    times, joints = act("none")
    joints[:, 1] = value
    assert told(times, joints) == []
    assert MODEL.classes[judge_clip(MODEL, times, joints).probabilities.argmax()] == "none"


def test_people_who_leave_are_forgotten_and_a_crowd_is_capped():
    spotter, body = Spotter(MODEL), act("none")[1][0, 0]
    for number in range(300):
        spotter.see(0.0, str(number), body)
    assert len(spotter.people) == 256
    assert spotter.spot(10.0) == []
    assert spotter.people == ()


def test_spotting_goes_on_after_the_clock_jumps_back():
    times, joints = act("kicking", before=1, after=2)
    spotter = Spotter(MODEL)
    assert [len(stream(times + offset, joints, spotter)) for offset in (1000, 0)] == [1, 1]


def test_a_time_that_is_no_number_is_refused():
    with pytest.raises(InputError, match="time"):
        Spotter(MODEL).see(float("nan"), "a", act("none")[1][0, 0])


def test_the_spotter_imports_no_heavy_library():
    script = "import sys, ospace.perception.gestures.spotter as s; s.Spotter(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True, check=True)
    assert not {"torch", "scipy", "sklearn", "pandas"} & set(loaded.stdout.split())
