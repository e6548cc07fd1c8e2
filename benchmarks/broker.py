"""Traffic per agent, and the broker's load, as a site grows at equal density. Linux only.

Real nodes run on virtual time, routed by the real topics, on a synthetic floor: four people to each 10 m
cell, in pairs, with one observer, and each agent restarting once in 200 s. What they sent is then played in
real time through the site's own Mosquitto, over one mutual-TLS connection for each agent.
"""

import asyncio
import os
import resource
import socket
import ssl
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from random import Random
from statistics import mean
from tempfile import TemporaryDirectory

from bench import table

from ospace.agent.network import site_topics
from ospace.agent.observer import ObserverNode
from ospace.agent.person import PersonNode
from ospace.agent.settings import Settings
from ospace.identity.certificate import Role
from ospace.identity.site import Site
from ospace.records.feed import Observation
from ospace.testbed.broker import free_port, local_broker
from ospace.transport.connection import site_context

WARM_UP, SECONDS, STEP, LIFE = 5, 8, 0.01, 200


def record(site, cells):
    """Each device's place and subscriptions, what was sent after the warm-up, and what each should get."""
    random, settings, memo, places = Random(cells), Settings(), {}, []
    for cell in range(cells * cells * 2):
        x, y = (
            10 * (cell // 2 % cells) + random.uniform(1, 8),
            10 * (cell // 2 // cells) + random.uniform(1, 9),
        )
        places += [(x, y), (x + 1, y)]
    identities = [site.certify(str(n), serial=n) for n in range(len(places))]
    desk, topics = site.certify("desk", Role.OBSERVER), site_topics(identities[0], settings)
    filters = [topics.to_hear([place]) for place in places] + [topics.to_hear(None)]
    hearers = defaultdict(list)  # by a topic's last level
    for n, each in enumerate(filters[:-1]):
        for topic in each:
            hearers[topic.rpartition("/")[2]].append(n)
    nodes = {len(places): ObserverNode(desk, settings, random, 0.0, memo)}
    starts = [random.uniform(0, 1) for _ in places]
    sent, expected = [], Counter()
    for step in range(round((WARM_UP + SECONDS) / STEP)):
        now = step * STEP
        for n in [n for n, start in enumerate(starts) if start <= now]:
            starts[n] = now + random.expovariate(1 / LIFE)
            nodes[n] = node = PersonNode(
                identities[n], settings.changed({"observation_life": 60}), random, now, None, memo
            )
            node.observe(Observation(x=places[n][0], y=places[n][1]), now)
            node.observe(Observation(id=str(n ^ 1), belief=0.9), now)
        for n, node in [(n, node) for n, node in nodes.items() if node.deadline <= now]:
            for outgoing in node.tick(now):
                for topic in topics.to_send(outgoing.places):
                    audience = [*hearers[topic.rpartition("/")[2]], len(places)]
                    for other in filter(nodes.__contains__, audience):
                        nodes[other].receive(outgoing.datagram, now)
                    if now >= WARM_UP:
                        sent.append((now - WARM_UP, n, publish(topic, outgoing.datagram)))
                        expected.update(audience)
                memo.clear()
    return places, filters, sent, expected


def packet(kind, body):
    length, rest = b"", len(body)
    while rest > 127:
        length, rest = length + bytes([rest & 127 | 128]), rest >> 7
    return bytes([kind]) + length + bytes([rest]) + body


def text(word):
    return len(word).to_bytes(2) + word.encode()


def publish(topic, datagram):
    return packet(0x30, text(topic) + datagram)


def connect(context, port, number, filters):
    """A bare MQTT client, since a thousand full ones in one process would measure that process."""
    link = context.wrap_socket(socket.create_connection(("127.0.0.1", port)))
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    link.sendall(packet(0x10, text("MQTT") + b"\4\2\2\0" + text(f"agent{number}")))
    assert link.recv(4) == b"\x20\2\0\0"
    link.sendall(packet(0x82, b"\0\1" + b"".join(text(each) + b"\0" for each in filters)))
    link.recv(4_096)
    link.setblocking(False)
    return link


def play(links, sent, mark):
    """The messages and bytes that each connection got. Every message holds `mark` once."""
    began = time.monotonic()
    for when, sender, data in sent:
        time.sleep(max(0, began + when - time.monotonic()))
        links[sender].sendall(data)
    got, more = [bytearray() for _ in links], True
    while more:  # they waited in the sockets' buffers, so that reading took no processor from the broker
        time.sleep(0.5)
        before = sum(map(len, got))
        for link, data in zip(links, got, strict=True):
            with suppress(ssl.SSLWantReadError):
                while chunk := link.recv(65_536):
                    data += chunk
        more = sum(map(len, got)) > before
    for link in links:
        link.sendall(packet(0xE0, b""))
    return [(data.count(mark), len(data)) for data in got]


def cpu_seconds(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


async def measure(cells):
    site, port = Site.new(), free_port()
    places, filters, sent, expected = record(site, cells)
    identity = site.certify("all", tls=True)
    context = site_context(identity.tls_authority, identity.tls_chain)
    with TemporaryDirectory() as folder:
        async with local_broker(site, Path(folder), port) as broker:
            links = [connect(context, port, number, each) for number, each in enumerate(filters)]
            before = cpu_seconds(broker.pid)
            got = play(links, sent, f"ospace/{identity.site_id}/".encode())
            load = (cpu_seconds(broker.pid) - before) / SECONDS
            status = await asyncio.to_thread(Path(f"/proc/{broker.pid}/status").read_text)
    for link in links:
        link.close()
    inner = [n for n, place in enumerate(places) if all(10 <= each < 10 * cells - 10 for each in place)]
    return (
        len(places),
        mean(got[n][0] for n in inner) / SECONDS,
        mean(got[n][1] for n in inner) / SECONDS / 1000,
        mean(count for count, _ in got[:-1]) / SECONDS,
        len(sent) / SECONDS,
        f"{sum(count for count, _ in got) / expected.total():.1%}",
        f"{load:.0%}",
        int(status.split("VmHWM:")[1].split()[0]) // 1024,
    )


if __name__ == "__main__":
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 8_192), most))
    header = ["agents", "received/s, inner agents", "kB/s, inner", "received/s, all", "multicast would bring"]
    rows = (asyncio.run(measure(cells)) for cells in (5, 10, 16))
    table([*header, "delivered", "broker's share of a core", "broker's MiB"], rows, digits=1)
