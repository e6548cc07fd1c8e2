"""Where people are: seconds, metres, and radians counter-clockwise from +x."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


class Frame(Struct, frozen=True):
    """Everyone in view at one instant. Row `i` of each array is `ids[i]`, and NaN means unknown."""

    t: float
    ids: Sequence[str]
    xy: Floats
    """Shape (n, 2)."""
    heading: Floats
    head_heading: Floats
    height: Floats
    velocity: Floats
    """Shape (n, 2). Unknown in a recording; `perception.groups.motion` estimates it."""
    age: Floats
    """How long before `t` each pose was measured."""

    @classmethod
    def of(
        cls,
        t: float,
        ids: Sequence[str],
        xy: Floats,
        heading: Floats | None = None,
        head_heading: Floats | None = None,
        height: Floats | None = None,
    ) -> "Frame":
        """A frame of fresh measurements."""
        unknown = np.full((len(ids), 2), np.nan)
        given = (unknown[:, 0] if values is None else values for values in (heading, head_heading, height))
        return cls(t, ids, xy, next(given), next(given), next(given), unknown, np.zeros(len(ids)))
