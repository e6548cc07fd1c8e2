"""Runs a live command until it ends or is told to stop."""

import asyncio
import signal
import sys
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

Result = TypeVar("Result")


def until_stopped(main: Coroutine[Any, Any, Result]) -> Result | None:
    """Whatever would interrupt `main` cancels it, so that it says goodbye and keeps what it has recorded."""

    async def guarded() -> Result | None:
        loop, task = asyncio.get_running_loop(), asyncio.ensure_future(main)

        def stop(*_: object) -> None:
            # Only the first signal cancels: a second would cut the clean-up short.
            loop.call_soon_threadsafe(lambda: task.cancelling() or task.cancel())

        for number in handlers:
            signal.signal(number, stop)
        with suppress(asyncio.CancelledError):
            return await task
        return None

    # Windows' default loop cannot wait for a socket to be readable.
    factory = asyncio.SelectorEventLoop if sys.platform == "win32" else None
    interrupts = (each for each in signal.Signals if signal.getsignal(each) is signal.default_int_handler)
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, *interrupts)}
    try:
        with asyncio.Runner(loop_factory=factory) as runner:
            return runner.run(guarded())
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
