"""One real `ospace run` process for each person, on this machine's loopback only."""

import asyncio
import json
import logging
import os
import re
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import msgspec
from msgspec.structs import replace

from ..agent.agent import Observer
from ..agent.insight import Insight
from ..agent.names import Names
from ..agent.network import broker_address, mqtt_of
from ..identity.certificate import Role
from ..identity.site import Site
from ..perception.groups.classifier import make_classifier
from ..records.errors import InputError, OspaceError
from ..records.feed import Observation
from ..records.groups import Groups
from ..records.layout import Layout
from ..records.table import Source
from ..records.tracks import Tracks
from ..records.views import View
from ..transport.interfaces import LOOPBACK
from .broker import free_port, local_broker
from .experiment import SIMULATED_ONLY, Cast, Experiment
from .run import Run

log = logging.getLogger(__name__)

SPAWN_AHEAD = 3.0
"""Real seconds before a person's first row at which their process starts, to be ready in time."""
MAX_PROCESSES = 400
PATIENCE = 10.0
MAX_LATE = 1.0
"""A frame that is fed this late, by the recording's clock, shows that the machine is overloaded."""
TRANSPORTS = ("multicast", "mqtt")


class Process:
    """An agent that is fed through standard input, and so exits with the testbed, however that ends."""

    def __init__(self, identity: Path, settings: Mapping[str, Any]) -> None:
        options = [word for name, value in settings.items() for word in ("--set", f"{name}={value}")]
        command = [
            sys.executable,
            "-P",
            "-m",
            "ospace.console",
            "run",
            str(identity),
            "--source",
            "-",
            "--unit",
            "m",
        ]
        self.child = subprocess.Popen(
            [*command, "--testbed", *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the testbed, which then stops its agents in order
        )
        assert self.child.stdin
        self._input = self.child.stdin
        os.set_blocking(self._input.fileno(), False)
        self._unsent, self._watching = b"", False
        self.ready = False
        self.views: list[View] = []
        self.cost: dict[str, float] = {}
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def feed(self, observations: Sequence[Observation]) -> None:
        if self._unsent or self._input.closed:
            return  # an agent that has hung misses the frame
        # The first line that a process reads, even an empty one, is its cue to start.
        self._unsent = b"\n".join(map(_line, observations)) + b"\n"
        self._write()

    def stop(self) -> None:
        self._watch_pipe(False)
        self._input.close()

    def reap(self, by: float) -> None:
        try:
            self.child.wait(max(0.1, by - time.monotonic()))
        except subprocess.TimeoutExpired:
            self.child.kill()
            self.child.wait()
        self._reader.join()

    def _write(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._input.fileno(), self._unsent) :]
        except BlockingIOError:
            pass
        except OSError:  # it was killed
            self._unsent = b""
        self._watch_pipe(bool(self._unsent))

    def _watch_pipe(self, wanted: bool) -> None:
        """A provider's frame of a crowd can be larger than a pipe."""
        if wanted != self._watching:
            loop, self._watching = asyncio.get_running_loop(), wanted
            if wanted:
                loop.add_writer(self._input, self._write)
            else:
                loop.remove_writer(self._input)

    def _read(self) -> None:
        assert self.child.stdout
        with self.child.stdout as output:
            self.ready = bool(output.readline())
            for line in output:
                if line.startswith(b'{"cost"'):
                    self.cost = json.loads(line)["cost"]
                elif line.endswith(b"\n"):
                    self.views.append(msgspec.json.decode(line, type=View))
        self.child.wait()


def _line(observation: Observation) -> bytes:
    fields = msgspec.structs.asdict(observation)
    given = {name: value for name, value in fields.items() if value is not None and name != "withdrawn"}
    return msgspec.json.encode(given | ({"x": None} if observation.withdrawn else {}))


class Testbed:
    """Inside `async with`, `observer` watches and `play` runs the recording. Then `result` holds the run."""

    __test__ = False

    def __init__(
        self, cast: Cast, speed: float = 1.0, transport: str | None = None, broker: str | None = None
    ) -> None:
        """`transport` is multicast or mqtt. For mqtt a Mosquitto is started, unless `broker` names one."""
        _check_network(transport, broker)
        if not 0 < speed <= 1_000:
            raise InputError(f"--speed cannot be {speed}. Give a factor above 0, and at most 1000.")
        for name in SIMULATED_ONLY:
            if getattr(cast.experiment, name) != getattr(Experiment(), name):
                raise InputError(f"{name} exists in the simulator only. Use simulate.")
        if (most := cast.most_at_once(SPAWN_AHEAD * speed) + len(cast.providers)) > MAX_PROCESSES:
            raise InputError(
                f"{most} processes would run at once at this speed, and the limit is {MAX_PROCESSES}. "
                "Use simulate."
            )
        if cast.settings.network.interface not in (None, LOOPBACK):
            raise InputError(f"A testbed stays on loopback. Leave out the interface, or give {LOOPBACK}.")
        # A wrong model file is refused once, here, and not by every process.
        make_classifier(cast.settings.groups)
        Insight(cast.settings, Names(cast.observer, b"", 1))
        self.cast, self._speed = cast, speed
        self.processes: dict[str, Process] = {}
        self._own_port = free_port() if transport == "mqtt" and not broker else None
        self._broker = broker or (self._own_port and f"mqtts://{LOOPBACK}:{self._own_port}") or None
        # The broker goes in the identities, where a password shows in no process list.
        self._site = Site.new({"broker": self._broker})
        self._stack = AsyncExitStack()
        self._watched: list[dict[str, Collection[str]]] = []
        self._origin = time.time()
        self._began: float | None = None
        self._late = 0.0
        self._settings = cast.experiment.agent_settings | {
            "speed": speed,
            "interface": LOOPBACK,
            "port": cast.experiment.settings.get("port") or free_port(socket.SOCK_DGRAM),
            "discover": False,
        }
        identity = self._site.certify(cast.observer, Role.OBSERVER, tls=bool(self._own_port))
        self.observer = Observer(identity, cast.settings.changed(self._settings | identity.settings))

    @property
    def t(self) -> float:
        """The recording's clock."""
        return (
            self.cast.start + (time.monotonic() - self._began) * self._speed
            if self._began
            else self.cast.start
        )

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            self._folder = Path(stack.enter_context(TemporaryDirectory(prefix="ospace-")))
            if self._own_port:
                await stack.enter_async_context(
                    local_broker(self._site, self._folder / "broker", self._own_port)
                )
            await stack.enter_async_context(self.observer)
            while (mqtt := mqtt_of(self.observer.transport)) and not mqtt.address:
                if mqtt.retry.problem:
                    raise OspaceError("A testbed needs its broker from the start.")
                await asyncio.sleep(0.05)
            stack.callback(self._stop_all)
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *failure: object) -> None:
        await self._stack.aclose()

    async def play(self) -> None:
        cast, ahead = self.cast, SPAWN_AHEAD * self._speed
        waiting = sorted(cast.carriers, key=cast.first.__getitem__, reverse=True)
        running: set[str] = set()
        for name in cast.providers:
            self._spawn(name, Role.PROVIDER)
        for frame, feeds in cast.feeds():
            while waiting and cast.first[waiting[-1]] <= frame.t + ahead:
                self._spawn(waiting.pop(), Role.PERSON)
            if self._began:
                await self._watch(frame.t)
            else:
                await self._all_ready()
                self._origin, self._began = time.time(), time.monotonic()
            for name in [name for name in running if cast.last.get(name, cast.end) < frame.t]:
                running.remove(name)
                self.processes[name].stop()
            running.update(feeds)
            for name, observations in feeds.items():
                self.processes[name].feed(observations)
        await self._watch(cast.end)

    def result(self) -> Run:
        costs = [process.cost for process in self.processes.values() if process.cost]
        agents = [self.processes[name].cost for name in self.cast.carriers if name in self.processes]
        busy = [cost for cost in agents if cost] or costs
        seconds = max((cost["seconds"] for cost in costs), default=1.0)
        cores = sum(cost["cpu"] for cost in costs) / seconds
        return Run.of(
            self.cast,
            (self._retimed(view) for process in self.processes.values() for view in process.views),
            self._watched,
            packets=int(sum(cost.get("packets", 0) for cost in costs)),
            size=int(sum(cost.get("bytes", 0) for cost in costs)),
            agent_seconds=self._speed * sum(cost["seconds"] for cost in costs),
            extra={
                "speed": self._speed,
                "transport": "mqtt" if self._broker else "multicast",
                "peak_rss_mib": round(max((cost["rss_mib"] or 0 for cost in busy), default=0), 1),
                "cpu_share": round(max((cost["cpu"] / cost["seconds"] for cost in busy), default=0), 4),
                "cpu_cores": round(cores, 3),
                "late_s": round(self._late, 3),
            },
        )

    def _spawn(self, name: str, role: Role) -> None:
        experiment = self.cast.experiment
        path = self._folder / f"{len(self.processes)}.identity"
        self._site.certify(name, role, serial=len(self.processes), tls=bool(self._own_port)).save(path)
        self.processes[name] = Process(
            path, self._settings | {"loss": experiment.loss, "burst": experiment.burst}
        )

    async def _all_ready(self) -> None:
        while late := [name for name, process in self.processes.items() if not process.ready]:
            if failed := [name for name in late if self.processes[name].child.poll() is not None]:
                raise OspaceError(f"The agent of {failed[0]!r} did not start. Its own message is above.")
            await asyncio.sleep(0.05)

    async def _watch(self, t: float) -> None:
        await asyncio.sleep((t - self.t) / self._speed)
        if self._late <= MAX_LATE < self.t - t:
            log.warning("This machine is not keeping up, so scores will suffer. Lower --speed, or simulate.")
        self._late = max(self._late, self.t - t)
        situations = self.observer.node.situations(self.observer.now())
        self._watched.append({each.id: each.members for each in situations})

    def _retimed(self, view: View) -> View:
        def recorded(unix: float, earliest: float = self.cast.start) -> float:
            return round(max(earliest, self.cast.start + (unix - self._origin) * self._speed), 3)

        arrived = self.cast.first[view.id]  # its process was started earlier
        since = recorded(view.since or view.t, arrived if len(view.members) == 1 else self.cast.start)

        gestures = tuple(replace(each, t=recorded(each.t)) for each in view.gestures)
        return replace(view, t=recorded(view.t, arrived), since=since, gestures=gestures)

    def _stop_all(self) -> None:
        for process in self.processes.values():
            process.stop()
        by = time.monotonic() + PATIENCE + len(self.processes) / 10
        for process in self.processes.values():
            process.reap(by)


def _check_network(transport: str | None, broker: str | None) -> None:
    if transport not in (None, *TRANSPORTS) or (broker and transport == "multicast"):
        raise InputError("--transport is multicast or mqtt, and --broker goes with mqtt.")
    if broker and not re.fullmatch(r"localhost|127(\.\d+){3}", (address := broker_address(broker)).host):
        raise InputError(f"A testbed stays on loopback, and {address} is not. Give a broker at {LOOPBACK}.")


async def run_testbed(
    tracks: "Source | Tracks",
    labels: "Source | Groups | None" = None,
    *,
    layout: Layout | None = None,
    speed: float = 1.0,
    transport: str | None = None,
    broker: str | None = None,
    **options: Any,
) -> Run:
    """Run a process for each person. Options are those fields of `Experiment` that need no simulator."""
    testbed = Testbed(Cast.of(tracks, labels, layout, Experiment.of(**options)), speed, transport, broker)
    async with testbed:
        await testbed.play()
    return testbed.result()
