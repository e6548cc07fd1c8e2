"""Agents in the test's own event loop, on real sockets."""

import asyncio
from contextlib import AsyncExitStack

from devices import free_port

from ospace.agent import Agent, Observer, Settings
from ospace.identity.certificate import Role
from ospace.identity.site import Site


class LiveSite(AsyncExitStack):
    def __init__(self, **settings):
        super().__init__()
        self.site, self.port = Site.new(), free_port()
        self.settings = Settings().changed({"interface": "127.0.0.1", "port": self.port, **settings})

    async def agent(self, name, role=Role.PERSON, **options):
        return await self.enter_async_context(Agent(self.site.certify(name, role), self.settings, **options))

    async def observer(self):
        return await self.enter_async_context(
            Observer(self.site.certify("desk", Role.OBSERVER), self.settings)
        )


async def until(condition, timeout=40, meanwhile=lambda: None):  # noqa: ASYNC109
    async with asyncio.timeout(timeout):
        while not (value := condition()):
            meanwhile()
            await asyncio.sleep(0.02)
    return value
