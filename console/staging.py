"""Plays a testbed in front of its user."""

import asyncio
from contextlib import AsyncExitStack

import click
from rich.console import Console

from ..records.picture import Picture
from ..testbed.processes import Testbed
from ..testbed.run import Run
from .running import until_stopped
from .table import live_table
from .web.server import LivePage


def stage(testbed: Testbed, *, view: bool) -> Run:
    """Run to the end, or until interrupted, and give what was recorded."""

    def clock(_: Picture) -> str:
        return f"{testbed.t - testbed.cast.start:.0f} of {testbed.cast.end - testbed.cast.start:.0f} s"

    async def show(page: LivePage) -> None:
        click.echo(f"Live page: {page.url}", err=True)
        with live_table(Console(stderr=True), clock, "Waiting for the agents to start.") as draw:
            async for picture in testbed.observer.pictures():
                page.show(picture)
                draw(picture)

    async def play() -> None:
        async with testbed, AsyncExitStack() as stack:
            if view:
                page = await stack.enter_async_context(LivePage(testbed.observer.explain))
                stack.callback(asyncio.create_task(show(page)).cancel)
            await testbed.play()

    until_stopped(play())
    return testbed.result()
