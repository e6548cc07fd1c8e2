"""UDP multicast on every interface that is up, or on the one that was chosen."""

import asyncio
import logging
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress

from ..records.errors import OspaceError
from ..records.limits import MAX_DATAGRAM_BYTES
from .contract import Deliver, Place
from .interfaces import interfaces
from .settings import NetworkSettings

log = logging.getLogger(__name__)

RESCAN = 2.0
"""Interfaces come and go, and addresses change: a Pi often boots before its Wi-Fi."""
BUSY_RATE = 40
"""Packets a second from which waking for each one costs more than handling it."""
MAX_DRAIN = 512
SAFE_BACKLOG = 48
"""Packets that may gather between two reads. A socket's buffer may hold as few as a hundred."""
_IP_MULTICAST_ALL = 49  # Linux; Python does not name it


class Multicast:
    def __init__(self, settings: NetworkSettings, speed: float = 1.0) -> None:
        self._settings, self._speed = settings, speed
        self._socket: socket.socket | None = None
        self._resting: asyncio.TimerHandle | None = None
        self._arrivals, self._counted_at = 0.0, 0.0
        self.joined: list[str] = []
        """The addresses of the interfaces in use."""

    async def run(self, deliver: Deliver) -> None:
        chosen, known = self._settings.interface, None
        try:
            while True:
                found = interfaces(chosen)
                if found != known or not self.joined:
                    self._open([each.address for each in found], deliver)
                    if not self.joined and found != known:
                        log.warning("Waiting for %s.", f"the address {chosen}" if chosen else "a network")
                    known = found
                await asyncio.sleep(RESCAN)
        finally:
            self._close()

    def send(self, datagram: bytes, places: Sequence[Place] | None) -> None:
        for address in self.joined if self._socket else ():
            assert self._socket
            with suppress(OSError):  # a link that is down loses the packet, like any other loss
                self._socket.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton(address))
                self._socket.sendto(datagram, (self._settings.group, self._settings.port))

    def listen(self, places: Sequence[Place] | None) -> None:
        """Multicast carries everything to everyone."""

    def _open(self, addresses: list[str], deliver: Deliver) -> None:
        self._close()
        group, port = self._settings.group, self._settings.port
        self._socket = sock = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        sock.setblocking(False)
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        with suppress(OSError):
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
        if sys.platform == "linux":
            sock.setsockopt(socket.IPPROTO_IP, _IP_MULTICAST_ALL, 0)  # only what this socket joined
        try:
            sock.bind(("" if sys.platform == "win32" else group, port))
        except OSError as error:
            raise OspaceError(f"Cannot use UDP port {port}: {error.strerror}. Try --set port=N.") from error
        for address in addresses:
            with suppress(OSError):
                membership = socket.inet_aton(group) + socket.inet_aton(address)
                sock.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, membership)
                self.joined.append(address)
        asyncio.get_running_loop().add_reader(sock, self._drain, sock, deliver)

    def _close(self) -> None:
        if self._resting:
            self._resting.cancel()
        if self._socket:
            asyncio.get_running_loop().remove_reader(self._socket)
            self._socket.close()
        self._socket, self._resting, self.joined = None, None, []

    def _drain(self, sock: socket.socket, deliver: Deliver) -> None:
        loop, count = asyncio.get_running_loop(), 0
        while count < MAX_DRAIN:
            try:
                datagram = sock.recv(MAX_DATAGRAM_BYTES + 1)
            except OSError:
                break
            count += 1
            deliver(datagram)
        now = loop.time()
        gap, self._counted_at = now - self._counted_at, now
        self._arrivals = count + self._arrivals / (1 + gap * self._speed)
        if self._arrivals > BUSY_RATE:
            if not self._resting:
                loop.remove_reader(sock)
            rest = min(
                self._settings.drain_gap / self._speed, gap * min(2, SAFE_BACKLOG / (count or 1)) + 1e-3
            )
            rest = 0 if count == MAX_DRAIN else rest
            self._resting = loop.call_later(rest, self._drain, sock, deliver)
        elif self._resting:
            self._resting = None
            loop.add_reader(sock, self._drain, sock, deliver)
