"""What the learned model sees of a pair: how it stands now, how it has stood, and its place among other pairs.

Every feature is the same for both orders of a pair, and under any turn or mirroring of the floor.
"""

import numpy as np

from ...records.pose import Floats, Frame, Indices
from .accord import CLOSE_M, STILL_SPEED, Accord
from .memory import Keys, Memory, keys_of
from .neighbours import Neighbours, Points, points
from .network import Singles, probability

REACH = 3.5
"""People further apart than this are not judged, and can share a group only through those between them."""
STRIDE = 0.7
"""How far ahead of a person their vote for the o-space lies."""
SPANS = np.array([[1.5], [8.0]], np.float32)
"""The time constants of the running means, in seconds. Longer ones learned the habits of single recordings."""
TOP_SPEED = 2.0
WEAK = 0.05
"""A less likely link counts for nothing in the context of other pairs."""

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
    angles = np.array([frame.heading, frame.head_heading])
    each = np.exp(1j * angles)
    each[np.isnan(angles)] = 0
    both = each[0] + 0.5 * each[1]
    return both / (np.abs(both) + 1e-9)


NOW = "one d d2 dv along vote cosmin smin relmin cosmax smax relmax side vknown hknown".split()
KEPT = 12
NAMES = NOW[1:] + [f"{k}@{i}" for i in range(2) for k in NOW[:KEPT]]


class PairFeatures:
    def __init__(self) -> None:
        self._past, self._accord = Past(KEPT), Accord()
        self.fault = ""
        """Why the last frame's headings were left out, if they were."""

    def of(self, frame: Frame, near: Neighbours) -> Singles:
        """A column for each pair."""
        ends, d = near.ends, near.distance.astype(np.float32)
        self._past.advance(frame.t)
        place = points(frame.xy)[ends]
        line = np.divide((place[1] - place[0]).conj(), d + 1e-6, dtype=np.complex64)
        velocities = points(frame.velocity)
        new = np.isnan(velocities)
        vectors = np.array([directions(frame), velocities], np.complex64)
        vectors[1, new] = 0
        # From here on, the real axis runs from a pair's first person to its second.
        facing, velocity = vectors.take(ends, axis=1) * line
        each = np.empty((3, 2, len(d)), np.float32)
        np.multiply(facing.real, _SIDES, out=each[0])
        np.minimum(np.abs(velocity), TOP_SPEED, out=each[1])
        np.divide((near.ranges[:, :1].ravel() + 0.2)[ends], d + 0.2, out=each[2])
        now = np.empty((len(NOW), len(d)), np.float32)
        headed = np.abs(facing[0] * facing[1], out=now[14])
        still = np.maximum(each[1, 0], each[1, 1]) < STILL_SPEED
        self._accord.update(self._past.held, each[0], (d < CLOSE_M) & still & (headed > 0))
        self.fault = "alike" if _alike(frame) else "" if self._accord.trusted else "discordant"
        if self.fault:
            facing[:] = each[0] = headed[:] = 0
        joint = velocity[0] + velocity[1]
        now[0], now[1], now[2] = 1, d, d * d
        np.minimum(np.abs(velocity[0] - velocity[1]), TOP_SPEED, out=now[3])
        np.divide(d * np.abs(joint.real), np.abs(joint) + 0.5, out=now[4])
        np.abs(d + STRIDE * (facing[1] - facing[0]), out=now[5])
        np.minimum(each[:, 0], each[:, 1], out=now[6:9])
        np.maximum(each[:, 0], each[:, 1], out=now[9:12])
        np.multiply(facing[0].imag, facing[1].imag, out=now[12])
        now[13] = new[ends[0]] | new[ends[1]]
        keys = keys_of(frame.ids)[ends]
        return np.concatenate([now[1:], self._past.means(frame.t, keys[0] + keys[1], now[:KEPT])])


def _alike(frame: Frame) -> bool:
    """Whether everyone has the very same heading, as from a tracker that leaves it at zero."""
    headings = frame.heading.tolist()
    return len(headings) > 1 and headings.count(headings[0]) == len(headings) and np.isnan(frame.head_heading[0])


def context(ends: Indices, odds: Singles, people: int) -> Singles:
    """Given first odds on every pair: its people's best and total links, and the friends they have in common."""
    p = probability(odds)
    (strong,) = (p > WEAK).nonzero()
    both = ends[:, strong]
    codes = (both * people + both[::-1]).ravel()
    order = codes.argsort()
    codes, link = codes[order], p[strong].take(order, mode="wrap")
    owner, friend = np.divmod(codes, people)
    best = np.zeros(people, np.float32)
    np.maximum.at(best, owner, link)
    total = np.bincount(owner, link, people)

    # For each pair, look each link of its first person up among those of its second.
    count = np.bincount(owner, minlength=people)
    tries = count[ends[0]]
    pair = np.arange(len(p)).repeat(tries)
    first = np.arange(len(pair)) + (count.cumsum()[ends[0]] - tries.cumsum())[pair]
    wanted = ends[1][pair] * people + friend[first]
    second = codes[:-1].searchsorted(wanted)
    common = np.bincount(pair, link[first] * link[second] * (codes[second] == wanted), len(p))

    each = np.array([best, np.log1p(total)])[:, ends]
    overlap = 2 * (common + p) / (total[ends].sum(axis=0) + 0.5)
    alone = [np.minimum(np.maximum(odds, -6), 6), np.log1p(common), overlap]
    return np.concatenate(
        [alone, np.minimum(each[:, 0], each[:, 1]), np.maximum(each[:, 0], each[:, 1])], dtype=np.float32
    )


class RangeFeatures:
    """What one person knows from their own ranges alone. Training passes many owners at once."""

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
