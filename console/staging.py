"""Plays a testbed in front of its user."""

from contextlib import AsyncExitStack

from ..testbed.processes import Testbed
from ..testbed.run import Run
from .running import until_stopped
from .table import live_table


def stage(testbed: Testbed, *, view: bool) -> Run:
    """Run to the end, or until interrupted, and give what was recorded."""

    async def play() -> None:
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(testbed)
            if view:
                clock = lambda: (
                    f"{testbed.t - testbed.cast.start:.0f} of {testbed.cast.end - testbed.cast.start:.0f} s"
                )  # noqa: E731
                await stack.enter_async_context(live_table(testbed.observer, clock))
            await testbed.play()

    until_stopped(play())
    return testbed.result()
