"""Subjective Logic: opinions, and the operators that fuse and discount them.

A fusion operator takes all its opinions at once, because averaging in pairs depends on the order.
Each one adds up the evidence behind the opinions (belief / uncertainty) with its own weights.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Self, TypeVar

from msgspec import Struct

SLACK = 1e-6
"""Rounding that the masses of an opinion may carry."""

CERTAIN = 1e-12
"""An opinion with less uncertainty than this stands for infinite evidence."""


class Opinion(Struct, frozen=True):
    """A binomial opinion. The mass that is neither belief nor disbelief is uncertainty."""

    belief: float = 0.0
    disbelief: float = 0.0
    base_rate: float = 0.5

    def __post_init__(self) -> None:
        _check((self.belief, self.disbelief), (self.base_rate, 1 - self.base_rate))

    @classmethod
    def expecting(cls, probability: float, uncertainty: float) -> Self:
        """The opinion with this expectation, and as much of this uncertainty as that leaves room for."""
        half = min(uncertainty / 2, probability, 1 - probability)
        return cls(probability - half, 1 - probability - half)

    @classmethod
    def of(cls, beliefs: Sequence[float], base_rates: Sequence[float]) -> Self:
        return cls(beliefs[0], beliefs[1], base_rates[0])

    @property
    def beliefs(self) -> tuple[float, ...]:
        return self.belief, self.disbelief

    @property
    def base_rates(self) -> tuple[float, ...]:
        return self.base_rate, 1 - self.base_rate

    @property
    def uncertainty(self) -> float:
        return max(0.0, 1 - self.belief - self.disbelief)

    @property
    def expectation(self) -> float:
        return self.belief + self.base_rate * self.uncertainty

    @property
    def plausibility(self) -> float:
        return 1 - self.disbelief

    @property
    def evidence(self) -> tuple[float, float]:
        """The evidence for and against, in units of the prior's weight. Fusion adds or averages it."""
        uncertainty = max(self.uncertainty, CERTAIN)
        return self.belief / uncertainty, self.disbelief / uncertainty


class Multinomial(Struct, frozen=True):
    """An opinion on which one of several classes holds."""

    beliefs: tuple[float, ...]
    base_rates: tuple[float, ...]

    def __post_init__(self) -> None:
        _check(self.beliefs, self.base_rates)

    @classmethod
    def expecting(cls, probabilities: Sequence[float], uncertainty: float) -> Self:
        """These expectations over even base rates, with as much of this uncertainty as fits."""
        share = min(uncertainty / len(probabilities), *probabilities)
        return cls.of([p - share for p in probabilities], [1 / len(probabilities)] * len(probabilities))

    @classmethod
    def of(cls, beliefs: Sequence[float], base_rates: Sequence[float]) -> Self:
        return cls(tuple(map(float, beliefs)), tuple(map(float, base_rates)))

    @property
    def uncertainty(self) -> float:
        return max(0.0, 1 - sum(self.beliefs))

    @property
    def expectations(self) -> tuple[float, ...]:
        uncertainty = self.uncertainty
        return tuple(b + a * uncertainty for b, a in zip(self.beliefs, self.base_rates, strict=True))


AnyOpinion = TypeVar("AnyOpinion", Opinion, Multinomial)


def cumulative(opinions: Iterable[AnyOpinion]) -> AnyOpinion:
    """Fuse opinions that rest on independent evidence: uncertainty falls with each one."""
    return _fuse(list(opinions), lambda _: 1.0, accumulate=True)


def averaging(opinions: Iterable[AnyOpinion], weights: Sequence[float] | None = None) -> AnyOpinion:
    """Fuse opinions that rest on the same evidence. An opinion of weight 2 counts as two."""
    return _fuse(list(opinions), lambda index: weights[index] if weights else 1.0, accumulate=False)


def weighted(opinions: Iterable[AnyOpinion]) -> AnyOpinion:
    """Average opinions by their confidence, so that an author who knows nothing changes nothing."""
    listed = list(opinions)
    return _fuse(listed, lambda index: max(CERTAIN, 1 - listed[index].uncertainty), accumulate=False)


def discounted(opinion: AnyOpinion, trust: Opinion | float) -> AnyOpinion:
    """What is left of an opinion when its author is trusted only so far."""
    kept = trust.expectation if isinstance(trust, Opinion) else trust
    return opinion.of([kept * belief for belief in opinion.beliefs], opinion.base_rates)


def floored(opinion: AnyOpinion, uncertainty: float) -> AnyOpinion:
    """The opinion with at least this uncertainty, so that no author outweighs the rest by sounding sure."""
    confidence = 1 - opinion.uncertainty
    return opinion if confidence <= 1 - uncertainty else discounted(opinion, (1 - uncertainty) / confidence)


def _fuse(opinions: list[AnyOpinion], weight: Callable[[int], float], *, accumulate: bool) -> AnyOpinion:
    if not opinions or len({len(opinion.beliefs) for opinion in opinions}) > 1:
        raise ValueError("Fusion needs at least one opinion, and all over the same classes.")
    weights = [weight(index) for index in range(len(opinions))]
    if any(opinion.uncertainty < CERTAIN for opinion in opinions):
        # In the limit the certain opinions drown the rest, and count alike among themselves.
        shares = [w * (o.uncertainty < CERTAIN) for o, w in zip(opinions, weights, strict=True)]
        prior = 0.0
    else:
        shares = [w / o.uncertainty for o, w in zip(opinions, weights, strict=True)]
        prior = 1.0 if accumulate else sum(weights)
    evidence = _mix([opinion.beliefs for opinion in opinions], shares)
    total = sum(evidence) + prior
    say = [w * (1 - o.uncertainty) + CERTAIN for o, w in zip(opinions, weights, strict=True)]
    base_rates = _mix([opinion.base_rates for opinion in opinions], [each / sum(say) for each in say])
    return opinions[0].of([each / total for each in evidence], base_rates)


def _mix(rows: list[tuple[float, ...]], shares: list[float]) -> list[float]:
    return [sum(s * v for s, v in zip(shares, column, strict=True)) for column in zip(*rows, strict=True)]


def _check(beliefs: Sequence[float], base_rates: Sequence[float]) -> None:
    # Written so that NaN fails.
    if not (min(beliefs) >= -SLACK and sum(beliefs) <= 1 + SLACK):
        raise ValueError(f"Belief masses must be at least 0 and sum to at most 1, not {tuple(beliefs)}.")
    if not (
        len(base_rates) == len(beliefs) and min(base_rates) >= -SLACK and abs(sum(base_rates) - 1) < SLACK
    ):
        raise ValueError(f"There must be a base rate for each class, summing to 1, not {tuple(base_rates)}.")
