"""What every group method must do, and then what is particular to each."""

from math import cos, nan, pi, sin

import numpy as np
import pytest
from formations import circle, frame, played, recorded, sets_by_frame, without_headings
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from ospace.consensus.pairs import APART, PairOpinions
from ospace.perception.groups.classifier import make_classifier
from ospace.perception.groups.detect import detect
from ospace.perception.groups.fuzzy import membership
from ospace.perception.groups.motion import Motion
from ospace.perception.groups.ranging import Ranging
from ospace.perception.groups.settings import METHODS, GroupSettings
from ospace.records.errors import InputError
from ospace.records.score import evaluate
from ospace.records.tracks import Tracks

every_method = pytest.mark.parametrize("method", METHODS)
ROOM = circle("abc") | circle("de", 3, 0, 0.45) | {"f": (0, 3, 1.5)}


def last_groups(scene, method="learned", **timing):
    return sets_by_frame(detect(recorded(scene, **timing), method))[-1]


def last_opinions(frames, method="learned"):
    classifier, motion = make_classifier(GroupSettings(method=method)), Motion()
    return [classifier.judge(motion.follow(each)) for each in frames][-1]


def by_pair(opinions, values):
    return {
        "".join(sorted(opinions.people[i] for i in ends)): v
        for *ends, v in zip(opinions.a, opinions.b, values, strict=True)
    }


@every_method
@pytest.mark.parametrize("period", [1 / 30, 5])
def test_two_circles_and_a_bystander_are_told_apart_at_any_frame_rate(method, period):
    assert last_groups(ROOM, method, period=period) == ["abc", "de"]


@every_method
def test_people_back_to_back_are_not_together(method):
    assert last_groups({"a": (0, 0, pi), "b": (0.8, 0, 0.1)}, method) == []


@every_method
def test_the_order_of_people_and_the_place_turn_and_handedness_of_the_floor_do_not_matter(method):
    moved = {
        name: (5e5 + cos(1) * x + sin(1) * y, 4e6 + sin(1) * x - cos(1) * y, 1 - heading)
        for name, (x, y, heading) in reversed(ROOM.items())
    }
    here, there = (last_opinions(played(scene), method) for scene in (ROOM, moved))
    assert by_pair(there, there.expectation) == pytest.approx(by_pair(here, here.expectation), abs=1e-3)


poses = st.tuples(st.floats(-2, 2), st.floats(-2, 2), st.floats(-7, 7) | st.just(nan))
scenes = st.dictionaries(st.sampled_from("abcdefgh"), poses)


@every_method
@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(st.lists(st.tuples(st.sampled_from([0, 0.01, 1, 500, -3]), scenes), min_size=1, max_size=4))
def test_any_frames_give_valid_opinions_and_never_a_firm_denial(method, steps):
    times = np.cumsum([step for step, _ in steps]).tolist()
    found = last_opinions([frame(t, scene) for t, (_, scene) in zip(times, steps, strict=True)], method)
    assert (found.belief >= 0).all() and (found.uncertainty > 0).all()
    assert ((found.disbelief >= 0) & (found.disbelief <= APART.disbelief)).all()
    assert len(by_pair(found, found.belief)) == len(found.a) and (found.a != found.b).all()


@every_method
def test_the_future_changes_nothing_without_hindsight(method):
    def scene(t):
        return ROOM | {"a": (0.6 + max(0, t - 6), -max(0, t - 6), pi)}

    whole, start = (sets_by_frame(detect(recorded(scene, seconds), method)) for seconds in (20, 7))
    assert whole[: len(start)] == start
    assert (whole[0], whole[-1]) == (["abc", "de"], ["bc", "de"])


@every_method
def test_a_crowd_is_judged_as_its_rooms_would_be(method):
    crowd = {
        f"{name}{k}": (x + 9 * (k % 8), y + 9 * (k // 8), h)
        for k in range(50)
        for name, (x, y, h) in ROOM.items()
    }
    expected = sorted("".join(f"{name}{k}" for name in group) for k in range(50) for group in ("abc", "de"))
    assert last_groups(crowd, method, seconds=3) == expected


@every_method
def test_a_heap_of_people_gives_no_group_past_the_limit(method):
    rng = np.random.default_rng(0)
    heap = {chr(256 + k): (*rng.normal(0, 0.2, 2), rng.normal(0, 0.1)) for k in range(400)}
    assert max(map(len, last_groups(heap, method, seconds=0.5)), default=0) <= 64


def test_a_users_classifier_takes_the_place_of_ours():
    class FirstAndLast:
        def judge(self, frame):
            return PairOpinions(frame.ids, np.array([0]), np.array([5]), np.array([0.9]), np.array([0.0]))

    for hindsight in (False, True):
        assert sets_by_frame(detect(recorded(ROOM), classifier=FirstAndLast(), hindsight=hindsight))[3] == [
            "af"
        ]


def test_an_unknown_method_is_refused_with_the_choices():
    with pytest.raises(InputError, match="learned, fuzzy, gmm"):
        detect(recorded(ROOM), "gcff")


def test_fuzzy_membership_follows_the_repaired_equation():
    people, votes = np.array([[1.2, 0], [1, 0.5], [1, 1], [0.8, 1.2], [0.8, 2], [0, 0], [1.3, 0.1]]).T
    assert membership(people, votes) == pytest.approx([1, 0.75, 0.5, 0.25, 0, 1, 0])


def test_fuzzy_holds_a_link_for_its_window():
    def scene(t):
        return {"a": (0, 0, 0.0), "b": (1, 0, pi if t < 2.5 else 0.1)}

    assert sets_by_frame(detect(recorded(scene, 12, 1), "fuzzy")) == [["ab"]] * 10 + [[]] * 3


def test_fuzzy_joins_people_past_its_gate_through_those_between():
    assert last_groups(circle("abcdefgh", radius=1.1), "fuzzy") == ["abcdefgh"]


def test_fuzzy_says_once_why_it_finds_nobody_without_headings(caplog):
    assert sets_by_frame(detect(recorded(without_headings(ROOM), 100, 2), "fuzzy", hindsight=True))[-1] == []
    assert caplog.text.count("nobody has a heading") == 1


def test_fuzzy_reaches_the_repaired_papers_score_on_salsa(data):
    folder = data / "standing/salsa_poster"
    assert evaluate(folder / "groups.csv", detect(folder / "tracks.csv", "fuzzy"))["f1_exact"] >= 0.62


def street(t):
    """Two abreast, one who comes the other way between them and another, and one who overtakes."""
    walkers = {"a": (1.2 * t, 0), "b": (1.2 * t, 0.7), "c": (12 - 1.2 * t, 1.4), "d": (2 * t - 5, -0.7)}
    return {name: (x, y, nan) for name, (x, y) in walkers.items()}


def test_learned_finds_walkers_abreast_and_never_those_who_pass_them():
    assert sets_by_frame(detect(recorded(street, period=0.4)))[2:] == [["ab"]] * 24


def test_hindsight_knows_walkers_from_their_first_frame_across_its_stretches():
    def again_and_again(t):
        lap, t = divmod(t, 10)
        return {chr(ord(name) + 4 * int(lap)): pose for name, pose in street(t).items()}

    found = sets_by_frame(detect(recorded(again_and_again, 199.5), hindsight=True))
    assert found == [[chr(97 + 4 * lap) + chr(98 + 4 * lap)] for lap in range(20) for _ in range(20)]


def test_learned_finds_circles_without_headings_and_is_less_sure():
    assert last_groups(without_headings(ROOM)) == ["abc", "de"]
    seeing, blind = (last_opinions(played(scene)) for scene in (ROOM, without_headings(ROOM)))
    assert by_pair(blind, blind.uncertainty)["de"] > by_pair(seeing, seeing.uncertainty)["de"]


@pytest.mark.parametrize(("names", "radius"), [("abcdefgh", 1.1), ("abcdefghijkl", 1.5)])
def test_learned_keeps_a_large_circle_whole(names, radius):
    assert last_groups(circle(names, radius=radius)) == [names]


def test_learned_keeps_a_lone_ring_whole_without_headings():
    assert last_groups(without_headings(circle("abcdefg", radius=1))) == ["abcdefg"]


def test_stale_poses_raise_uncertainty_and_leave_the_expectation():
    followed = Motion().follow(frame(0, {"a": (0, 0, 0.9), "b": (1.4, 0, 2.2)}))
    fresh, stale = (
        make_classifier(GroupSettings()).judge(replace(followed, age=np.full(2, age))) for age in (0, 4)
    )
    assert stale.uncertainty[0] > fresh.uncertainty[0]
    assert stale.expectation == pytest.approx(fresh.expectation)


def test_an_agent_that_looks_often_ends_where_one_look_at_each_frame_does():
    def scene(t):
        return ROOM | {"f": (0, 3 - 0.45 * min(t // 3, 4), -1.5)}

    sparse = list(map(Motion().follow, played(scene, 15, 3)))
    once, often = make_classifier(GroupSettings()), make_classifier(GroupSettings())
    for each in sparse:
        central = once.judge(each)
        agent = [often.judge(replace(each, t=each.t + late)) for late in (0.1, 0.7, 1.7, 2.5)][-1]
    expected, found = (by_pair(o, o.expectation) for o in (central, agent))
    for pair in expected.keys() | found.keys():
        assert found.get(pair, APART.expectation) == pytest.approx(
            expected.get(pair, APART.expectation), abs=0.1
        )


def test_headings_that_a_standing_crowd_contradicts_are_left_out_with_one_message(caplog):
    party = circle("abcd") | circle("efg", 3) | circle("hijk", 0, 3.2)
    askew = {name: (x, y, heading + 2) for name, (x, y, heading) in party.items()}
    assert last_groups(askew) == ["abcd", "efg", "hijk"]
    assert caplog.text.count("do not face each other") == 1


def test_a_tracker_that_leaves_headings_at_zero_gives_the_opinions_of_none(caplog):
    zero = last_opinions(played({name: (x, y, 0.0) for name, (x, y, _) in ROOM.items()}))
    none = last_opinions(played(without_headings(ROOM)))
    assert by_pair(zero, zero.belief) == pytest.approx(by_pair(none, none.belief))
    assert "very same heading" in caplog.text


def test_ranges_alone_tell_a_companion_from_a_passer_by():
    ranging = Ranging(GroupSettings())
    for t in np.arange(0, 20.1, 0.5):
        belief, disbelief = ranging.judge(
            t, ["bo", "cy", "di"], np.array([0.8, np.hypot(0.8, 1.3 * (20 - t)), 9])
        )
    assert (belief > disbelief).tolist() == [True, False, False]
    assert (belief[2], disbelief[2]) == (0, APART.disbelief)
    assert [len(each) for each in ranging.judge(21, [], np.array([]))] == [0, 0]


def test_a_recording_of_one_person_has_no_groups():
    assert sets_by_frame(detect(Tracks.from_frames(played({"a": (0, 0, 0)}, 1)), hindsight=True)) == [[]] * 3
