from itertools import combinations

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from ospace.consensus.grouping import VETO, Lineage, partition
from ospace.consensus.rules import Rules


def grouped(scores, before=None, rules=None, **options):
    triples = [(*pair, score) for pair, score in scores.items()]
    return sorted(
        "".join(sorted(group)) for group in partition(triples, before or {}, rules or Rules(), **options)
    )


@pytest.mark.parametrize("seed", range(30))
def test_without_clipping_or_hysteresis_it_is_scipys_average_linkage(seed):
    people = "abcdefghij"
    scores = np.random.default_rng(seed).random(45) ** 1.5
    labels = fcluster(linkage(1 - scores, "average"), 0.5, "distance")
    clusters = (
        "".join(p for p, label in zip(people, labels, strict=True) if label == each) for each in set(labels)
    )
    pairs = dict(zip(combinations(people, 2), scores, strict=True))
    assert grouped(pairs, rules=Rules(max_margin=1, hysteresis=0)) == sorted(
        c for c in clusters if len(c) > 1
    )


def test_a_doubtful_pair_stays_as_it_is():
    assert grouped({"ab": 0.55}) == []
    assert grouped({"ab": 0.45}, before={"a": 1, "b": 1}) == ["ab"]


def test_one_sure_no_does_not_outweigh_several_yeses_but_a_veto_does():
    scores = dict.fromkeys(combinations("abcde", 2), 0.75)
    assert grouped(scores | {("d", "e"): 0.0}) == ["abcde"]
    assert grouped(scores | {("d", "e"): VETO}) == ["abcd"]


def test_a_pair_without_an_opinion_is_skipped_unless_it_is_said_to_be_apart():
    assert grouped({"ab": 0.9, "bc": 0.8}) == ["abc"]
    assert grouped({"ab": 0.9, "bc": 0.8}, unlisted=0.1) == ["ab"]


def test_a_suspect_cannot_take_one_of_a_pair_away():
    scores = {"ax": 0.99, "ab": 0.9, "bx": VETO}
    assert grouped(scores) == ["ax"]
    assert grouped(scores, suspects={"x"}) == ["ab"]


def test_no_group_has_more_than_64_members():
    groups = partition([(a, b, 0.9) for a, b in combinations(range(70), 2)], {}, Rules())
    assert sorted(map(len, groups)) == [6, 64]


def test_the_larger_part_keeps_the_number_through_a_merge_and_a_split():
    lineage = Lineage()
    first = {"".join(sorted(group)): number for number, group in lineage.follow(["ab", "cde"]).items()}
    assert list(lineage.follow(["abcde"])) == [first["cde"]]
    after = lineage.follow(["abc", "de"])
    assert after[first["cde"]] == set("abc")
    assert first["ab"] not in after
