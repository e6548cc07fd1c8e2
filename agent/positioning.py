"""The feed from a positioning system's MQTT broker."""

import asyncio
import ssl
import time
from collections.abc import Callable

from ..records.errors import InputError
from ..records.feed import Observation
from ..records.limits import MAX_FRAME_PEOPLE
from ..transport.address import SOURCE_PASSWORD_VARIABLE, Address
from ..transport.mqtt import START_AFTER
from ..transport.retry import Retry

QORVO_TOPIC = "/uplink/location"
QORVO_REST = 75.0
"""A Qorvo tag at rest may report only once a minute, so its last position stands for this long."""


def source_address(url: str) -> Address:
    address = Address.parse(url, SOURCE_PASSWORD_VARIABLE)
    levels = address.topic.split("/")
    misplaced = [level for level in levels if level not in ("+", "#") and ("+" in level or "#" in level)]
    if not address.topic or misplaced or "#" in levels[:-1]:
        raise InputError(
            f"The source {address} needs a valid topic, as in {address}/dwm/node/+/uplink/location"
        )
    return address


async def subscribe_feed(address: Address, on_payload: Callable[[str, bytes], None], retry: Retry) -> None:
    """Pass on each topic and payload, and mend the connection, until cancelled."""
    await asyncio.sleep(START_AFTER)
    from ..transport.connection import BrokerError, connected, subscribe, until_lost

    context = ssl.create_default_context() if address.tls else None
    while True:
        began = time.monotonic()
        try:
            async with connected(address, context, None, on_payload, SOURCE_PASSWORD_VARIABLE) as client:
                await subscribe(client, [address.topic])
                retry.succeeded(f"Connected to the source at {address}.")
                await until_lost(client)
        except BrokerError as error:
            await retry.failed(str(error), time.monotonic() - began)


class Resting:
    """Repeats the positions of tags that say nothing while they stand still."""

    def __init__(self, gap: float) -> None:
        self._gap = gap
        self._last: dict[str | None, tuple[Observation, float]] = {}

    def note(self, topic: str, seen: Observation, now: float) -> None:
        self._last.pop(seen.id, None)
        if topic.endswith(QORVO_TOPIC) and seen.x is not None and len(self._last) < MAX_FRAME_PEOPLE:
            self._last[seen.id] = seen, now

    def due(self, now: float) -> list[Observation]:
        """Call this once every `gap`."""
        self._last = {tag: entry for tag, entry in self._last.items() if entry[1] > now - QORVO_REST}
        return [seen for seen, when in self._last.values() if when <= now - self._gap]
