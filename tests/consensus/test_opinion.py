import pytest
from hypothesis import given
from hypothesis import strategies as st
from uncertainty.utypes import sbool

from ospace.consensus.opinion import (
    Multinomial,
    Opinion,
    averaging,
    cumulative,
    discounted,
    floored,
    weighted,
)

THREE = [Opinion(0.1, 0.3), Opinion(0.4, 0.2), Opinion(0.7, 0.1)]
FUSIONS = [cumulative, averaging, weighted]


def masses(opinion):
    return [*opinion.beliefs, opinion.uncertainty]


def near(expected):
    return pytest.approx(expected, abs=1e-6)


def opinions(least_uncertainty=0):
    parts = st.tuples(st.integers(0, 20), st.integers(0, 20), st.integers(least_uncertainty, 20)).filter(any)
    return parts.map(lambda p: Opinion(p[0] / sum(p), p[1] / sum(p)))


@pytest.mark.parametrize(
    ("fuse", "parts"), [(cumulative, (28, 9, 6)), (averaging, (28, 9, 18)), (weighted, (104, 27, 54))]
)
def test_fusion_gives_the_published_values(fuse, parts):
    assert masses(fuse(THREE)) == near([part / sum(parts) for part in parts])


def test_discounting_gives_the_published_value():
    assert masses(discounted(Opinion(0.45, 0.35), Opinion(0.2, 0.4, 0.75))) == near([0.225, 0.175, 0.6])


@given(st.lists(opinions(1).filter(lambda o: o.uncertainty < 1), min_size=2, max_size=4))
def test_fusion_agrees_with_another_library(some):
    theirs = [sbool(o.belief, o.disbelief, o.uncertainty, 0.5) for o in some]
    others = sbool.aleatoryCumulativeFusion, sbool.averagingFusion, sbool.weightedFusion
    for ours, other in zip(FUSIONS, others, strict=True):
        fused = other(theirs)
        assert masses(ours(some)) == pytest.approx(
            [fused.belief, fused.disbelief, fused.uncertainty], abs=2e-3
        )


@pytest.mark.parametrize("fuse", FUSIONS)
@given(some=st.lists(opinions(), min_size=1, max_size=6), random=st.randoms())
def test_fusion_ignores_order(fuse, some, random):
    assert masses(fuse(random.sample(some, len(some)))) == near(masses(fuse(some)))


@given(opinions(1), opinions(1), opinions(1))
def test_cumulative_fusion_is_associative_and_never_adds_doubt(a, b, c):
    fused = cumulative([a, b, c])
    assert masses(cumulative([cumulative([a, b]), c])) == near(masses(fused))
    assert fused.uncertainty <= min(a.uncertainty, b.uncertainty, c.uncertainty) + 1e-9


@pytest.mark.parametrize("fuse", [averaging, weighted])
@given(opinion=opinions(), copies=st.integers(1, 5))
def test_repeating_an_opinion_adds_nothing_to_an_average(fuse, opinion, copies):
    assert masses(fuse([opinion] * copies)) == near(masses(opinion))


@pytest.mark.parametrize("fuse", [cumulative, weighted])
@given(opinion=opinions())
def test_knowing_nothing_changes_nothing(fuse, opinion):
    assert masses(fuse([opinion, Opinion()])) == near(masses(opinion))


@pytest.mark.parametrize("fuse", FUSIONS)
def test_certain_opinions_drown_the_rest_and_count_alike(fuse):
    assert masses(fuse([Opinion(1, 0), Opinion(0.5, 0.5), Opinion(0, 0.9)])) == near([0.75, 0.25, 0])


@given(opinions(), opinions())
def test_a_weight_counts_as_copies(a, b):
    assert masses(averaging([a, b], [3, 1])) == near(masses(averaging([a, a, a, b])))


@given(opinions(), st.floats(0, 1))
def test_the_floor_raises_uncertainty_and_keeps_the_odds(opinion, floor):
    raised = floored(opinion, floor)
    assert raised.uncertainty == near(max(floor, opinion.uncertainty))
    assert raised.belief * opinion.disbelief == near(raised.disbelief * opinion.belief)


def test_multinomial_evidence_adds_up():
    even = (1 / 3,) * 3
    fused = cumulative([Multinomial((0.5, 0, 0), even), Multinomial((0.25, 0.5, 0), even)])
    assert masses(fused) == near([0.4, 0.4, 0, 0.2])  # evidence (1, 0, 0) + (1, 2, 0), and a prior of 1
    assert sum(fused.expectations) == near(1)


@pytest.mark.parametrize("fields", [(0.7, 0.7), (-0.1, 0.2), (float("nan"), 0), (0.1, 0.1, 1.5)])
def test_impossible_masses_are_refused(fields):
    with pytest.raises(ValueError, match="must"):
        Opinion(*fields)
