"""Plays a testbed in front of its user."""

import asyncio

from rich.console import Console

from ..records.picture import Picture
from ..testbed.processes import Testbed
from ..testbed.run import Run
from .running import until_stopped
from .table import live_table


def stage(testbed: Testbed, *, view: bool) -> Run:
    """Run to the end, or until interrupted, and give what was recorded."""

    def clock(_: Picture) -> str:
        return f"{testbed.t - testbed.cast.start:.0f} of {testbed.cast.end - testbed.cast.start:.0f} s"

    async def show() -> None:
        with live_table(Console(stderr=True), clock) as draw:
            async for picture in testbed.observer.pictures():
                draw(picture)

    async def play() -> None:
        async with testbed:
            task = asyncio.create_task(show() if view else asyncio.sleep(0))
            try:
                await testbed.play()
            finally:
                task.cancel()

    until_stopped(play())
    return testbed.result()
