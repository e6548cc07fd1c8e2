"""Through an MQTT broker, which brings each agent only what is sent near it. QoS 0, and nothing retained."""

import asyncio
import ssl
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from .address import Address
from .contract import Deliver, Place
from .retry import Retry
from .topics import Topics

if TYPE_CHECKING:
    from aiomqtt import Client

MAX_OUTBOX = 1_024
"""Past this the oldest is dropped: a late opinion is worth nothing."""
START_AFTER = 0.02
"""Lets an agent show its first view before the libraries load."""
FLUSH_WITHIN = 0.5


class Mqtt:
    def __init__(
        self,
        broker: Address | Callable[[], Awaitable[Address]],
        topics: Topics,
        *,
        interface: str | None = None,
        tls_authority: str = "",
        tls_chain: str = "",
    ) -> None:
        """`broker` is an address, or gives a hint for each try. A hint must prove to be the site's own."""
        self._broker, self.topics, self._interface = broker, topics, interface
        self._tls = tls_authority, tls_chain
        self._public = not tls_authority
        self._outbox = deque[tuple[str, bytes]](maxlen=MAX_OUTBOX)
        self._wanted = topics.to_hear([])
        self._to_send, self._moved = asyncio.Event(), asyncio.Event()
        self.retry = Retry()
        self.heard = 0
        self.on_first_connection: Callable[[], None] | None = None
        self.address: Address | None = None
        """The broker, while it is connected."""

    async def run(self, deliver: Deliver) -> None:
        await asyncio.sleep(START_AFTER)
        while True:
            address = self._broker if isinstance(self._broker, Address) else await self._broker()
            from .connection import BrokerError

            began = time.monotonic()
            try:
                await self._serve(address, deliver)
            except BrokerError as error:
                if error.untrusted and address is self._broker and self._tls[0]:
                    # A broker that was named may have the site's certificate or a public one.
                    self._public = not self._public
                    if self._public:
                        continue
                problem = str(error)
                if error.untrusted and address is not self._broker:
                    problem = f"{address} announces itself as this site's broker, and is not. It is ignored."
                await self.retry.failed(problem, time.monotonic() - began)

    def send(self, datagram: bytes, places: Sequence[Place] | None) -> None:
        if self.address:
            self._outbox.extend((topic, datagram) for topic in self.topics.to_send(places))
            self._to_send.set()

    def listen(self, places: Sequence[Place] | None) -> None:
        if (wanted := self.topics.to_hear(places)) != self._wanted:
            self._wanted = wanted
            self._moved.set()

    @cached_property
    def _site_context(self) -> ssl.SSLContext:
        from .connection import site_context

        return site_context(*self._tls)

    @cached_property
    def _public_context(self) -> ssl.SSLContext:
        return ssl.create_default_context()

    async def _serve(self, address: Address, deliver: Deliver) -> None:
        from .connection import connected, subscribe, until_lost

        def on_message(_topic: str, datagram: bytes) -> None:
            self.heard += 1
            deliver(datagram)

        context = None if not address.tls else self._public_context if self._public else self._site_context
        async with connected(address, context, self._interface, on_message) as client:
            subscribed = self._wanted
            await subscribe(client, subscribed)
            self.address = address
            if greet := self.on_first_connection:
                self.on_first_connection = None
                greet()
            self.retry.succeeded(f"Connected to {address}.")
            try:
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(until_lost(client))
                    tasks.create_task(self._follow(client, subscribed))
                    tasks.create_task(self._write(client))
            except asyncio.CancelledError:
                with suppress(Exception):  # the goodbye is still in the outbox
                    await asyncio.wait_for(self._flush(client), FLUSH_WITHIN)
                raise
            finally:
                self.address = None
                self._outbox.clear()

    async def _follow(self, client: "Client", subscribed: set[str]) -> None:
        from .connection import subscribe

        while await self._moved.wait():
            self._moved.clear()
            wanted = self._wanted
            if wanted - subscribed:
                await subscribe(client, wanted - subscribed)
            if subscribed - wanted:
                await client.unsubscribe(list(subscribed - wanted))
            subscribed = wanted

    async def _write(self, client: "Client") -> None:
        while await self._to_send.wait():
            self._to_send.clear()
            await self._flush(client)

    async def _flush(self, client: "Client") -> None:
        while self._outbox:
            await client.publish(*self._outbox.popleft())
