from math import cos, pi, sin

import pytest

from ospace.agent.naming import Known, Naming
from ospace.agent.placement import Paths
from ospace.agent.poses import Sample


def at(x, y=0.0, t=0.0):
    return Sample(t, x, y)


@pytest.fixture
def camera():
    return Naming("wall", lasting_ids=False)


def test_a_pose_given_once_names_a_track_for_as_long_as_it_lasts(camera):
    desk = {"ana": Known(at(1.2))}
    assert camera.name({"1": at(1), "2": at(3)}, desk, 0) == {"1": "ana", "2": "wall/2"}
    assert camera.name({"1": at(4, t=5), "2": at(1.2, t=5)}, desk, 5) == {"1": "ana", "2": "wall/2"}


def test_a_name_does_not_pass_to_whoever_next_stands_at_the_desk(camera):
    camera.name({"1": at(1)}, {"ana": Known(at(1))}, 0)
    assert camera.name({"2": at(1, t=3)}, {"ana": Known(at(1))}, 3) == {"2": "wall/2"}
    assert camera.name({"2": at(1, t=4)}, {"ana": Known(at(1, t=4))}, 4) == {"2": "ana"}


def test_a_pose_between_two_tracks_names_neither(camera):
    assert camera.name({"1": at(0), "2": at(0.7)}, {"ana": Known(at(0.3))}, 0) == {
        "1": "wall/1",
        "2": "wall/2",
    }


def test_a_name_falls_off_a_track_that_a_fresh_pose_contradicts(camera):
    camera.name({"1": at(1)}, {"ana": Known(at(1))}, 0)
    assert camera.name({"1": at(1, t=2)}, {"ana": Known(at(5, t=2))}, 2) == {"1": "wall/1"}


@pytest.mark.parametrize(("claim", "name"), [("1", "ana"), ("wall/1", "ana"), ("door/1", "wall/1")])
def test_a_claim_names_a_track_of_this_provider(camera, claim, name):
    assert camera.name({"1": at(1)}, {"ana": Known(None, claim)}, 0) == {"1": name}


def test_a_track_that_two_claim_stays_with_the_first_or_with_neither(camera):
    both = {"ana": Known(None, "1"), "bo": Known(None, "1")}
    assert camera.name({"1": at(1)}, both, 0) == {"1": "wall/1"}
    camera.name({"1": at(1)}, {"ana": both["ana"]}, 1)
    assert camera.name({"1": at(1)}, both, 2) == {"1": "ana"}


@pytest.mark.parametrize("later", [None, "9", "door/1"])
def test_a_name_goes_with_the_claim_that_it_rests_on(camera, later):
    camera.name({"1": at(1)}, {"ana": Known(None, "1")}, 0)
    assert camera.name({"1": at(1)}, {"ana": Known(None, later)}, 1) == {"1": "wall/1"}


def test_a_second_provider_adopts_the_first_ones_person_and_keeps_its_own_ids_apart():
    theirs = {"7": Known(at(0), is_agent=False), "1": Known(at(9), is_agent=False)}
    assert Naming("door").name({"3": at(0.1), "1": at(4)}, theirs, 0) == {"3": "7", "1": "door/1"}


def walk(path, seconds=12):
    """Feed a walk to a camera at (4, 1) that looks along +y, beside someone who stands still."""
    paths = Paths()
    for step in range(4 * seconds):
        t = step / 4
        x, y = path(t)
        if found := paths.place({"1": at(y - 1, 4 - x, t), "2": at(2, 1, t)}, {"ana": at(x, y, t)}, t):
            return found
    return None


def test_a_camera_finds_its_place_from_a_curved_walk():
    found = walk(lambda t: (3 + 1.5 * cos(t / 2), 4 + 1.5 * sin(t / 2)))
    assert (found.x, found.y, found.heading) == pytest.approx((4, 1, pi / 2), abs=0.01)
    assert found.apply(Sample(0, 2, 0, heading=0))[1:4] == pytest.approx((4, 3, pi / 2), abs=0.01)


def test_a_straight_walk_places_no_camera_since_anyones_would_fit():
    assert walk(lambda t: (t, 3)) is None
