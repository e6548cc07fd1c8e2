import tracemalloc
from math import cos, exp, nan, pi, remainder, sin

import numpy as np
import pytest
from formations import frame, played

from ospace.perception.groups.classifier import make_classifier
from ospace.perception.groups.motion import Motion
from ospace.perception.groups.settings import GroupSettings


def lap(t, device=lambda heading: heading):
    """Once round a circle of 4 m in 25 s, anticlockwise."""
    return {"a": (4 * cos(t / 4), 4 * sin(t / 4), device(t / 4 + pi / 2))}


def followed(frames):
    return list(map(Motion().follow, frames))


@pytest.mark.parametrize("period", [1 / 30, 0.4, 5])
def test_a_steady_walk_gives_its_velocity_from_the_second_sample(period):
    first, *rest = followed(played(lambda t: {"a": (1.2 * t, 3 - 0.5 * t, nan)}, 10, period))
    assert np.isnan(first.velocity).all()
    assert np.allclose([each.velocity[0] for each in rest], [1.2, -0.5])


def test_velocity_is_unknown_after_an_absence_or_a_clock_set_back():
    frames = [frame(t, {"a": (x, 0, nan)}) for t, x in [(0, 0), (1, 1), (30, 9), (31, 9), (2, 5)]]
    assert [np.isnan(each.velocity[0, 0]) for each in followed(frames)] == [True, False, True, False, True]


def test_an_underflow_elsewhere_does_not_upset_a_persons_second_sample():
    motion, (first, second) = Motion(), played(lambda t: {"a": (t, 0, nan)}, 1, 1)
    motion.follow(first)
    assert exp(-1000) == 0  # which leaves the C library's errno set
    assert motion.follow(second).velocity[0] == pytest.approx([1, 0])


def test_a_sound_heading_is_left_alone(caplog):
    frames = played(lambda t: lap(t, lambda heading: heading + 0.5 * sin(3 * t)), 60, 0.2)
    assert [each.heading[0] for each in followed(frames)] == [each.heading[0] for each in frames]
    assert not caplog.text


@pytest.mark.parametrize(
    ("device", "cause"),
    [
        (lambda h: pi / 2 - h, "compass"),
        (lambda h: -h, "compass"),
        (lambda h: h + 2, "askew"),
        (lambda h: h - pi, "askew"),
    ],
)
def test_a_compass_bearing_or_an_offset_is_corrected_with_one_message(device, cause, caplog):
    for each in followed(played(lambda t: lap(t, device), 40, 0.2))[100:]:
        assert abs(remainder(each.heading[0] - (each.t / 4 + pi / 2), 2 * pi)) < 0.1
    assert caplog.text.count(cause) == 1


def test_a_wrong_heading_on_a_straight_path_is_left_out_because_its_fault_is_unknown():
    assert np.isnan(followed(played(lambda t: {"a": (t, 0, 1.6 + 0.1 * sin(t))}, 10, 0.2))[-1].heading[0])


def test_a_heading_that_never_changes_counts_as_missing_until_it_does(caplog):
    headings = [
        each.heading[0] for each in followed(played(lambda t: lap(t, lambda h: 0.0 if t < 8 else h), 9, 1))
    ]
    assert np.isnan(headings[2:8]).all() and headings[8] == 2 + pi / 2
    assert caplog.text.count("never changes") == 1


def test_shuffling_sideways_along_a_poster_is_not_walking():
    frames = played(lambda t: {"a": (0.3 * t, 0, 1.6 + 0.1 * sin(t))}, 30, 0.2)
    assert followed(frames)[-1].heading[0] == frames[-1].heading[0]


def test_someone_who_stands_still_keeps_a_steady_heading():
    assert followed(played({"a": (1, 2, 0.3)}, 200, 1))[-1].heading[0] == 0.3


@pytest.mark.parametrize(
    ("noise", "period"), [(0.2, 1 / 15), (0.2, 0.4), (0.3, 0.2), (0.2, 1), (2, 0.2), (2, 1)]
)
def test_tracker_noise_and_unrelated_stills_are_not_taken_for_walking(noise, period):
    rng = np.random.default_rng(0)
    frames = played(lambda _: {"a": (*rng.normal(0, noise, 2), rng.normal(1, 0.2))}, 300, period)
    assert not np.isnan([each.heading[0] for each in followed(frames)]).any()


def test_a_persons_result_does_not_depend_on_who_else_is_there():
    def alone(t):
        return lap(t, lambda heading: -heading)

    company = followed(played(lambda t: ({"b": (t, 0, 0.0)} if t % 3 < 1 else {}) | alone(t), 30))
    for ours, theirs in zip(followed(played(alone, 30)), company, strict=True):
        np.testing.assert_array_equal(
            [*ours.velocity[0], ours.heading[0]], [*theirs.velocity[-1], theirs.heading[-1]]
        )


@pytest.mark.parametrize("method", ["learned", "fuzzy"])
def test_memory_stays_flat_as_people_come_and_go(method):
    motion, classifier, held = Motion(), make_classifier(GroupSettings(method=method)), []
    tracemalloc.start()
    try:
        for step in range(600):
            scene = {str(step + k): (0.6 * k, 0, k) for k in range(4)}
            classifier.judge(motion.follow(frame(5.0 * step, scene)))
            if step in (200, 599):
                held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert held[1] < held[0] + 25_000
