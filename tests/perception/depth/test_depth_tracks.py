"""Who keeps an id, and who gets a new one."""

import math

import numpy as np
import pytest

from ospace.perception.depth.tracks import HEADINGS, Sighting, Tracker


def person(at, height=1.7, facing=None, **rest):
    likelihood = np.ones(len(HEADINGS)) if facing is None else np.exp(8 * np.cos(HEADINGS - facing))
    return Sighting(at=at, height=height, whole=True, facing=likelihood, **rest)


def play(*scenes, place="covered"):
    """A scene is seconds, and who is seen as a function of its time. Gives the tracks at each one's end."""
    tracker, t, ends = Tracker(occlusion_s=10), 0.0, []
    for seconds, sightings in scenes:
        for step in range(round(seconds * 10)):
            tracks = tracker.step(t := t + 0.1, sightings(step / 10), lambda at, height: place)
        ends.append(sorted((track.at.real, track.id, track.heading) for track in tracks))
    return ends


def ids(tracks):
    return [name for _, name, _ in tracks]


def nobody(t):
    return []


def test_people_who_pass_each_other_keep_their_ids():
    def passing(start):
        return lambda t: [person(start + t - 2 + 0.2j), person(2 - start - t - 0.2j)]

    before, after = play((1, passing(0)), (3, passing(1)))
    assert ids(after) == ids(before)[::-1]


def test_someone_hidden_for_five_seconds_comes_back_under_the_same_id():
    before, hidden, after = play((3, lambda t: [person(0)]), (5, nobody), (1, lambda t: [person(0.1)]))
    assert (ids(before), hidden, ids(after)) == (["1"], [], ["1"])


@pytest.mark.parametrize(
    ("seconds", "place", "height"),
    [(11, "covered", 1.7), (1.5, "empty", 1.7), (1.5, "outside", 1.7), (3, "covered", 1.85)],
)
def test_whoever_takes_a_place_that_was_left_gets_a_new_id(seconds, place, height):
    *_, after = play(
        (3, lambda t: [person(0)]), (seconds, nobody), (1, lambda t: [person(0, height)]), place=place
    )
    assert ids(after) == ["2"]


def test_one_of_two_alike_who_vanished_together_gets_neither_id():
    *_, after = play((3, lambda t: [person(-0.3), person(0.3)]), (3, nobody), (1, lambda t: [person(0)]))
    assert ids(after) == ["3"]


def test_height_tells_apart_two_who_vanished_together():
    pair = lambda t: [person(-0.3, 1.6), person(0.3, 1.85)]  # noqa: E731
    before, _, after = play((3, pair), (3, nobody), (1, lambda t: [person(0, 1.85)]))
    assert ids(after) == ids(before)[1:]


def test_a_flicker_and_a_faint_shape_start_no_track():
    assert play((1, nobody), (0.1, lambda t: [person(0)]), (3, lambda t: [person(3, weight=0)])) == [
        [],
        [],
        [],
    ]


def test_a_shape_that_passed_for_a_person_only_once_is_let_go():
    once, later = play((0.1, lambda t: [person(0, weight=0.2)]), (2, lambda t: [person(0, weight=0)]))
    assert (ids(once), later) == (["1"], [])


def test_a_heading_is_unknown_until_the_person_walks():
    standing, walking = play((1, lambda t: [person(0)]), (2, lambda t: [person(1j * t)]))
    assert math.isnan(standing[0][2])
    assert walking[0][2] == pytest.approx(math.pi / 2, abs=0.1)


def test_one_frame_that_confuses_front_and_back_does_not_turn_anyone_round():
    *_, after = play((2, lambda t: [person(0, facing=1)]), (0.1, lambda t: [person(0, facing=1 + math.pi)]))
    assert after[0][2] == pytest.approx(1, abs=0.1)
