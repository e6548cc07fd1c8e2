"""What the learned model sees of a pair: how it stands now, and how it has stood.

Every feature is the same for both orders of a pair, and under any turn or mirroring of the floor.
"""

import numpy as np

from ...records.pose import Floats, Frame, Indices
from .accord import CLOSE_M, STILL_SPEED, Accord
from .memory import Keys, Memory, keys_of
from .neighbours import Neighbours, Points, points
from .network import Singles

REACH = 3.5
"""People further apart than this are not judged, and can share a group only through those between them."""
STRIDE = 0.7
"""How far ahead of a person their vote for the o-space lies."""
SPANS = np.array([[1.5], [8.0]], np.float32)
"""The running means' time constants, in seconds. Longer ones carry over worse to other recordings."""
TOP_SPEED = 2.0
WALKING = 0.3
"""Metres a second."""
TRAFFIC = 5
"""The number of features that only walkers have."""

_SIDES = np.array([[1], [-1]], np.float32)


class Past:
    """Running means of features, weighted by time, so that the rate of frames does not matter."""

    def __init__(self, features: int) -> None:
        self._sums = Memory((len(SPANS), features), 5 * float(SPANS.max()))
        self._t: float | None = None
        self.held = 0.0
        """How many seconds the present frame stands for."""

    def advance(self, t: float) -> None:
        self.held = 0.2 if self._t is None else min(max(t - self._t, 1e-3), 5.0)
        self._t = t

    def means(self, t: float, keys: Keys, now: Singles) -> Singles:
        """`now` has a row for each feature, and begins with ones, distance and its square.

        Those three become how much of each span was seen, the mean distance and its deviation.
        """
        rows, elapsed = self._sums.recall(t, keys)
        kept = np.exp(np.divide(elapsed, -SPANS, dtype=np.float32))
        sums = np.multiply(self._sums.values.take(rows, axis=0).transpose(1, 2, 0), kept[:, None], order="C")
        sums -= np.expm1(-self.held / SPANS)[:, None] * now
        self._sums.values[rows] = sums.transpose(2, 0, 1)
        sums[:, 1:] *= 1 / sums[:, :1]
        np.sqrt(np.abs(sums[:, 2] - sums[:, 1] ** 2), out=sums[:, 2])
        return sums.reshape(len(SPANS) * len(now), len(keys))


def directions(frame: Frame) -> Points:
    """A unit vector for where each person faces, by body and head, or 0 where neither is known."""
    each = np.exp(1j * np.array([frame.heading, frame.head_heading]))
    each[np.isnan(each)] = 0
    return np.sign(each[0] + 0.5 * each[1])


class PairFeatures:
    NOW, REMEMBERED = 17, 12
    COUNT = NOW - 1 + len(SPANS) * REMEMBERED + TRAFFIC
    DISTANCE, HEADED, SEEN = 0, 13, NOW - 1 + REMEMBERED
    """Rows: how far apart, whether both have a heading, and how much of the long span they were in reach."""

    def __init__(self) -> None:
        self._past, self._accord = Past(self.REMEMBERED), Accord()
        self.fault = ""
        """Why the last frame's headings were left out, if they were."""

    def of(self, frame: Frame, near: Neighbours) -> Singles:
        """A column for each pair. Results go straight to their rows, because this runs in every agent."""
        ends, d = near.ends, near.distance.astype(np.float32)
        self._past.advance(frame.t)
        vectors = np.array([directions(frame), points(frame.velocity)], np.complex64)
        new = np.isnan(vectors[1])
        vectors[1][new] = 0
        # Turn each pair, so that the real axis runs from its first person to its second.
        z = points(frame.xy)
        place = z.take(ends)
        vectors = vectors.take(ends, axis=1)
        vectors *= (place[1] - place[0]).astype(np.complex64).conj() * (1 / (d + 1e-6))
        facing, velocity = vectors[0], vectors[1]

        # For each of the two: how squarely they face the other, their speed, and how near their nearest is.
        each = np.empty((3, 2, len(d)), np.float32)
        np.multiply(facing.real, _SIDES, out=each[0])
        np.minimum(np.abs(velocity), TOP_SPEED, out=each[1])
        closest = np.minimum.reduce(near.ranges, axis=1, initial=REACH)
        np.divide((closest + 0.2).take(ends), d + 0.2, out=each[2])

        headed = np.abs(facing[0] * facing[1])
        standing_close = (d < CLOSE_M) & (np.maximum(each[1, 0], each[1, 1]) < STILL_SPEED)
        self._accord.update(self._past.held, each[0], headed * standing_close)
        self.fault = "alike" if _alike(frame) else "" if self._accord.trusted else "discordant"
        if self.fault:
            facing[:] = each[0] = headed[:] = 0

        now, joint = np.empty((self.NOW, len(d)), np.float32), velocity[0] + velocity[1]
        now[0], now[1], now[2] = 1, d, d * d
        np.minimum(np.abs(velocity[0] - velocity[1]), TOP_SPEED, out=now[3])
        np.divide(d * np.abs(joint.real), np.abs(joint) + 0.5, out=now[4])  # how far one walks ahead
        np.abs(d + STRIDE * (facing[1] - facing[0]), out=now[5])  # between their votes
        np.minimum(each[:, 0], each[:, 1], out=now[6:9])
        np.maximum(each[:, 0], each[:, 1], out=now[9:12])
        np.multiply(facing[0].imag, facing[1].imag, out=now[12])  # whether they look to the same side
        now[13], now[14] = np.logical_or.reduce(new.take(ends)), headed
        # How fast each goes towards the other: the first sign of a parting.
        towards = np.minimum(np.maximum(velocity.real * _SIDES, -TOP_SPEED), TOP_SPEED)
        np.minimum(towards[0], towards[1], out=now[15])
        np.maximum(towards[0], towards[1], out=now[16])
        keys = keys_of(frame.ids).take(ends)
        past = self._past.means(frame.t, keys[0] + keys[1], now[: self.REMEMBERED])
        return np.concatenate([now[1:], past, _traffic(z, near, now[7])])


def _traffic(z: Points, near: Neighbours, speed: Singles) -> Singles:
    """For pairs who both walk: how crowded it is around them, and how nearly someone walks between them.

    Those who stand get zeros, because what crowding means for them differs from one room to the next.
    """
    found = np.zeros((TRAFFIC, len(speed)), np.float32)
    (walking,) = (speed > WALKING).nonzero()
    if len(walking):
        ends, d = near.ends[:, walking], near.distance[walking]
        within = near.ranges < REACH
        crowding = np.log1p((np.exp(near.ranges**2 / -1.5) * within).sum(axis=1))[ends]
        count = np.log1p(within.sum(axis=1))[ends]
        third = near.others[ends[0]]
        to_first, to_second = near.ranges[ends[0]], np.abs(z[third] - z[ends[1], None])
        to_first[(third == ends[1, :, None]) | (np.maximum(to_first, to_second) >= REACH)] = np.inf
        detour, hop = (to_first + to_second).min(axis=1) - d, np.maximum(to_first, to_second).min(axis=1) - d
        rows = crowding.min(axis=0), crowding.max(axis=0), count.mean(axis=0), *np.minimum([detour, hop], 1.5)
        found[:, walking] = np.array(rows) * np.minimum(2 * (speed[walking] - WALKING), 1)
    return found


def _alike(frame: Frame) -> bool:
    """Whether everyone has the very same heading, as from a tracker that leaves it at zero."""
    headings = frame.heading.tolist()
    return (
        len(headings) > 1 and headings.count(headings[0]) == len(headings) and np.isnan(frame.head_heading[0])
    )


class RangeFeatures:
    """What one person knows from their own ranges alone. Training passes many owners at once."""

    COUNT = 4 + len(SPANS) * 4

    def __init__(self) -> None:
        self._past = Past(4)

    def of(self, t: float, keys: Keys, owner: Indices, distance: Floats) -> Singles:
        self._past.advance(t)
        nearest = np.full(owner.max(initial=0) + 1, REACH)
        np.minimum.at(nearest, owner, distance)
        crowding = np.log1p(np.bincount(owner, np.exp(-(distance**2))))[owner]
        relative = (nearest[owner] + 0.2) / (distance + 0.2)
        now = np.array([np.ones(len(keys)), distance, distance**2, relative, crowding], np.float32)
        return np.concatenate([now[1:], self._past.means(t, keys, now[:4])])
