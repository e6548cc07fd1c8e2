"""Opinions on the relations of walking pairs, kept up to date frame by frame."""

from collections import OrderedDict
from collections.abc import Iterable

import numpy as np

from ...consensus.opinion import Multinomial
from ...records.files import AnyPath
from ...records.pose import Floats, Frame
from .model import Model
from .observables import RELATIONS, Pair, Sampler, in_order

__all__ = ["RELATIONS", "RelationJudge"]

MEMORY_SECONDS = 1800.0
"""How long a pair is remembered after it was last together."""
MAX_PAIRS = 8192
"""How many pairs are remembered: more than one frame can hold."""


class RelationJudge:
    """`model` is a model or its file, by default the shipped one. With `forget=False` every pair is kept."""

    def __init__(self, model: Model | AnyPath | None = None, *, forget: bool = True) -> None:
        self._model = model if isinstance(model, Model) else Model.load(model)
        self._forget = forget
        self._sampler = Sampler()
        self._states: dict[Pair, Floats] = {}
        self._last_together: OrderedDict[Pair, float] = OrderedDict()

    @property
    def pairs(self) -> list[Pair]:
        """The pairs on which there is an opinion, in the order in which they first walked."""
        return list(self._states)

    def see(self, frame: Frame, pairs: Iterable[Pair]) -> None:
        """Take in a frame with velocities, and all the pairs who are together in it. Any rate will do."""
        together = [in_order(a, b) for a, b in pairs]
        taken = self._sampler.take(frame, together)
        while taken:
            taken = self._update(taken)
        if self._forget:
            self._age(frame.t, together)

    def opinion(self, a: str, b: str) -> Multinomial | None:
        """The opinion over `RELATIONS`, or None until the pair has walked."""
        state = self._states.get(in_order(a, b))
        return None if state is None else self._model.opinion(state)

    def _update(self, taken: list[tuple[Pair, Floats]]) -> list[tuple[Pair, Floats]]:
        """Add one sample for each pair, all at once, and give back those that remain."""
        batch: dict[Pair, Floats] = {}
        later: list[tuple[Pair, Floats]] = []
        for pair, sample in taken:
            if pair in batch:
                later.append((pair, sample))
            batch[pair] = sample
        fresh = self._model.start()
        states = np.array([self._states.get(pair, fresh) for pair in batch])
        self._model.update(states, np.array(list(batch.values())))
        self._states.update((pair, state.copy()) for pair, state in zip(batch, states, strict=True))
        return later

    def _age(self, now: float, together: list[Pair]) -> None:
        for pair in together:
            if pair in self._states:
                self._last_together[pair] = now
                self._last_together.move_to_end(pair)
        while self._last_together:
            pair, then = next(iter(self._last_together.items()))
            if abs(now - then) <= MEMORY_SECONDS and len(self._states) <= MAX_PAIRS:
                break
            del self._last_together[pair], self._states[pair]
