import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from walking_pairs import side_by_side

from ospace.perception.relations import judge as judge_module
from ospace.perception.relations.judge import RELATIONS, RelationJudge
from ospace.perception.relations.model import Model
from ospace.perception.relations.observables import Sampler
from ospace.records.pose import Frame

MODEL = Model.load()
PAIR = [("ana", "bo")]


def watched(times, **gait):
    judge = RelationJudge(MODEL)
    for t in times:
        judge.see(side_by_side(t, **gait), PAIR)
    return judge


def opinion(seconds=20, **gait):
    return watched(np.arange(0, seconds, 0.5), **gait).opinion("ana", "bo")


def test_the_observables_match_a_calculation_by_hand():
    sampler, taken = Sampler(), []
    for t in (0, 0.5):
        frame = Frame.of(t, ["ana", "bo"], np.array([[0, 0], [0.3, 0.4]]), height=np.array([1.6, 1.85]))
        frame.velocity[:] = [[0.9, 1.2], [0.3, 0.4]]
        taken += sampler.take(frame, PAIR)
    [(_, sample)] = taken
    assert sample == pytest.approx([0.5, 1.0, 0.5, 0.25])


@pytest.mark.parametrize(
    ("relation", "gait"),
    [
        ("colleagues", {"distance": 0.9, "speed": 1.45, "heights": (1.75, 1.77)}),
        ("couple", {"distance": 0.53, "speed": 1.05, "heights": (1.62, 1.8)}),
        ("family", {"distance": 1.0, "speed": 1.0, "heights": (1.3, 1.75)}),
    ],
)
def test_the_gaits_that_the_paper_describes_get_their_relation(relation, gait):
    assert RELATIONS[np.argmax(opinion(**gait).expectations)] == relation


def test_evidence_is_counted_by_time_and_not_by_frames():
    irregular = np.random.default_rng(0).uniform(0.03, 1.0, 100).cumsum()
    clocks = (np.arange(0, 10.01, 1 / 30), np.arange(11), [0, *irregular[irregular < 10], 10])
    opinions = [watched(times).opinion("bo", "ana").beliefs for times in clocks]
    assert opinions[1:] == [pytest.approx(opinions[0])] * 2


def test_a_long_silence_is_not_counted_as_walking():
    assert watched([0, 600]).opinion(*PAIR[0]).uncertainty > opinion(seconds=3).uncertainty


def test_a_long_look_lowers_uncertainty_and_never_becomes_certainty():
    brief, minute, long = (opinion(seconds, distance=0.9, speed=1.45) for seconds in (2, 60, 900))
    assert brief.uncertainty > minute.uncertainty > long.uncertainty >= 0.05
    assert max(long.expectations) < 0.75
    assert long.expectations == pytest.approx(minute.expectations, abs=0.03)


@pytest.mark.parametrize("heights", [(np.nan, 1.8), (np.nan, np.nan), (0, 0)])
def test_a_missing_height_is_dropped_and_raises_uncertainty(heights):
    assert opinion(heights=heights) == opinion(heights=(np.nan, np.nan))
    assert opinion(heights=heights).uncertainty > opinion().uncertainty + 0.05


def test_a_pair_unlike_any_in_training_is_less_certain():
    assert opinion(distance=0.1).uncertainty > opinion().uncertainty + 0.1


@pytest.mark.parametrize("gait", [{"distance": 2.1}, {"speed": 2.1}])
def test_outside_the_papers_ranges_the_opinion_is_vacuous(gait):
    assert opinion(**gait).uncertainty == 1


@pytest.mark.parametrize("gait", [{"speed": 0.4}, {"speed": np.nan}, {"age": 5.0}, {"ids": ("ana", "cy")}])
def test_there_is_no_opinion_until_the_pair_is_seen_to_walk(gait):
    assert opinion(**gait) is None


def test_a_flicker_of_speed_is_no_walk():
    judge = RelationJudge(MODEL)
    for n in range(300):
        judge.see(side_by_side(n / 30, speed=1.0 * (n % 10 < 3)), PAIR)
    assert judge.opinion("ana", "bo") is None


def test_a_clock_that_jumps_back_does_not_stop_the_evidence():
    judge = watched([500, 500.5, *np.arange(0, 20, 0.5)])
    assert judge.opinion("ana", "bo").uncertainty == pytest.approx(opinion().uncertainty, abs=0.01)


def test_a_pair_is_remembered_while_it_stands_together_and_forgotten_long_after_it_parts():
    judge = watched(range(5))
    for t in (1000, 2000, 3000):
        judge.see(side_by_side(t, speed=0), PAIR)
    judge.see(side_by_side(3600), [])
    assert judge.opinion("ana", "bo")
    judge.see(side_by_side(7200), [])
    assert judge.opinion("ana", "bo") is None


def test_only_the_latest_pairs_are_kept(monkeypatch):
    monkeypatch.setattr(judge_module, "MAX_PAIRS", 2)
    judge = RelationJudge(MODEL)
    for t in range(10):
        ids = ("ana", f"p{t // 2}")
        judge.see(side_by_side(t, ids=ids), [ids])
    assert judge.pairs == [("ana", "p3"), ("ana", "p4")]


@given(st.lists(st.tuples(st.floats(0, 5), st.floats(0, 3), st.floats(0, 3) | st.just(np.nan)), max_size=8))
def test_any_walk_gives_a_sound_opinion(steps):
    judge = watched([0, 1])
    for t, (distance, speed, height) in enumerate(steps, 2):
        judge.see(side_by_side(t, distance, speed, (1.7, height)), PAIR)
    assert min(judge.opinion("ana", "bo").expectations) > 0.01


def test_the_judge_imports_nothing_heavy():
    code = "import sys, ospace.perception.relations.judge as j; j.RelationJudge(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True, check=True)
    assert not {"scipy", "sklearn", "pandas", "duckdb"} & set(loaded.stdout.split())
