"""Packet loss for experiments, the same in the simulator and on a testbed."""

from collections.abc import Hashable
from math import exp
from random import Random

_MAX_LINKS = 1 << 20


class Loss:
    """Each directed link drops a share of its packets: independently, or in outages of mean `burst`."""

    def __init__(self, share: float, burst: float, random: Random) -> None:
        self._share, self._burst, self._random = share, burst, random
        self._links: dict[Hashable, tuple[bool, float]] = {}

    def drops(self, link: Hashable, now: float) -> bool:
        chance = self._share
        if not self._burst:
            return self._random.random() < chance
        if link in self._links:
            # A two-state Markov chain with exponential stays, looked at only when a packet is sent.
            was_down, when = self._links[link]
            chance += (was_down - chance) * exp((when - now) / (self._burst * (1 - self._share)))
        elif len(self._links) >= _MAX_LINKS:
            self._links.clear()
        down = self._random.random() < chance
        self._links[link] = down, now
        return down
