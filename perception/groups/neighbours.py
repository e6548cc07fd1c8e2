"""Who is near whom, at a cost for each person that does not grow with the crowd.

Positions and directions are complex numbers here: x + iy.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...records.pose import Floats, Indices

Points = NDArray[np.complexfloating[Any, Any]]

NEAREST = 14
"""How many neighbours each person is compared with."""
_TILE = 64


class Neighbours(NamedTuple):
    nearest: Indices
    """Row `i` lists the people nearest to `i`, in order. Only those within reach are certain."""
    ranges: Floats
    """The distances to them."""
    ends: Indices
    """Shape (2, pairs): each pair within reach, once."""
    distance: Floats


def points(xy: Floats) -> Points:
    return np.ascontiguousarray(xy, np.float64).view(np.complex128)[:, 0]


def neighbours(z: Points, reach: float) -> Neighbours:
    everyone = np.arange(len(z))
    nearest, ranges = _search(z, everyone, everyone, reach, max(min(NEAREST, len(z) - 1), 0))
    me = everyone[:, None]
    # The lower number lists a pair, unless that person has too many nearer neighbours to list it.
    listed = (ranges < reach) & ((me < nearest) | (ranges > ranges[:, -1:].ravel()[nearest]))
    return Neighbours(nearest, ranges, np.array([listed.nonzero()[0], nearest[listed]]), ranges[listed])


def _search(z: Points, inner: Indices, outer: Indices, reach: float, count: int) -> tuple[Indices, Floats]:
    """Halve the floor until a tile holds few people, then compare those with everyone in and around it."""
    here = z[inner]
    if len(inner) < len(outer):
        x, y = z[outer].real, z[outer].imag
        beyond_x = np.maximum(here.real.min() - x, x - here.real.max())
        beyond = np.maximum(beyond_x, np.maximum(here.imag.min() - y, y - here.imag.max()))
        outer = outer[beyond <= reach]  # never fewer than half a tile, which is more than `count`
    if len(inner) <= _TILE:
        distance = np.abs(here[:, None] - z[outer])
        distance[np.arange(len(inner)), outer.searchsorted(inner)] = np.inf
        order = distance.argsort(axis=1)[:, :count]
        return outer[order], distance[np.arange(len(inner))[:, None], order]
    order = np.argsort(here.real if np.ptp(here.real) > np.ptp(here.imag) else here.imag)
    halves = [_search(z, half, outer, reach, count) for half in np.array_split(inner[order], 2)]
    back = order.argsort()
    return np.concatenate([half[0] for half in halves])[back], np.concatenate([half[1] for half in halves])[
        back
    ]
