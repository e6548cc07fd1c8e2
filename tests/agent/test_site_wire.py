"""What must change nothing, and be counted by its cause."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import msgpack
from msgspec.structs import replace
from site_nodes import Room

from ospace.consensus.messages import Report
from ospace.identity.certificate import Role
from ospace.identity.envelope import Envelopes
from ospace.records.errors import InputError
from ospace.records.feed import Feed, Observation
from ospace.records.layout import Layout


@pytest.fixture
def room():
    room = Room()
    room.ana_identity, room.bo_identity = room.identity("ana"), room.identity("bo")
    room.ana, room.bo = room.person(room.ana_identity, "bo"), room.person(room.bo_identity, "ana")
    room.run(3)
    assert room.ana.view.members == ("ana", "bo")
    room.ana.wire.dropped.clear()
    room.ana.changes.clear()
    return room


def unmoved(room):
    return not room.ana.changes and set(room.ana.protocol.evidence.peers) == {room.bo.me}


def test_an_agent_of_another_site_changes_nothing(room):
    room.person(Room(1).identity("cy"), "ana", "bo")
    room.run(3)
    assert unmoved(room)
    assert set(room.ana.wire.dropped) == {"other site"}


def test_a_stranger_who_has_the_site_key_but_no_certificate_changes_nothing(room):
    room.person(replace(Room(1).identity("cy"), site_key=room.site.site_key), "ana", "bo")
    room.run(3)
    assert unmoved(room)
    assert room.ana.wire.dropped["not certified"]


def test_no_byte_of_a_datagram_can_be_changed(room):
    (goodbye,) = (each.datagram for each in room.bo.leave(room.now))
    for at in range(len(goodbye)):
        room.ana.receive(goodbye[:at] + bytes([goodbye[at] ^ 4]) + goodbye[at + 1 :], room.now)
    # One byte of version, two of epoch, eight of boot id.
    causes = {"junk": 1, "other key epoch": 2, "other site": 8, "altered": len(goodbye) - 11}
    assert unmoved(room)
    assert room.ana.wire.dropped == causes
    room.ana.receive(goodbye, room.now)
    assert not room.ana.protocol.evidence.peers


def test_a_member_cannot_speak_in_the_name_of_another(room):
    (goodbye,) = (each.datagram for each in room.bo.leave(room.now))
    envelopes = Envelopes(1, room.site.site_key)
    opened, key = envelopes.open(goodbye), room.person(room.identity("cy")).wire._key
    room.ana.receive(envelopes.seal(key, opened.author, opened.boot, opened.counter, opened.body), room.now)
    assert unmoved(room)
    assert room.ana.wire.dropped == {"bad signature": 1}


@pytest.mark.parametrize(
    ("pause", "restart", "cause"),
    [(12, False, "replayed"), (70, False, "not proven fresh"), (0, True, "not proven fresh")],
)
def test_a_recording_played_again_changes_nothing(room, pause, restart, cause):
    recording, room.nodes, room.friends = list(room.recorded), [room.ana], {}
    room.run(pause)
    if restart:
        room.nodes.clear()
        room.ana = room.person(room.ana_identity)
    for datagram in recording * 3:
        room.broadcast(datagram)
        room.run(0.1)
        assert not room.ana.protocol.evidence.peers
    assert room.ana.view.members == ("ana",)
    assert room.ana.wire.dropped[cause] >= 3
    assert not room.ana.wire.clones


@pytest.mark.parametrize("role", [Role.PROVIDER, Role.OBSERVER])
def test_only_a_person_can_be_a_member(room, role):
    room.person(room.identity("cy", role), "ana", "bo")
    room.run(3)
    assert unmoved(room)
    assert room.ana.wire.dropped[f"{role} as a member"]


@pytest.mark.parametrize("visitor", [False, True])
def test_neither_an_observer_nor_a_visiting_provider_can_offer_opinions(room, visitor):
    desk = room.observer(
        replace(room.identity("desk", Role.PROVIDER if visitor else Role.OBSERVER), visitor=visitor)
    )
    room.run(2)
    report = Report(1, people=(room.ana.me, room.bo.me), poses=(None, None), links=bytes([0, 1, 0, 100]))
    room.broadcast(*desk.wire.seal(report, room.now, (), ()))
    assert not room.ana.protocol.evidence.reports
    assert room.ana.wire.dropped["observer as a provider"] == 1


def test_a_revoked_certificate_is_refused_even_with_the_new_key(room):
    cy = room.identity("cy")
    site = replace(room.site, enrolled=(cy.certificate,) * 4, revoked=(cy.certificate.serial,)).rekeyed()
    for node, identity in (room.ana, room.ana_identity), (room.bo, room.bo_identity):
        node.rekey(identity.told(site.signed_notice).given(site.site_key), room.now)
    room.person(cy, "ana").wire._envelopes = Envelopes(2, site.site_key)
    room.run(3)
    assert unmoved(room)
    assert room.ana.wire.dropped["revoked"]


def test_an_identity_that_runs_twice_is_reported_by_peers_and_by_both_copies(room, caplog):
    copy = room.person(room.bo_identity, "ana")
    room.run(10)
    assert room.ana.wire.clones == room.bo.wire.clones == copy.wire.clones == {"bo"}
    assert caplog.text.count("'bo' runs twice") == 3


def test_a_restart_is_no_clone_and_is_heard_at_once(room):
    room.nodes.remove(room.bo)
    again = room.person(room.bo_identity, "ana")
    room.run(1.5)
    assert again.view.members == ("ana", "bo")
    room.run(10)
    assert not room.ana.wire.clones


@pytest.mark.parametrize("outage", [3, 8, 19, 70])
@pytest.mark.parametrize("one_way", [False, True])
def test_a_pair_is_together_again_within_seconds_after_an_outage_of_any_length(room, outage, one_way):
    def cut(datagram):
        if one_way:
            room.ana.receive(datagram, room.now)

    room.broadcast = cut
    room.run(outage)
    del room.broadcast
    room.run(4)
    assert room.ana.view.members == room.bo.view.members == ("ana", "bo")


def test_a_visitor_with_a_running_agents_identity_sees_the_site_and_disturbs_nobody(room):
    visitors = [room.observer(replace(room.bo_identity, visitor=True)) for _ in range(2)]
    room.run(10)
    assert unmoved(room)
    assert not any(node.wire.clones for node in room.nodes)
    assert [each.members for each in visitors[1].situations(room.now)] == [("ana", "bo")]


def test_an_observers_handshake_goes_only_to_where_its_peer_stands(room):
    desk = room.observer(room.identity("desk", Role.OBSERVER))
    assert [each.places for each in desk.tick(room.now)] == [None]
    room.ana.observe(Observation(x=31.0, y=-7.0), room.now)
    for each in room.ana.tick(room.now + 1):
        desk.receive(each.datagram, room.now)
    assert [each.places for each in desk.tick(room.now + 1)] == [[(31.0, -7.0)]]


def mutated(chance, data):
    data = bytearray(data)
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(data) or 1)
        data[at : at + chance.choice([0, 1, 1, 1, 9])] = chance.randbytes(chance.choice([0, 1, 1, 1, 9]))
    return bytes(data)


def test_the_envelope_and_all_behind_it_survive_fuzzing_by_a_certified_member(room):
    desk = room.observer(room.identity("desk", Role.OBSERVER))
    room.run(2)
    envelopes, wire = Envelopes(1, room.site.site_key), room.bo.wire
    bodies = [each.body for each in map(envelopes.open, room.recorded) if each.author == room.bo.me]
    for round_ in range(1_500):
        room.broadcast(mutated(room.random, room.random.choice(room.recorded)))
        room.broadcast(wire._seal(envelopes, mutated(room.random, room.random.choice(bodies))))
        if round_ % 10 == 0:
            room.run(0.04)
            desk.picture(room.now)
    dropped = room.ana.wire.dropped
    assert 500 < dropped["malformed"] < 1_450, "some of the mutants must get through, and be acted on"
    room.broadcast(wire._seal(envelopes, b"\x91" * 1_200 + msgpack.encode(1)))


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=4),
    max_leaves=8,
)
LAYOUTS = st.sampled_from(
    [Layout(), Layout(columns={"id": "topic.2", "x": "y.0"}, unit="mm", angles="compass", fps=25)]
)


@given(
    st.dictionaries(
        st.sampled_from(["t", "id", "x", "y", "heading", "distance", "belief", "joints"]), VALUES
    ),
    LAYOUTS,
    st.randoms(),
)
def test_a_fuzzed_feed_line_is_an_observation_or_an_input_error(line, layout, chance):
    room = Room()
    ana, text = room.person(room.identity("ana")), json.dumps({"x": 1, "y": 2} | line).encode()
    for payload in (text, *(mutated(chance, text) for _ in range(5))):
        with suppress(InputError):
            for seen in Feed(layout).parse(payload, "dwm/node/1/uplink/location"):
                ana.observe(seen, room.now)
    room.run(0.2)
    assert ana.view.id in ana.view.members
