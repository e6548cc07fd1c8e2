import pytest
from room import NO, YES, Room

from ospace.consensus.evidence import Evidence
from ospace.consensus.messages import MAX_AGE, Cue, Kind, Message, Report, Topic, decode, encode, pack_codes
from ospace.consensus.opinion import Opinion, averaging, discounted, floored
from ospace.consensus.rules import Rules
from ospace.consensus.smoothing import smoothed
from ospace.consensus.timing import Lease, Pace


def says(opinions, sequence=1):
    return Message(Kind.HEAD, sequence, 0, others=tuple(opinions), codes=pack_codes(opinions.values()))


def reports(code):
    return Report(1, people=(1, 2), poses=(None, None), links=bytes([0, 1, *divmod(code, 256)]))


def test_a_pair_scores_the_averaging_fusion_of_its_floored_and_discounted_opinions():
    codes = encode(0.95, 0), encode(0.6, 0.1), encode(0.5, 0.3)
    evidence = Evidence(Rules(), 8)
    evidence.trust = {2: 0.5}
    evidence.hear(1, says({2: codes[0]}), 0)
    evidence.hear(2, says({1: codes[1]}), 0)
    evidence.hear_report(9, reports(codes[2]), 0)
    a, b, provider = (floored(decode(code), 0.1) for code in codes)
    assert evidence.scorer(0)(1, 2) == pytest.approx(
        averaging([a, discounted(b, 0.5), provider], [1, 0.5, 10]).expectation
    )


@pytest.mark.parametrize(("own", "score"), [({2: encode(0, 0.8)}, 0.25), ({}, 0.95)])
def test_a_provider_cannot_overrule_a_denial_but_speaks_for_one_who_abstains(own, score):
    evidence = Evidence(Rules(), 8)
    evidence.hear(1, says(own), 0)
    evidence.hear_report(9, reports(YES), 0)
    assert evidence.scorer(0)(1, 2) == pytest.approx(score)


def test_a_late_message_does_not_replace_a_newer_one():
    evidence = Evidence(Rules(), 8)
    evidence.hear(1, says({2: YES}, sequence=5), 0)
    evidence.hear(1, says({2: NO}, sequence=4), 0.1)
    assert evidence.opinions_on(1, 2) == {1: YES}


def test_the_lease_follows_the_longest_lossy_silence_and_forgets_it():
    lease = Lease(Rules())
    lease.lost(4.0, now=10)
    assert lease.length == pytest.approx(10)
    lease.lost(15.0, now=11)
    assert lease.length == 20
    lease.update(600)
    assert lease.length == 2.6


def test_changes_go_out_in_a_burst_of_four_and_then_five_a_second():
    pace, times = Pace(Rules(), 0), [0.0]
    for _ in range(7):
        pace.changed(times[-1], lossy=False)
        times.append(pace.due)
        pace.sent(pace.due)
    assert times[1:] == pytest.approx([0, 0, 0, 0, 0.2, 0.4, 0.6])


def test_certain_evidence_acts_at_once_and_doubtful_evidence_adds_up():
    assert smoothed(Opinion(0, 1), 0.5, Opinion(1, 0), Rules()).expectation == 1
    held, beliefs = Opinion(0, 1), []
    for _ in range(5):
        held = smoothed(held, 0.5, Opinion(0.8, 0), Rules())
        beliefs.append(held.expectation)
    assert beliefs[0] < 0.2 and beliefs[-1] > 0.9


def test_nobody_stays_three_seconds_with_someone_whom_they_firmly_deny():
    room = Room("abcde")
    room.stand("abcde")
    room.run(2)
    room.opine("d", {"a": YES, "b": YES, "c": YES, "e": NO})
    room.run(3)
    for _ in range(80):
        assert "e" not in room.view("d")
        room.run(0.5)
    assert room.views() == "abce d"


def test_a_member_leaves_a_denied_person_even_when_the_head_cannot_hear_it():
    room = Room("abc")
    room.stand("abc")
    room.run(2)
    room.agents["b"].evidence.lease.lost(8, room.now)
    room.deaf = {("a", "b"), ("b", "a"), ("b", "c")}
    room.opine("b", {"a": YES, "c": NO})
    room.run(2.9)
    assert room.view("b") == "b"


def test_doubt_across_a_large_circle_is_no_veto():
    room = Room("abcde")
    room.stand("abcde")
    room.opine("d", {"a": YES, "b": YES, "c": YES, "e": encode(0, 0.85)})
    room.run(10)
    assert room.views() == "abcde"


def test_trust_falls_for_one_whom_the_others_contradict_and_returns():
    room = Room("abcx")
    room.stand("abc", "x")
    room.opine("x", dict.fromkeys("abc", YES))
    room.run(20)
    evidence = room.agents["a"].evidence
    assert evidence.trust == {ord("x"): 0.3}
    assert room.views() == "abc x"
    room.stand("abc", "x")
    room.run(80)
    assert evidence.trust == {}


@pytest.mark.parametrize(("trust", "view"), [({}, "ax"), ({"x": 0.0}, "a")])
def test_an_author_whom_the_operator_distrusts_cannot_claim_anyone(trust, view):
    room = Room("ax", trust=trust)
    room.opine("x", {"a": YES})
    room.run(2)
    assert room.view("a") == view


def test_a_crashed_agent_is_left_out_at_first_and_later_counts_as_a_person_without_one():
    room = Room("abc")
    room.stand("abc")
    room.run(2)
    room.crash("c")
    room.run(5)
    assert room.views() == "ab"
    room.run(35)
    assert room.views() == "abc"


def test_a_person_without_an_agent_whom_two_groups_claim_ends_in_one():
    room = Room("abcd")
    room.stand("ab", "cd")
    room.run(3)
    for name, friend in "ab", "ba", "cd", "dc":
        room.opine(name, {other: YES if other in (friend, "x") else NO for other in "abcdx" if other != name})
    room.run(5)
    assert room.views() == "abx cd"


def test_a_message_that_arrives_after_a_goodbye_revives_nobody():
    evidence = Evidence(Rules(), 8)
    evidence.hear(1, Message(Kind.GOODBYE, 9, 1), 0)
    evidence.hear(1, says({2: YES}, sequence=8), 0.1)
    assert not evidence.peers


def test_it_takes_two_strangers_to_lengthen_the_lease():
    lease = Lease(Rules())
    lease.lost(6, 0, stranger="far")
    lease.lost(7, 0, stranger="far")
    assert lease.length == 2.6
    lease.lost(4, 0, stranger="another")
    assert lease.length == pytest.approx(10)


def test_a_member_cannot_silence_its_head_with_an_age_at_the_limit():
    room = Room("ab")
    room.stand("ab")
    room.agents["b"].cues = (Cue(Topic.GESTURE, ord("b"), None, MAX_AGE, 4, {"hand_waving": 90}),)
    room.run(4)
    assert room.agents["b"].shown.roster.cues[0].age == MAX_AGE
