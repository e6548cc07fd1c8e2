"""What a transport must do. Datagrams are already sealed, and any of them may be lost, late or doubled."""

from collections.abc import Callable, Sequence
from typing import Protocol

Place = tuple[float, float]
"""Metres, in the site's frame."""

Deliver = Callable[[bytes], None]


class Transport(Protocol):
    async def run(self, deliver: Deliver) -> None:
        """Pass on what arrives, and mend the connection, until cancelled."""
        ...

    def send(self, datagram: bytes, places: Sequence[Place] | None) -> None:
        """Send to everyone near these places, without waiting. Empty is not known, and None is everywhere."""
        ...

    def listen(self, places: Sequence[Place] | None) -> None:
        """Hear at least what is sent near these places from now on. None is everywhere."""
        ...
