"""The default: the site's broker once it is found, and multicast for as long as anyone is without it.

Everyone always listens to multicast. One who has no broker says so there every few seconds, unless another
just has. Those on the broker then send both ways, so a site never splits over who has found it.
"""

import asyncio
import logging
import time
from collections.abc import Sequence
from math import inf
from random import uniform

from .contract import Deliver, Place
from .discovery import Finder
from .mqtt import Mqtt
from .multicast import Multicast

log = logging.getLogger(__name__)

CALL_GAP = 2.0
CALL_LASTS = 12.0
CHECK_GAP = 1.0
"""On average. A device that starts finds the broker sooner, and so troubles nobody."""


class Automatic:
    def __init__(self, multicast: Multicast, mqtt: Mqtt, finder: Finder) -> None:
        self.multicast, self.mqtt, self._finder = multicast, mqtt, finder
        self._call = b"\0" + mqtt.topics.site_id.encode()
        self._called_at = -inf

    async def run(self, deliver: Deliver) -> None:
        def sort(datagram: bytes) -> None:
            if datagram == self._call:
                self._called_at = time.monotonic()
            else:
                deliver(datagram)

        tasks = [asyncio.create_task(self.mqtt.run(deliver)), asyncio.create_task(self._watch())]
        whole = asyncio.current_task()
        for task in tasks:
            task.add_done_callback(lambda task: task.cancelled() or (whole and whole.cancel()))
        try:
            await self.multicast.run(
                sort
            )  # in this task, so that its socket is open before the first message
        finally:
            for task in tasks:
                task.cancel()
            for outcome in await asyncio.gather(*tasks, return_exceptions=True):
                if isinstance(outcome, Exception):
                    raise outcome

    def send(self, datagram: bytes, places: Sequence[Place] | None) -> None:
        self.mqtt.send(datagram, places)
        if not self.mqtt.address or time.monotonic() < self._called_at + CALL_LASTS:
            self.multicast.send(datagram, places)

    def listen(self, places: Sequence[Place] | None) -> None:
        self.mqtt.listen(places)

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(CHECK_GAP * uniform(0.8, 1.2))
            if address := self.mqtt.address:
                if address != self._finder.proven:
                    log.info("Found the site's broker at %s.", address)
                self._finder.proven = address
            elif time.monotonic() > self._called_at + CALL_GAP:
                self.multicast.send(self._call, None)
