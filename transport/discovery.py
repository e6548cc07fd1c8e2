"""Finds a site's broker by multicast DNS. Anyone can announce one, so an answer is only a hint."""

# pyright: reportUnknownMemberType=false

import asyncio
import os
import re
import socket
from collections.abc import Callable
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network
from random import shuffle

from .address import Address
from .interfaces import Interface, interfaces

MDNS = ("224.0.0.251", 5353)
ANSWERS_ARRIVE = 0.3
LONGEST_GAP = 8.0
MAX_HINTS = 16
RESCAN = 2.0
_ONE_QUESTION = b"\0\0\0\1\0\0\0\0\0\0"
_POINTERS = b"\0\0\x0c\0\1"
_SERVICE_PORT = re.compile(rb"\x00\x21[\x00\x80]\x01.{10}(..)", re.DOTALL)
"""An SRV record: its type and class, then time to live, length, priority and weight, then the port."""


def service_type(site_id: str) -> str:
    return f"_ospace-{site_id}._tcp.local."


async def look_up(site_id: str, interface: str | None) -> list[Address]:
    """Ask once, on each interface.

    This is a one-shot query (RFC 6762, 5.1). Unlike a browser it has no cache to go stale and no socket that
    the whole network's chatter wakes, and it spares each agent the 3 MiB that zeroconf takes.
    """
    kind, links, hints = service_type(site_id), interfaces(interface), dict[Address, None]()
    labels = b"".join(bytes([len(label)]) + label.encode() for label in kind.split(".")[:-1])
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sock, suppress(OSError):
        sock.setblocking(False)
        sock.bind((interface or "", 0))
        for link in links:
            with suppress(OSError):
                sock.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton(link.address))
                sock.sendto(os.urandom(2) + _ONE_QUESTION + labels + _POINTERS, MDNS)
        await asyncio.sleep(ANSWERS_ARRIVE)
        for _ in range(MAX_HINTS):
            answer, (host, _) = sock.recvfrom(9_000)
            # Only the one who answered, and only nearby: a stranger must not send agents knocking elsewhere.
            if any(IPv4Address(host) in IPv4Network((each.address, each.prefix), False) for each in links):
                ports = map(int.from_bytes, _SERVICE_PORT.findall(answer)[:MAX_HINTS])
                hints.update((Address(host, port, tls=True), None) for port in ports if port)
    return list(hints)


class Finder:
    """Gives the next address to try. Every other try is for the one that last worked."""

    def __init__(self, site_id: str, interface: str | None) -> None:
        self._site_id, self._interface = site_id, interface
        self._hints: list[Address] = []
        self._last: Address | None = None
        self.proven: Address | None = None

    async def __call__(self) -> Address:
        gap = 0.5
        while not self._hints:
            self._hints = await look_up(self._site_id, self._interface)
            shuffle(self._hints)
            if self.proven:
                break
            if not self._hints:
                await asyncio.sleep(gap)
                gap = min(2 * gap, LONGEST_GAP)
        again = self.proven if self._last != self.proven or not self._hints else None
        self._last = again or self._hints.pop()
        return self._last


async def announce(site_id: str, port: int, interface: str | None, ready: Callable[[], object]) -> None:
    """Answer for a broker on this machine until cancelled, whatever becomes of its addresses."""
    from zeroconf import ServiceInfo
    from zeroconf.asyncio import AsyncZeroconf

    kind, name = service_type(site_id), f"broker-{os.urandom(4).hex()}"
    while True:
        links: list[Interface] = interfaces(interface)
        addresses = [link.address for link in links]
        with suppress(OSError):  # an address went away meanwhile
            async with AsyncZeroconf(interfaces=addresses) as zeroconf:
                info = ServiceInfo(
                    kind, f"{name}.{kind}", port, parsed_addresses=addresses, server=f"{name}.local."
                )
                await zeroconf.async_register_service(info, cooperating_responders=True)
                ready()
                while interfaces(interface) == links:  # noqa: ASYNC110
                    await asyncio.sleep(RESCAN)
                continue
        await asyncio.sleep(RESCAN)
