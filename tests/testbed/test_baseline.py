from collections import Counter
from itertools import pairwise
from random import Random

import pytest
import room as rooms
from room import NO, YES, Room, TrustingNotary
from scripted import scripted

from ospace.consensus.messages import Kind, decode, encode
from ospace.consensus.opinion import averaging
from ospace.consensus.rules import Rules
from ospace.testbed.baseline import PaperProtocol, designated
from ospace.testbed.liars import LIES
from ospace.testbed.simulator import simulate

TUNING = PaperProtocol.tuning
ACTS = "a b c d e f", "abc de f", "abcdef", "ab cd ef", "a bcd ef"


@pytest.fixture
def sent(monkeypatch):
    """Rooms run the paper's protocol, and this lists (time, author, message) for all that is said in them."""
    log = []

    class Overheard(PaperProtocol):
        def advance(self, now):
            if message := super().advance(now):
                log.append((now, chr(self.me), message))
            return message

    monkeypatch.setattr(rooms, "Protocol", Overheard)
    return log


def formed(*groups):
    room = Room("".join(groups))
    room.stand(*groups)
    room.run(4)
    assert room.views() == " ".join(sorted(groups))
    return room


def head_of(room, name):
    (head,) = {chr(room.agents[each].head) for each in room.view(name)}
    return head


@pytest.mark.parametrize("pair", ["ab", "ac", "bc", "xy"])
def test_the_hash_settles_two_simultaneous_requests(sent, pair):
    room = formed(*pair)
    room.run(3)
    room.stand(pair)
    room.run(2)
    first, second = [(t, who) for t, who, message in sent if message.kind is Kind.REQUEST][:2]
    assert first[1] != second[1]
    assert room.views() == pair
    assert head_of(room, pair[0]) == chr(designated(*map(ord, pair)))


def test_the_hash_is_symmetric_and_favours_neither_the_lower_nor_the_higher_id():
    random = Random(1)
    pairs = [sorted((random.getrandbits(64), random.getrandbits(64))) for _ in range(400)]
    assert all(designated(a, b) == designated(b, a) for a, b in pairs)
    assert 150 < sum(designated(a, b) == a for a, b in pairs) < 250


def test_opinions_travel_only_at_the_fixed_period_as_groups_merge_dissolve_and_form(sent):
    room = formed("ab", "cd")
    for groups in ("abcd",), ("a", "b", "c", "d"), ("ad", "bc"):
        room.stand(*groups)
        room.run(3.1)
    for name in "abcd":
        times = [t for t, who, message in sent if who == name and message.opinions]
        assert len(times) > 10
        assert all(b - a == pytest.approx(TUNING.period, abs=rooms.STEP) for a, b in pairwise(times))
    assert {m.kind for _, _, m in sent if m.opinions} == {Kind.HEAD, Kind.MEMBER}
    assert all(m.head == ord(who) for _, who, m in sent if m.kind is Kind.REQUEST)


def test_a_member_forwards_a_request_to_its_head(sent):
    room = formed("c", "ab")
    head = head_of(room, "a")
    member = "ab".replace(head, "")
    room.start("d")
    asking = room.agents["d"]._message(Kind.REQUEST, [ord(member)], room.now)
    room.agents[member].receive(ord("d"), asking, room.now)
    sent.clear()
    room.run(0.2)
    ((who, answer),) = [(who, m) for _, who, m in sent if m.kind is Kind.RESPONSE]
    assert (who, answer.others, chr(answer.head)) == (member, (ord("d"),), head)
    assert sorted(map(chr, answer.roster.members)) == ["a", "b"]


def test_a_refusal_is_remembered_for_a_while(sent):
    room = formed("a", "b")
    room.deaf.add(("a", "b"))
    room.opine("a", {"b": YES})
    room.opine("b", {"a": NO})
    room.run(3)
    room.deaf.clear()
    room.run(6)
    answers = [t for t, _, m in sent if m.kind is Kind.RESPONSE]
    requests = [t for t, _, m in sent if m.kind is Kind.REQUEST and t > answers[-4]]
    assert room.views() == "a b"
    assert min(b - a for a, b in pairwise(requests)) >= TUNING.refusal


def test_a_lost_response_does_not_block_the_requester(sent):
    room = formed("a", "b")
    room.lose += [("a", "response"), ("b", "response")]
    room.stand("ab")
    room.run(2)
    assert len(room.lose) < 2
    assert room.views() == "ab"


def test_the_others_carry_on_when_the_head_walks_away_quits_or_crashes(sent):
    room = formed("abcde")
    situation, rest = room.agents["a"].shown.roster.situation, "abcde"

    def walk(head):
        room.stand(head, rest)

    for leave, wait in (walk, 3), (room.quit, 1), (room.crash, TUNING.timeout + 3):
        head = head_of(room, rest[0])
        rest = rest.replace(head, "")
        leave(head)
        room.run(wait)
        assert {room.view(name) for name in rest} == {rest}
        assert room.agents[rest[0]].shown.roster.situation == situation


def test_a_member_has_no_say_once_the_others_outvote_it(sent):
    room = formed("abcde")
    member = "abcde".replace(head_of(room, "a"), "")[0]
    room.opine(member, {other: encode(0, 0.6) for other in "abcde" if other != member})
    room.run(10)
    assert room.views() == "abcde"


def test_two_clusters_are_judged_by_averaging_fusion():
    codes = {2: encode(0.1, 0.3), 3: encode(0.4, 0.2), 4: encode(0.7, 0.1)}
    agent = PaperProtocol(1, Rules(), TrustingNotary(), {}, Random(0), 0.0)
    agent.opine(codes)
    assert agent._fused([1], list(codes), 0.0) == pytest.approx((28 + 18 / 2) / 55)
    assert averaging(map(decode, codes.values())).expectation == pytest.approx(37 / 55)


@pytest.mark.parametrize("seed", range(12))
def test_any_rearrangement_ends_in_the_true_groups_with_one_head_each(sent, seed):
    random, room = Random(seed), Room("abcdefgh")
    for _ in range(4):
        places = {name: random.randrange(3) for name in "abcdefgh"}
        groups = ["".join(n for n in places if places[n] == place) for place in Counter(places.values())]
        room.stand(*groups)
        for _ in range(4):
            room.deaf = {(a, b) for a in places for b in places if random.random() < 0.4}
            room.run(0.5)
        room.deaf = set()
        room.run(8)
        assert room.views() == " ".join(sorted(groups))
        assert all(head_of(room, group[0]) in group for group in groups)


def test_it_runs_in_the_simulator_where_an_observer_sees_its_groups():
    summary = simulate(*scripted(*ACTS), perception="labels", protocol="paper", loss=0.3, seed=100).summary
    assert summary["scores"]["pair_f1"] > 0.85
    assert summary["groups_scores"]["pair_f1"] > 0.8
    assert summary["messages_per_agent_s"] < 1.6


def test_a_head_lists_people_without_an_agent():
    run = simulate(*scripted("abcd"), perception="labels", protocol="paper", carriers=0.5, seed=100)
    assert list({view.id: view.members for view in run.views}.values()) == [tuple("abcd")] * 2


@pytest.mark.parametrize("lie", LIES)
def test_every_lie_changes_what_is_shown(lie):
    scene, options = scripted("abc d", each=8), {"perception": "labels", "protocol": "paper", "seed": 100}
    honest, lied = (simulate(*scene, liars=share, lie=lie, **options) for share in (0, 1))
    truth = {"a": ("a", "b", "c"), "b": ("a", "b", "c"), "c": ("a", "b", "c"), "d": ("d",)}
    assert {view.id: view.members for view in honest.views} == truth
    assert {view.id: view.members for view in lied.views} != truth
