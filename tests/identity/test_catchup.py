from collections import Counter
from random import Random

import pytest
from msgspec import msgpack
from msgspec.structs import replace

from ospace.identity.catchup import CatchUp, Word
from ospace.identity.certificate import Role, handle_of
from ospace.identity.envelope import Dropped, Envelopes
from ospace.identity.notice import MAX_ENROLLED, MAX_SETTINGS_BYTES
from ospace.identity.site import Site

LATENCY = 0.05


def site_of(count, settings=None):
    site = Site.new(settings)
    identities = [site.certify(f"person {serial}", serial=serial) for serial in range(count)]
    return replace(site, enrolled=tuple(each.certificate for each in identities)), identities


def informed(identity, site):
    return identity.told(site.signed_notice).given(site.site_key)


def run(machines, start, seconds):
    """All hear all, a step later. Gives what was sent, and what was dropped by cause."""
    sent, flying, dropped = [], [], Counter()
    for step in range(round(seconds / LATENCY)):
        now = start + step * LATENCY
        for machine in machines:
            for datagram in flying:
                try:
                    machine.receive(datagram, now)
                except Dropped as cause:
                    dropped[cause.args[0]] += 1
        flying = [
            datagram for machine in machines if machine.deadline <= now for datagram in machine.tick(now)
        ]
        sent += flying
    return sent, dropped


def machines_of(identities, now=0.0):
    return [CatchUp(identity, Random(identity.certificate.serial), now) for identity in identities]


def test_a_site_that_never_changed_its_key_says_nothing():
    assert run(machines_of(site_of(3)[1]), 0, 10)[0] == []


def test_a_device_that_missed_two_notices_gets_the_last_key_and_settings_from_a_peer():
    site, identities = site_of(4)
    site = replace(site, revoked=(2,)).rekeyed()
    site = replace(site, revoked=(2, 3), settings={"zone": "hall"}).rekeyed()
    _, late, *revoked = machines = machines_of([informed(identities[0], site), *identities[1:]])
    run(machines, 0, 2)
    assert (late.identity.epoch, late.identity.site_key) == (3, site.site_key)
    assert late.identity.settings == {"zone": "hall"}
    assert set(late.identity.barred) == {handle_of(f"person {n}", late.identity.authority) for n in (2, 3)}
    assert [(each.revoked, each.identity.site_key) for each in revoked] == [(True, None)] * 2


def test_a_revoked_device_that_asks_anyway_gets_no_key_and_reads_no_name_or_setting(monkeypatch):
    site, identities = site_of(3, {"broker": "mqtt://me:hunter2@host"})
    site = replace(site, revoked=(2,)).rekeyed()
    monkeypatch.setattr(CatchUp, "revoked", False)
    machines = machines_of([informed(identities[0], site), *identities[1:]])
    sent, dropped = run(machines, 0, 5)
    assert [each.identity.site_key for each in machines] == [site.site_key, site.site_key, None]
    assert dropped["revoked"]
    plain = b"".join(Envelopes(0, identities[2].channel_key).decrypt(each)[-1] for each in sent)
    assert site.signed_notice in plain
    handles = [handle_of(f"person {n}", identities[0].authority).to_bytes(8) for n in range(3)]
    assert not [secret for secret in (b"person", b"hunter2", site.site_key, *handles) if secret in plain]


def test_neither_another_authoritys_notice_nor_a_wrong_key_is_taken():
    site, (ana,) = site_of(1)
    (machine,) = machines_of([ana])
    forged = msgpack.encode(Word(2, Site.new().rekeyed().signed_notice))
    with pytest.raises(Dropped, match="forged notice"):
        machine.receive(Envelopes(0, ana.channel_key).encrypt(1, 1, forged), 0)
    assert machine.identity is ana
    assert ana.told(site.rekeyed().signed_notice).given(bytes(32)).site_key is None


def test_an_older_notice_does_not_undo_a_newer_one():
    site, (ana,) = site_of(1)
    older = site.rekeyed()
    ana = informed(ana, older.rekeyed())
    assert informed(ana, older) is ana


def test_the_channel_is_as_quiet_among_three_hundred_devices_as_among_ten():
    counts = []
    for size in (10, 300):
        site, identities = site_of(size)
        site = site.rekeyed()
        machines = machines_of([informed(each, site) for each in identities[1:]])
        for machine in machines:
            machine.tick(0)
        late = machines_of(identities[:1])
        counts.append(len(run(machines + late, 0, 20)[0]))
        assert late[0].identity.site_key == site.site_key
    assert counts[1] <= 2 * counts[0] <= 40


def test_at_every_limit_the_notice_the_grants_and_an_ask_each_fit_a_datagram():
    settings = {"zone": "z" * (MAX_SETTINGS_BYTES - 9)}
    assert len(msgpack.encode(settings)) == MAX_SETTINGS_BYTES
    site = Site.new(settings)
    shortest = site.certify("a", serial=4_001)
    longest = site.certify("😀" * 64, Role.PROVIDER, serial=MAX_ENROLLED - 1)
    enrolled = [replace(longest.certificate, name=str(n), serial=n) for n in range(MAX_ENROLLED)]
    site = replace(
        site, enrolled=tuple(enrolled), revoked=(*range(4_000), MAX_ENROLLED - 2), epoch=60_000
    ).rekeyed()
    sent = machines_of([informed(longest, site)])[0].proclaim(enrolled[4_500:4_540])
    assert len(sent) == 4 and max(map(len, sent)) <= 1_400
    askers = machines_of([each.told(site.signed_notice) for each in (longest, shortest)])
    assert len({len(asker.tick(0)[0]) for asker in askers}) == 1, "a name's length does not show"


def test_the_channel_survives_fuzzing_by_one_who_has_its_key():
    site, identities = site_of(3)
    site, chance = site.rekeyed(), Random(0)
    envelopes, both = Envelopes(0, identities[0].channel_key), [informed(identities[0], site), identities[1]]
    words = [envelopes.decrypt(each)[-1] for each in run(machines_of(both), 0, 3)[0]]
    causes = Counter()
    for _ in range(500):
        word = bytearray(chance.choice(words))
        word[chance.randrange(len(word))] ^= 1 << chance.randrange(8)
        for machine in machines_of([*both, both[1].told(site.signed_notice)]):
            try:
                machine.receive(envelopes.encrypt(1, 1, bytes(word)), 0)
            except Dropped as cause:
                causes[cause.args[0]] += 1
            assert machine.identity.site_key in (None, identities[0].site_key, site.site_key)
    assert causes["malformed"] and causes["forged notice"]
