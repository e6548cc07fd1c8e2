"""Keeps trying a connection, without filling the log or letting a whole site knock at once."""

import asyncio
import logging
import time
from random import uniform

log = logging.getLogger(__name__)

FIRST_WAIT, LONGEST_WAIT = 0.25, 2.0
COMPLAINT_GAP = 60.0


class Retry:
    def __init__(self) -> None:
        self._wait = FIRST_WAIT
        self._complained_at = -COMPLAINT_GAP
        self._owes_news = False
        self.problem: str | None = None
        """Why the last try failed, until one succeeds."""

    def succeeded(self, news: str) -> None:
        if self._owes_news:
            log.info("%s", news)
        self.problem, self._owes_news = None, False

    async def failed(self, problem: str, lasted: float) -> None:
        if not self._owes_news and time.monotonic() > self._complained_at + COMPLAINT_GAP:
            log.warning("%s Trying again.", problem)
            self._complained_at, self._owes_news = time.monotonic(), True
        self.problem = problem
        self._wait = FIRST_WAIT if lasted > 2 * LONGEST_WAIT else min(2 * self._wait, LONGEST_WAIT)
        await asyncio.sleep(uniform(0.5, 1) * self._wait)
