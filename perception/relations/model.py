"""A relation model: one classifier, or two in stages, and the opinion that its verdict amounts to."""

from typing import Any, Self

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict
from numpy.typing import NDArray

from ...consensus.opinion import Multinomial
from ...records.errors import InputError
from ...records.files import AnyPath
from ...records.pose import Floats
from ..modelfile import SHIPPED, load_model, save_model
from .habits import Habits
from .observables import DISTANCE, HEIGHT, HIGH, LOW, RELATIONS, STEP, usable
from .paper import Bayes, EarthMover, JensenShannon, KullbackLeibler
from .summary import FOUR_RELATIONS, WITHIN_LEISURE, WORK_OR_LEISURE, Classes, Summary, shares_of

Classifier = Habits | Bayes | EarthMover
METHODS: dict[str, type[Classifier]] = {
    "habits": Habits,
    "bayes": Bayes,
    "emd": EarthMover,
    "kl": KullbackLeibler,
    "js": JensenShannon,
}

TWO_STAGES = (WORK_OR_LEISURE, WITHIN_LEISURE)

MAX_CONFIDENCE = 0.95
"""No walk, however long, settles what two people are to each other."""
HALF_SECONDS = 1.0
"""The length of walk that earns half of that confidence."""
HEIGHT_WORTH = 0.12
"""The share of the confidence that is lost without heights."""


class Model(Struct, frozen=True):
    """A pair's state is one row of numbers: its count of each observable, then each stage's own state."""

    method: str
    stages: tuple[Classifier, ...]
    knows: NDArray[np.bool_]
    """The observables that every class showed in training. The rest are ignored."""

    @classmethod
    def fit(
        cls,
        summary: Summary,
        method: str,
        alpha: float = 1.0,
        stages: tuple[Classes, ...] = (FOUR_RELATIONS,),
    ) -> Self:
        fitted = tuple(METHODS[method].fit(summary.pooled(classes), alpha) for classes in stages)
        return cls(method, fitted, np.asarray((summary.pairs > 0).all(0)))

    @classmethod
    def load(cls, path: AnyPath | None = None) -> Self:
        """The model in this file, or the shipped one."""
        arrays = load_model(SHIPPED / "relations.npz" if path is None else path, "relations")
        try:
            method = str(arrays["method"])
            kind: Any = METHODS[method]
            stages = (
                kind(*(arrays[f"{stage}.{name}"][()] for name in kind.__struct_fields__))
                for stage in range(int(arrays["stages"]))
            )
            model = cls(method, tuple(stages), arrays["knows"])
            model.check()
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(
                f"{path} is damaged, or is from a newer ospace. Make one with `ospace train relations`."
            ) from error
        return model

    def check(self) -> None:
        """Fail now, and not in a running agent, if the arrays do not fit together."""
        states = self.start()[None]
        with np.errstate(all="ignore"):
            self.update(states, (LOW + HIGH)[None] / 2)
        if len(self.opinion(states[0]).beliefs) != len(RELATIONS):
            raise ValueError("The model has other classes.")

    def save(self, path: AnyPath) -> None:
        arrays = {
            f"{n}.{k}": value for n, stage in enumerate(self.stages) for k, value in asdict(stage).items()
        }
        save_model(
            path,
            "relations",
            {"method": self.method, "stages": len(self.stages), "knows": self.knows, **arrays},
        )

    def start(self) -> Floats:
        return np.concatenate([np.zeros(len(self.knows)), *(stage.start() for stage in self.stages)])

    def update(self, states: Floats, samples: Floats) -> None:
        """Add one sample to each state, in place."""
        samples = np.where(self.knows, samples, np.nan)
        states[:, : len(self.knows)] += usable(samples)
        for stage, part in self._parts(states):
            stage.update(part, samples)

    def weigh(self, states: Floats) -> Floats:
        """Each class's weight after the whole walk. What a row lacks of 1 is how unfamiliar that pair is."""
        return _chained([stage.weigh(part) for stage, part in self._parts(states)])

    def latest(self, states: Floats) -> Floats | None:
        """The verdict at the last sample, if the method gives one."""
        verdicts = [stage.latest(part) for stage, part in self._parts(states)]
        given = [verdict for verdict in verdicts if verdict is not None]
        return _chained(given) if given else None

    def opinion(self, state: Floats) -> Multinomial:
        weights = self.weigh(state[None])[0]
        seconds, with_height = state[[DISTANCE, HEIGHT]] * STEP
        confidence = MAX_CONFIDENCE * weights.sum() * _earned(seconds)
        confidence *= 1 - HEIGHT_WORTH * (1 - _earned(with_height))
        # Uncertainty is taken evenly from all classes, which leaves the probabilities as they are. Only
        # when the least likely class has too little to give are they drawn toward even.
        probabilities = shares_of(weights)
        above = np.maximum(probabilities - min(probabilities.min(), (1 - confidence) / len(weights)), 0)
        beliefs = confidence * shares_of(above + 1e-12)
        return Multinomial.of(beliefs.tolist(), [1 / len(weights)] * len(weights))

    def _parts(self, states: Floats) -> list[tuple[Classifier, Floats]]:
        ends = np.cumsum([len(self.knows), *(len(stage.start()) for stage in self.stages)])
        return [(stage, states[:, ends[n] : ends[n + 1]]) for n, stage in enumerate(self.stages)]


def _chained(verdicts: list[Floats]) -> Floats:
    """The paper's hierarchy: only a pair that the first stage finds at leisure goes on to the second."""
    if len(verdicts) == 1:
        return verdicts[0]
    (work, leisure), kinds = verdicts[0].T, shares_of(verdicts[1])
    # Work takes no more than it can while the first stage's decision stays the likeliest class.
    ceiling: Floats = 0.99 * leisure * kinds.max(-1)
    kept = np.where(np.less(work, leisure), np.minimum(work, ceiling), work)
    return np.column_stack([kept, (work + leisure - kept)[:, None] * kinds])


def _earned(seconds: float) -> float:
    return seconds / (seconds + HALF_SECONDS)
