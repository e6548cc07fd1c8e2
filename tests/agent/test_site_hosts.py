"""Real agents with default settings on separate hosts."""

import json
import os
import random
import socket
import time
from pathlib import Path

import msgspec
import pytest
from site_hosts import GROUP, OSPACE, datagrams, lan, together, until  # noqa: F401

from ospace.agent.broker import make_broker
from ospace.identity.credentials import Identity
from ospace.identity.envelope import Dropped, Envelopes
from ospace.identity.site import enroll, init_site

NAMES = ["anastasia", "bonifacio", "cassandra", "demetrius"]
YEAR = 365 * 86_400
NO_MULTICAST = f"udp dport {GROUP[1]} drop"


@pytest.fixture
def site(tmp_path):
    init_site(tmp_path / "site")
    enroll(tmp_path / "site", NAMES)
    return tmp_path / "site"


@pytest.fixture
def hosts(lan):  # noqa: F811
    switch = lan.switch()
    return [lan.host(switch, f"192.0.2.{number}") for number in (1, 2, 3, 4)]


class Clock:
    """A wall clock for one process, which the test can set."""

    def __init__(self, file):
        library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
        if not library:
            (pytest.fail if os.environ.get("CI") else pytest.skip)("needs libfaketime")
        self._file = file
        self.shift(0)
        self.environment = os.environ | {
            "LD_PRELOAD": str(library),
            "FAKETIME_TIMESTAMP_FILE": str(file),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
        }

    def shift(self, seconds):
        self._file.with_suffix(".new").write_text(f"{seconds:+d}\n")
        self._file.with_suffix(".new").replace(self._file)


def start(site, hosts, count=3):
    return {name: hosts[i].agent(site / f"{name}.identity", i) for i, name in enumerate(NAMES[:count])}


def offset(agent):
    return json.loads(agent.lines[-1])["t"] - time.time()


def secrets_in(frames):
    """Names, handles and the x of each pose, as the messages spell them."""
    everything = b"".join(frames)
    spelled = [name.encode() for name in NAMES] + [b"123.45", msgspec.msgpack.encode((12_405, 6_789))[1:]]
    return [each for each in spelled if each in everything]


def test_a_group_on_multicast_outlives_a_late_network_a_new_address_a_partition_and_clock_jumps(
    lan,  # noqa: F811
    site,
    tmp_path,
):
    switch, clock = lan.switch(), Clock(tmp_path / "clock")
    a, b, c = lan.host(switch, "192.0.2.1"), lan.namespace(), lan.namespace()
    # As with Docker or a VPN: the first interface has the default route, and is the wrong one.
    lan.plug(b, lan.switch(), "198.51.100.2", "docker0")
    b.ip("route add default dev docker0")
    lan.plug(b, switch, "192.0.2.2")
    ana, bo = start(site, [a, b], 2).values()
    cy = c.agent(site / "cassandra.identity", 2, env=clock.environment)
    pair, everyone = dict(zip(NAMES, (ana, bo), strict=False)), dict(zip(NAMES, (ana, bo, cy), strict=False))
    together(pair, 30)
    together({"cassandra": cy}, 30)

    with a.capture() as frames:
        lan.plug(c, switch, "192.0.2.3")
        together(everyone)
    assert len(datagrams(frames)) > 5
    assert not secrets_in(frames)
    key = Identity.load(site / "anastasia.identity").site_key
    opened = [Envelopes(1, key).open(each).body for each in datagrams(frames) if len(each) > 9]
    assert len(secrets_in(opened)) >= 3, "with the key, the same search finds them"

    c.ip("address flush dev eth0")
    clock.shift(YEAR)
    together(pair)
    together({"cassandra": cy})
    c.ip("address add 192.0.2.33/24 dev eth0")
    together(everyone)
    assert offset(cy) == pytest.approx(YEAR, abs=60)

    a.filter("ip saddr != 192.0.2.1 drop")
    for host in (b, c):
        host.filter("ip saddr 192.0.2.1 drop")
    together({"bonifacio": bo, "cassandra": cy}, 25)
    together({"anastasia": ana}, 25)
    clock.shift(-YEAR)
    for host in (a, b, c):
        host.filter("numgen inc mod 5 == 0 drop")  # healed, but for a fifth of the packets
    together(everyone)
    assert offset(cy) == pytest.approx(-YEAR, abs=60)


def test_agents_find_their_broker_past_a_stranger_and_stay_one_site_whatever_happens_to_it(
    site, hosts, tmp_path
):
    a, b, c, server = hosts
    for host in (a, b):
        host.filter(NO_MULTICAST)
    clock = Clock(tmp_path / "clock")
    clock.shift(-YEAR)
    pair = start(site, hosts, 1) | {
        "bonifacio": b.agent(site / "bonifacio.identity", 1, env=clock.environment)
    }

    # Another site's broker, announced under this site's name.
    init_site(tmp_path / "other")
    stranger, home = make_broker(tmp_path / "other", 8_884), make_broker(site)
    (stranger / "acl").write_bytes((home / "acl").read_bytes())
    c.start([*OSPACE, "site", "serve", stranger])
    until(lambda: all(agent.said("and is not") for agent in pair.values()), 30)
    assert all(len(agent.members) == 1 for agent in pair.values())

    with server.capture() as frames:
        broker = server.start([*OSPACE, "site", "serve", home])
        until(lambda: broker.said("Announcing"), 30)
        together(pair)
    assert sum(frame[23] == 6 for frame in frames) > 20
    assert not secrets_in(frames)
    assert "already runs at mqtts://192.0.2.4" in a.ospace("site", "serve", home, status=1).stderr

    broker.stop()
    until(lambda: all(len(agent.members) == 1 for agent in pair.values()), 25)
    b.ip("address flush dev eth0")
    b.ip("address add 192.0.2.22/24 dev eth0")
    broker = server.start([*OSPACE, "site", "serve", home])
    until(lambda: broker.said("Announcing"), 30)
    together(pair)

    # The address changes under an open connection, which then fails without a word.
    with server.capture() as frames:
        a.ip("address flush dev eth0")
        a.ip("address add 192.0.2.11/24 dev eth0")
        seen = len(pair["anastasia"].lines)
        pair["bonifacio"].feed = [{"x": 200.0, "y": 200.0}]
        until(lambda: len(pair["anastasia"].lines) > seen, 25)
        pair["bonifacio"].feed = [{"x": 123.45, "y": 68.49, "heading": -1.57}]
        together(pair)

    # One who cannot reach the broker is not left out.
    for host in (a, b):
        host.filter()
    c.filter("ip saddr 192.0.2.4 drop")
    together(pair | {"cassandra": c.agent(site / "cassandra.identity", 2)}, 15)


def readable(frames, identity):
    """How many of the datagrams this identity's key opens."""
    count = 0
    for datagram in datagrams(frames):
        try:
            count += bool(Envelopes(identity.epoch, identity.site_key).open(datagram))
        except Dropped:
            continue
    return count


def test_a_revoked_agent_is_out_within_five_seconds_and_one_that_was_off_catches_up(site, hosts, tmp_path):
    away = tmp_path / "devices"
    away.mkdir()
    for name in NAMES:
        (site / f"{name}.identity").rename(away / f"{name}.identity")
    stolen, agents = Identity.load(away / "cassandra.identity"), start(away, hosts)
    for name in NAMES[:2]:  # their own sensors go on seeing her
        agents[name].feed = [*agents[name].feed, {"id": "cassandra", "belief": 0.9}]
    together(agents, 30)

    revoking = hosts[3].start([*OSPACE, "site", "revoke", site, "cassandra"])
    until(lambda: b'"epoch": 2' in (site / "site.secret").read_bytes(), 30)
    revoked = agents.pop("cassandra")
    together(agents, 5)
    assert revoking.child.wait(20) == 0
    until(lambda: revoking.said("Heard with the new key: anastasia, bonifacio."), 5, revoking.log)
    assert revoked.child.wait(20) == 2
    until(lambda: revoked.said("was revoked"), 5)
    assert revoked.members == ["cassandra"]

    agents["bonifacio"].stop()
    with hosts[2].capture() as frames:
        agents["bonifacio"] = hosts[1].agent(away / "bonifacio.identity", 1)
        agents["bonifacio"].feed.append({"id": "cassandra", "belief": 0.9})
        together(agents, 30)
    assert readable(frames, stolen) == 0 < readable(frames, Identity.load(away / "bonifacio.identity"))
    assert not secrets_in(frames)

    agents["demetrius"] = hosts[3].agent(away / "demetrius.identity", 3)
    together(agents, 30)
    (again,) = enroll(site, ["cassandra"])
    together(agents | {"cassandra": hosts[2].agent(again, 2)}, 30)


def test_ten_thousand_junk_and_replayed_datagrams_a_second_change_nothing(site, hosts):
    with hosts[2].capture() as frames:
        agents = start(site, hosts, 2)
        together(agents, 30)
    chance, recorded = random.Random(1), datagrams(frames)
    junk = [b"\1\0" + bytes([i % 2]) + chance.randbytes(chance.randrange(400)) for i in range(2_000)]
    ana, sizes = agents["anastasia"], []
    views = len(ana.lines)
    with hosts[2].socket(socket.AF_INET, socket.SOCK_DGRAM) as flood:
        flood.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton("192.0.2.3"))
        began = time.monotonic()
        for burst in range(1_200):  # six seconds: more than two leases
            for i in range(50):
                flood.sendto(chance.choice(junk if i % 2 else recorded), GROUP)
            time.sleep(max(0, began + burst / 200 - time.monotonic()))
            if burst % 200 == 199:
                sizes.append(ana.rss_kib)
    assert len(ana.lines) == views
    assert sizes[-1] - sizes[1] < 300
    ana.stop()
    (line,) = ana.log
    counts = {
        cause: int(n) for n, cause in (each.split(" ", 1) for each in line[:-2].split(": ")[1].split(", "))
    }
    assert counts["replayed"] > 5_000 and counts["other site"] > 15_000
