"""The simulator's network: seeded loss, delay, reordering, duplicates, one-way links and partitions."""

from collections.abc import Sequence
from random import Random

from ..transport.loss import Loss
from .experiment import Experiment

BASE_DELAY = 0.002, 0.010


class Network:
    def __init__(self, experiment: Experiment, random: Random) -> None:
        self._faults, self._random = experiment, random
        self._loss = Loss(experiment.loss, experiment.burst, random)
        self._deaf: dict[tuple[str, str], bool] = {}
        self._sides: dict[str, bool] | None = None
        self.faulty = True
        """Tests turn this off to see whether the agents recover."""

    def split(self) -> None:
        self._sides = {}

    def heal(self) -> None:
        self._sides = None

    def arrivals(self, sender: str, hearers: Sequence[str], now: float) -> list[tuple[float, Sequence[str]]]:
        """When a packet arrives, and for whom."""
        faults, random = self._faults, self._random
        when = now + random.uniform(*BASE_DELAY)
        if not self.faulty:
            return [(when, hearers)]
        if self._sides is not None:
            hearers = [name for name in hearers if self._side(name) == self._side(sender)]
        if faults.one_way:
            hearers = [name for name in hearers if not self._is_deaf(name, sender)]
        if faults.duplicates:
            hearers = [*hearers, *(name for name in hearers if random.random() < faults.duplicates)]
        if faults.loss:
            hearers = [name for name in hearers if not self._loss.drops((sender, name), now)]
        if faults.jitter:
            return [(when + faults.delay + random.uniform(0, faults.jitter), [name]) for name in hearers]
        return [(when + faults.delay, hearers)]

    def _side(self, name: str) -> bool:
        assert self._sides is not None
        return self._sides.setdefault(name, self._random.random() < 0.5)

    def _is_deaf(self, hearer: str, sender: str) -> bool:
        if (hearer, sender) not in self._deaf:
            broken, direction = self._random.random() < self._faults.one_way, self._random.random() < 0.5
            self._deaf[hearer, sender], self._deaf[sender, hearer] = (
                broken and direction,
                broken and not direction,
            )
        return self._deaf[hearer, sender]
