"""One observer's opinions on many pairs, as sparse arrays."""

from collections.abc import Sequence

from msgspec import Struct

from ..records.pose import Floats, Indices
from .opinion import Opinion

APART = Opinion(0.0, 0.89)
"""The opinion on two people who are both seen, but not listed as a pair. It is just short of firm denial,
because they may stand on opposite sides of a large circle."""


class PairOpinions(Struct, frozen=True):
    """Entry `k` is the opinion that `people[a[k]]` is with `people[b[k]]`. Each pair stands once."""

    people: Sequence[str]
    a: Indices
    b: Indices
    belief: Floats
    disbelief: Floats

    @property
    def expectation(self) -> Floats:
        return (1 + self.belief - self.disbelief) / 2

    @property
    def uncertainty(self) -> Floats:
        return 1 - self.belief - self.disbelief
