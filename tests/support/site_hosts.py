"""Real hosts for tests: network namespaces on a switch of their own, and real commands running in them."""

import ctypes
import json
import math
import os
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

OSPACE = [sys.executable, "-P", "-m", "ospace.console"]
GROUP = ("239.255.79.83", 47_983)
_CLONE_NEWNET = 0x40000000


def until(condition, within, what=""):
    """Wait for a condition, and give the time that it took."""
    began = time.monotonic()
    while not condition():
        assert time.monotonic() - began < within, (
            f"not within {within} s: {what() if callable(what) else what}"
        )
        time.sleep(0.05)
    return time.monotonic() - began


def pose(place):
    """One of four places around an o-space at (123.45, 67.89), facing it."""
    angle = place * math.pi / 2
    x, y = 123.45 + 0.6 * math.cos(angle), 67.89 + 0.6 * math.sin(angle)
    return {"x": x, "y": y, "heading": math.remainder(angle + math.pi, math.tau)}


class Running:
    """A command in the background. `feed` is written to it every second."""

    def __init__(self, command, feed=(), **options):
        pipe = subprocess.PIPE
        self.child = subprocess.Popen(
            list(map(str, command)), stdin=pipe, stdout=pipe, stderr=pipe, **options
        )
        self.lines, self.log, self.feed = [], [], feed
        self._stopped = threading.Event()
        jobs = (
            (self._write,),
            (self._read, self.child.stdout, self.lines),
            (self._read, self.child.stderr, self.log),
        )
        self._threads = [threading.Thread(target=job[0], args=job[1:], daemon=True) for job in jobs]
        for thread in self._threads:
            thread.start()

    @property
    def members(self):
        return json.loads(self.lines[-1])["members"] if self.lines else None

    @property
    def rss_kib(self):
        return int(Path(f"/proc/{self.child.pid}/status").read_text().split("VmRSS:")[1].split()[0])

    def said(self, text):
        return any(text in line for line in self.log)

    def stop(self):
        self.child.terminate()
        try:
            self.child.wait(15)
        except subprocess.TimeoutExpired:
            self.log.append(f"Traceback: {self.child.args} did not stop on SIGTERM")
        self.child.kill()
        self._stopped.set()
        for thread in self._threads:
            thread.join()
        return self.child.wait()

    def _write(self):
        with suppress(OSError), self.child.stdin as stream:
            while True:
                stream.write(b"".join(json.dumps(line).encode() + b"\n" for line in self.feed))
                stream.flush()
                if self._stopped.wait(1):
                    return

    def _read(self, stream, lines):
        with stream:
            for line in stream:
                lines.append(line.decode())


def together(agents, within=10):
    """Wait until these agents, by name, all show exactly each other."""
    return until(
        lambda: all(agent.members == sorted(agents) for agent in agents.values()),
        within,
        lambda: {name: (agent.members, agent.log) for name, agent in agents.items()},
    )


class Host:
    def __init__(self, lan, namespace):
        self._lan, self.namespace = lan, namespace
        self.prefix = [lan.ip, "netns", "exec", namespace]

    def ip(self, words):
        subprocess.run([self._lan.ip, "-n", self.namespace, *words.split()], check=True)

    def filter(self, *rules):
        """Replace the rules for arriving packets."""
        chain = (
            "chain in { type filter hook input priority 0; " + "".join(f"{rule}; " for rule in rules) + "}"
        )
        script = f"flush ruleset\ntable ip faults {{\n{chain}\n}}\n"
        subprocess.run([*self.prefix, self._lan.nft, "-f", "-"], input=script, text=True, check=True)

    def start(self, command, feed=(), **options):
        self._lan.running.append(Running([*self.prefix, *command], feed, **options))
        return self._lan.running[-1]

    def agent(self, identity, place, *options, **more):
        return self.start([*OSPACE, "run", identity, "--source", "-", *options], [pose(place)], **more)

    def ospace(self, *arguments, status=0):
        done = subprocess.run([*self.prefix, *OSPACE, *map(str, arguments)], capture_output=True, text=True)
        assert done.returncode == status and "Traceback" not in done.stderr, done.stdout + done.stderr
        return done

    def socket(self, *kind):
        def make():  # in a thread of its own, since the change of namespace is the thread's
            with Path("/run/netns", self.namespace).open() as handle:
                assert ctypes.CDLL(None).setns(handle.fileno(), _CLONE_NEWNET) == 0
            return socket.socket(*kind)

        with ThreadPoolExecutor(1) as pool:
            return pool.submit(make).result()

    @contextmanager
    def capture(self):
        """Gives a list that holds, after the block, every frame that passed this host's interfaces."""
        frames = []
        with self.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(3)) as tap:
            tap.setsockopt(socket.SOL_SOCKET, 33, 32 << 20)  # SO_RCVBUFFORCE
            yield frames
            with suppress(BlockingIOError):
                while True:
                    frames.append(tap.recv(65_536, socket.MSG_DONTWAIT))


def datagrams(frames):
    """The payloads of the frames that went to the site's multicast group."""
    return [frame[42:] for frame in frames if frame[30:34] == socket.inet_aton(GROUP[0]) and frame[23] == 17]


class Lan:
    """Nothing here touches the machine's own network: even the switch has its namespace."""

    def __init__(self, ip, nft):
        self.ip, self.nft = ip, nft
        self.running, self._made, self._ports = [], [], 0
        self._name = f"ospace-{os.urandom(4).hex()}"

    def namespace(self):
        name = f"{self._name}-{len(self._made)}"
        if (
            done := subprocess.run([self.ip, "netns", "add", name], capture_output=True, text=True)
        ).returncode:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs network namespaces: {done.stderr}")
        self._made.append(name)
        host = Host(self, name)
        host.ip("link set lo up")
        return host

    def switch(self):
        switch = self.namespace()
        switch.ip("link add bridge0 up type bridge mcast_snooping 0")
        return switch

    def host(self, switch, address):
        host = self.namespace()
        self.plug(host, switch, address)
        return host

    def plug(self, host, switch, address, device="eth0"):
        self._ports += 1
        switch.ip(f"link add port{self._ports} type veth peer name {device} netns {host.namespace}")
        switch.ip(f"link set port{self._ports} master bridge0 up")
        host.ip(f"address add {address}/24 dev {device}")
        host.ip(f"link set {device} up")

    def close(self):
        try:
            with ThreadPoolExecutor(16) as pool:
                list(pool.map(Running.stop, self.running))
        finally:
            for name in self._made:
                subprocess.run([self.ip, "netns", "delete", name], check=False)
        assert not [each.log for each in self.running if each.said("Traceback")]


@pytest.fixture
def lan(program):
    made = Lan(program("ip"), program("nft"))
    yield made
    made.close()


@pytest.fixture
def background():
    """Start commands on this machine's loopback, and stop them after the test."""
    started = []

    def start(command, feed=(), **options):
        started.append(Running(command, feed, **options))
        return started[-1]

    yield start
    for each in reversed(started):
        each.stop()
    assert not [each.log for each in started if each.said("Traceback")]
