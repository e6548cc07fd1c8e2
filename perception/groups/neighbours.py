"""Who is near whom, at a cost for each person that does not grow with the crowd.

Positions and directions are complex numbers here: x + iy.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...records.pose import Floats, Indices

Points = NDArray[np.complexfloating[Any, Any]]

NEAREST = 23
"""How many neighbours each person is compared with, however dense the crowd."""
_TILE = 64


class Neighbours(NamedTuple):
    ends: Indices
    """Shape (2, pairs): each pair within reach, once."""
    distance: Floats
    others: Indices
    """Row `i` holds at least the nearest people within reach of `i`."""
    ranges: Floats
    """The distances to those."""


def points(xy: Floats) -> Points:
    return np.ascontiguousarray(xy, np.float64).view(np.complex128)[:, 0]


def neighbours(z: Points, reach: float) -> Neighbours:
    """The pairs within reach in which one is among the other's `NEAREST`."""
    everyone = np.arange(len(z))
    if len(z) <= NEAREST + 1:
        ranges = np.abs(z[:, None] - z)
        ranges.flat[:: len(z) + 1] = np.inf
        listed = (ranges < reach) & (everyone[:, None] < everyone)
        return Neighbours(
            np.array(listed.nonzero()), ranges[listed], everyone[None].repeat(len(z), 0), ranges
        )
    nearest, ranges = _search(z, everyone, everyone, reach)
    # The lower number lists a pair, unless that person has too many nearer neighbours to list it.
    listed = (ranges < reach) & ((everyone[:, None] < nearest) | (ranges > ranges[:, -1].take(nearest)))
    return Neighbours(np.array([listed.nonzero()[0], nearest[listed]]), ranges[listed], nearest, ranges)


def _search(z: Points, inner: Indices, outer: Indices, reach: float) -> tuple[Indices, Floats]:
    """Halve the floor until a tile holds few people, then compare those with everyone in and around it."""
    here = z[inner]
    if len(inner) < len(outer):
        x, y = z[outer].real, z[outer].imag
        beyond_x = np.maximum(here.real.min() - x, x - here.real.max())
        beyond_y = np.maximum(here.imag.min() - y, y - here.imag.max())
        outer = outer[np.maximum(beyond_x, beyond_y) <= reach]  # at least half a tile, so more than NEAREST
    if len(inner) <= _TILE:
        ranges = np.abs(here[:, None] - z[outer])
        starts = np.arange(0, ranges.size, len(outer))
        ranges.put(starts + outer.searchsorted(inner), np.inf)
        order = ranges.argsort(axis=1)[:, :NEAREST]
        return outer.take(order), ranges.take(order + starts[:, None])
    order = np.argsort(here.real if np.ptp(here.real) > np.ptp(here.imag) else here.imag)
    first, second = (_search(z, half, outer, reach) for half in np.array_split(inner[order], 2))
    back = order.argsort()
    return np.concatenate([first[0], second[0]])[back], np.concatenate([first[1], second[1]])[back]
