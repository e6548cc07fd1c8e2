"""Finds out why agents do not hear each other, or why a source gives nothing, without disturbing them."""

import asyncio
import os
import socket
from collections.abc import Iterator, Mapping
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from ..identity.certificate import Role
from ..identity.credentials import Identity
from ..identity.site import Site
from ..records.errors import InputError, OspaceError
from ..records.feed import Observation
from ..records.files import AnyPath
from ..records.layout import Layout
from ..records.limits import MAX_FRAME_PEOPLE
from ..records.picture import Person
from ..transport.interfaces import LOOPBACK, interfaces
from ..transport.multicast import Multicast
from ..transport.retry import Retry
from ..transport.settings import NetworkSettings
from .network import mqtt_of
from .observer import ObserverNode
from .settings import Settings
from .shell import Shell
from .sources import Complaints, read_source

MAX_LISTED = 100
LOOKS = 10
Visitor = Shell[ObserverNode]


class Finding(Struct, frozen=True):
    check: str
    verdict: Literal["ok", "note", "failed"]
    text: str
    remedy: str = ""


async def diagnose(
    path: AnyPath | None = None,
    source: str | None = None,
    layout: Layout | None = None,
    *,
    tag: str | None = None,
    wait: float = 5.0,
    **changes: Any,
) -> list[Finding]:
    """Listen for `wait` seconds, as an identity if one is given. Other keywords are settings."""
    # Without an identity, that of a site with nobody in it still tries the network.
    identity = Identity.load(path) if path else Site.new().certify("doctor")
    settings, guest = Settings().changed(identity.settings).changed(changes), replace(identity, visitor=True)
    visitor = Shell(guest, settings, lambda random, now: ObserverNode(guest, settings, random, now), None)
    network, certificate = settings.network, identity.certificate
    person = tag or (certificate.name if path and certificate.role is Role.PERSON else None)
    async with AsyncExitStack() as stack:
        multicast = [] if network.broker else [await _check_multicast(network)]
        if (path or network.broker) and all(each.verdict == "ok" for each in multicast):
            await stack.enter_async_context(visitor)
        listening = asyncio.create_task(_listen(visitor, wait))
        sensed: list[Finding] = []
        if source is not None:
            sensed = await _check_source(source, layout or Layout(), settings, person, wait)
        await listening
        return [
            *([_check_identity(visitor.catch_up.identity)] if path else []),
            _check_interface(network),
            *multicast,
            *(_check_broker(visitor) if visitor.running else ()),
            *(_check_peers(visitor) if path and visitor.running else ()),
            *sensed,
        ]


async def _listen(visitor: Visitor, wait: float) -> None:
    for _ in range(LOOKS if visitor.running else 0):
        visitor.node.picture(visitor.now())  # a look makes it ask for the names that it lacks
        await asyncio.sleep(wait / LOOKS)


def _check_identity(identity: Identity) -> Finding:
    certificate, path = identity.certificate, Path(identity.path or "")
    who = f"{certificate.name} ({certificate.role}) of site {identity.site_id}, key epoch {identity.epoch}"
    if identity.knows_revoked(certificate):
        problem = "it was revoked", "Enroll the name again, and use the new file."
    elif not identity.site_key:
        problem = "it lacks the site's new key", "Leave it running near another device of the site."
    elif os.name == "posix" and path.stat().st_mode & 0o077:
        problem = "other users can read its file", f"Run: chmod 600 {path}"
    elif not os.access(path.parent, os.W_OK):
        problem = "it cannot store a revocation", f"Let this user write to {path.parent}."
    else:
        return Finding("identity", "ok", f"{who}.")
    return Finding("identity", "failed", f"{who}: {problem[0]}.", problem[1])


def _check_interface(network: NetworkSettings) -> Finding:
    found = interfaces(network.interface)
    listed = ", ".join(f"{each.name} {each.address}" for each in found or interfaces(None))
    if not found:
        return Finding(
            "interface", "failed", f"No interface has {network.interface}.", f"Choose from: {listed}."
        )
    if found[0].address == LOOPBACK and not network.interface:
        return Finding("interface", "failed", "Only loopback has an address.", "Connect to the network.")
    return Finding("interface", "ok", f"{listed}.")


async def _check_multicast(network: NetworkSettings) -> Finding:
    """Sends to itself, on a port that no agent listens to."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as spare:
        spare.bind((LOOPBACK, 0))
        probe = Multicast(replace(network, port=spare.getsockname()[1]))
    heard: list[bytes] = []
    task = asyncio.create_task(probe.run(heard.append))
    await asyncio.sleep(0)
    probe.send(b"probe", None)
    await asyncio.sleep(0.2)
    joined = ", ".join(probe.joined)
    task.cancel()
    await asyncio.wait([task])
    if heard:
        return Finding("multicast", "ok", f"Group {network.group} works on {joined}.")
    return Finding(
        "multicast",
        "failed",
        f"This machine does not hear what it sends to {network.group} itself.",
        "Bring the interface up, and let the firewall pass UDP to that group. Or use --broker.",
    )


def _check_broker(visitor: Visitor) -> Iterator[Finding]:
    if not (mqtt := mqtt_of(visitor.transport)):
        return
    if mqtt.address and mqtt.heard:
        yield Finding("broker", "ok", f"{mqtt.address} passes messages on.")
    elif mqtt.address:
        remedy = "Let its access rules allow ospace/#. They shut out a revoked identity."
        yield Finding("broker", "failed", f"{mqtt.address} connects, but passes nothing on.", remedy)
    elif mqtt.retry.problem or mqtt is visitor.transport:
        text, _, remedy = (mqtt.retry.problem or "It does not answer. Check the URL.").partition(". ")
        yield Finding("broker", "failed", f"{text}.", remedy)
    else:
        yield Finding("broker", "note", "None is announced, so the site uses multicast.")


def _check_peers(visitor: Visitor) -> Iterator[Finding]:
    node, dropped, network = visitor.node, visitor.dropped, visitor.node.settings.network
    picture = node.picture(visitor.now())
    if peers := sorted(each.id for each in picture.devices if each.id != node.name):
        yield Finding("peers", "ok", f"Heard {_listed(peers)}.")
    elif dropped["other site"] or dropped["other key epoch"]:
        remedy = "Enroll all devices from one site folder. If they are, start one that has the latest key."
        yield Finding("peers", "failed", "Agents are heard, but under another site's key.", remedy)
    elif (mqtt := mqtt_of(visitor.transport)) and (mqtt.address or network.broker):
        yield Finding("peers", "failed", "No other agent is heard.", "Start one, with the same broker.")
    else:
        remedy = (
            f"Start one. If one runs, let both firewalls pass UDP port {network.port}. Many Wi-Fi networks "
            "drop multicast: then use a broker (ospace site broker DIR)."
        )
        yield Finding("peers", "failed", "No other agent is heard.", remedy)
    if lossy := [f"{each.id} ({each.loss:.0%})" for each in picture.devices if each.loss > 0.3]:
        yield Finding("peers", "note", f"Much is lost from {_listed(lossy)}.", "A broker may do better.")
    if clones := sorted(node.wire.clones):
        remedy = "Stop one copy. If it was stolen: ospace site revoke DIR NAME"
        yield Finding("peers", "failed", f"Running twice: {_listed(clones)}.", remedy)
    if tracks := [_placed(each) for each in picture.people if not each.has_agent]:
        yield Finding("tracks", "note", f"Providers see {_listed(tracks)}.", "Claim yours with --tag ID.")


class _FirstComplaint(Complaints):
    text: str | None = None

    def add(self, where: str, error: InputError) -> None:
        self.text = self.text or f"{where}: {error}"


async def _check_source(
    source: str, layout: Layout, settings: Settings, person: str | None, wait: float
) -> list[Finding]:
    seen: dict[str | None, Observation] = {}
    complaint, retry = _FirstComplaint(), Retry()

    def note(observation: Observation) -> None:
        if not observation.withdrawn and (observation.id in seen or len(seen) < MAX_FRAME_PEOPLE):
            seen[observation.id] = observation

    try:
        async with asyncio.timeout(wait):
            await read_source(source, layout, settings, note, complaint, retry=retry)
    except TimeoutError:
        pass
    except OspaceError as error:
        complaint.text = str(error)
    if problem := complaint.text or retry.problem:
        return [Finding("source", "failed", problem), *_check_tracks(seen, person)]
    if not seen:
        remedy = (
            "Check the topic or the camera's view. A tag at rest may be silent: move it, or raise --wait."
        )
        return [Finding("source", "failed", f"Nothing came in {wait:g} s.", remedy)]
    return list(_check_tracks(seen, person))


def _check_tracks(seen: Mapping[str | None, Observation], person: str | None) -> Iterator[Finding]:
    tracks = sorted(_placed(Person(name or "own pose", False, each.x, each.y)) for name, each in seen.items())
    placed = {name for name, each in seen.items() if each.x is not None}
    if person and placed and placed.isdisjoint((None, person)):
        remedy = "Say which one is this person with --tag ID."
        yield Finding("source", "failed", f"It gives {_listed(tracks)}, but no {person}.", remedy)
    elif seen:
        yield Finding("source", "ok", f"It gives {_listed(tracks)}.")


def _placed(track: Person) -> str:
    return track.id if track.x is None else f"{track.id} at ({track.x:.1f}, {track.y:.1f})"


def _listed(items: list[str]) -> str:
    return ", ".join(items[:MAX_LISTED]) + f" and {len(items) - MAX_LISTED} more" * (len(items) > MAX_LISTED)
