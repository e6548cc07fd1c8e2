"""What one agent costs, beside its peers and the floor. The scenes are synthetic."""

import asyncio
import compileall
import json
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from bench import OSPACE, ROOT, table
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ospace.agent import Agent, Settings
from ospace.agent.person import PersonNode
from ospace.identity.site import Site
from ospace.records.feed import Observation
from ospace.testbed.processes import run_testbed
from ospace.testbed.scene import generate

LIBRARIES = (
    "import asyncio, click, msgspec, numpy; from cryptography.hazmat.primitives.asymmetric import ed25519"
)
PORT = 47_000
NETWORK = ["--interface", "127.0.0.1", "--set", f"port={PORT}"]


def signature_us():
    key, body = Ed25519PrivateKey.generate(), bytes(400)
    public, signature = key.public_key(), key.sign(body)
    start = time.process_time()
    for _ in range(5_000):
        public.verify(signature, body)
    return 1e6 * (time.process_time() - start) / 5_000


async def message_us(distance, rounds=25, batch=25):
    """CPU for each message of 17 neighbours, from the socket to the stored opinion."""
    site, settings = (
        Site.new(),
        Settings().changed({"interface": "127.0.0.1", "port": PORT, "from_poses": False}),
    )
    names = [f"p{n}" for n in range(18)]
    others = [PersonNode(site.certify(name), settings, Random(name), 0, None) for name in names[1:]]
    agent = Agent(site.certify(names[0]), settings)
    agent.observe(x=distance, y=0.0)

    def beat(now, hearers):
        for n, node in enumerate(others, 1):
            node.observe(Observation(x=0.1 * n, y=0.0, heading=1.0), now)
            for m, name in enumerate(names[1:], 1):
                if m != n:
                    node.observe(Observation(id=name, belief=0.9 * (m // 4 == n // 4), disbelief=0.1), now)
        sent = [each.datagram for node in others for each in node.tick(now)]
        for datagram in sent + [each.datagram for each in (agent.node.tick(now) if hearers else [])]:
            for node in others:
                node.receive(datagram, now)
        for datagram in sent * bool(hearers):
            agent.node.receive(datagram, now)
        return sent

    for second in range(1, 8):
        beat(second, hearers=True)
    batches = [
        [each for k in range(batch) for each in beat(8 + r * batch + k, hearers=False)] for r in range(rounds)
    ]
    spent = 0.0
    agent._started = time.monotonic() - 8  # its clock goes on from the handshakes
    async with agent:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as out:
            out.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton("127.0.0.1"))
            agent.dropped.clear()
            for datagrams in batches:
                agent.observe(x=distance, y=0.0)
                for datagram in datagrams:
                    out.sendto(datagram, (settings.network.group, PORT))
                start = time.process_time()
                await asyncio.sleep(0.2)
                spent += time.process_time() - start
    count, peers = sum(map(len, batches)), agent.node.protocol.evidence.peers
    if distance > settings.node.range:
        assert agent.dropped["out of range"] == count, agent.dropped
    else:
        assert not agent.dropped.total(), agent.dropped
        assert all(peers[node.me].message.sequence == node.protocol.sequence for node in others)
    return 1e6 * spent / count


def first_line_s(command):
    def once():
        start = time.perf_counter()
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            return time.perf_counter() - start

    return min(once() for _ in range(15))


def peer(name):
    python = ROOT / ".peers" / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", ROOT / ".peers"], check=True)
        subprocess.run(
            [python, "-m", "pip", "install", "-q", "spade", "greenlet", "mango-agents"], check=True
        )
    inside = ["unshare", "-rnpf", "--kill-child", "sh", "-c", 'ip link set lo up && timeout 150 "$@"', "-"]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [*inside, python, ROOT / "benchmarks/peers.py", name], cwd=folder, capture_output=True, text=True
        )
    figures = [line for line in done.stdout.splitlines() if line.startswith("{")]
    if not figures:
        print(f"{name} did not run: {done.stderr[-500:]}", file=sys.stderr)
    return json.loads(figures[0]) if figures else dict.fromkeys(["idle_mib", "us"], float("nan"))


def rows():
    mango, spade, check = peer("mango"), peer("spade"), signature_us()
    near, far = asyncio.run(message_us(0.0)), asyncio.run(message_us(50.0))
    yield "a neighbour's message (µs)", near, f"{near / check:.2f} of a bare Ed25519 check, {check:.0f} µs"
    yield "the same, unsigned, in mango-agents (µs)", mango["us"], ""
    yield "the same, unsigned, in SPADE (µs)", spade["us"], "its server not counted"
    yield "a message from out of range (µs)", far, f"{far / check:.2f} of that check"

    status = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    bare = int(subprocess.check_output([sys.executable, "-c", f"{LIBRARIES}; {status}"])) / 1024
    among = asyncio.run(run_testbed(generate(18, minutes=1, size=8, seed=901).tracks)).summary
    beside = (
        f"bare imports {bare:.1f}, idle mango {mango['idle_mib']:.1f}, idle SPADE {spade['idle_mib']:.1f}"
    )
    yield "memory in a group (MiB)", among["peak_rss_mib"], beside
    yield (
        "CPU among 17 neighbours, 5 poses a second (% of a core)",
        100 * among["cpu_share"],
        "the busiest agent",
    )
    for rate in (5, 1 / 3):
        alone = asyncio.run(run_testbed(generate(1, minutes=0.5, seed=902, rate=rate).tracks)).summary
        yield f"CPU alone, a pose each {1 / rate:.1f} s (% of a core)", 100 * alone["cpu_share"], ""

    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*OSPACE, "site", "init", folder], check=True, capture_output=True)
        subprocess.run([*OSPACE, "site", "enroll", folder, "ana"], check=True, capture_output=True)
        start = first_line_s([*OSPACE, "run", Path(folder, "ana.identity"), "--source", "-", *NETWORK])
    floor = first_line_s([sys.executable, "-c", f"{LIBRARIES}; print(flush=True)"])
    yield (
        "start of `run` to its first line (ms)",
        1000 * start,
        f"{start / floor:.2f} of the bare imports, {1000 * floor:.0f} ms",
    )
    yield "`ospace --help` (ms)", 1000 * first_line_s([*OSPACE, "--help"]), ""


if __name__ == "__main__":
    # As an installed package is. A checkout has no bytecode where PYTHONDONTWRITEBYTECODE is set.
    for folder in ROOT.glob("*/py.typed"):
        compileall.compile_dir(folder.parent, quiet=1)
    table(["what", "figure", "beside"], rows(), digits=2)
