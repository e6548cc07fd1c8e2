"""Generated scenes with exact labels, after section 4.3 of the protocol paper.

People wander by a Gauss-Markov walk, whose pace follows a Markov chain. They meet, stand in a ring by a force
model, or walk abreast, and part. Unlike the paper's, they step around each other and around o-spaces, and
those who have arrived are a group while they wait for the rest.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from ..records.errors import InputError
from ..records.files import AnyPath, make_folder
from ..records.groups import Groups
from ..records.limits import MAX_FRAME_PEOPLE
from ..records.pose import Floats, Indices
from ..records.table import Texts
from ..records.tracks import Tracks

Points = NDArray[np.complex128]
"""Places and velocities on the floor, as x + iy."""

FLOOR_EACH_M2 = 12.0
MAX_ROWS = 20_000_000
MAX_STEP_S = 0.2
WARM_UP_S = 16.0
"""Run and thrown away, so that the first frame already has groups."""

PACES = np.array([0.0, 0.8, 1.35])
"""The Markov chain's states, in m/s: pausing, strolling, walking."""
NEXT_PACE = np.array([[0.0, 0.5, 0.5], [0.4, 0.0, 0.6], [0.35, 0.65, 0.0]]).cumsum(axis=1)
GROUP_SIZES = np.repeat([2, 3, 4, 5, 6], [9, 5, 3, 2, 1])
LARGEST_GROUP = 8
LIFE_S = (20.0, 100.0)
MEAN_S = {"pace": 8.0, "meet": 25.0, "join": 12.0, "leave": 150.0}
"""The mean wait before a person does each thing."""
BODY_M = 0.42
"""No two people come closer than this."""


@dataclass(frozen=True)
class Scene:
    tracks: Tracks
    groups: Groups

    def write(self, folder: AnyPath) -> None:
        """Write `tracks.csv` and `groups.csv`."""
        out = make_folder(folder)
        self.tracks.write(out / "tracks.csv")
        self.groups.write(out / "groups.csv")


def generate(
    people: int = 20,
    minutes: float = 5.0,
    size: float | None = None,
    seed: int = 0,
    moving_share: float = 0.3,
    rate: float = 5.0,
    progress: Callable[[range], Iterable[int]] = iter,
) -> Scene:
    """A scene on a square floor of side `size` metres, at `rate` frames a second.

    `moving_share` of the groups walk off together once all have arrived. With no size, each has 12 m².
    """
    _check("people", people, 1, MAX_FRAME_PEOPLE)
    size = max(8.0, math.sqrt(people * FLOOR_EACH_M2)) if size is None else size
    _check("size", size, max(3.0, math.ceil(math.sqrt(people))), 100_000)
    _check("moving-share", moving_share, 0, 1)
    _check("rate", rate, 0.1, 100)
    _check("seed", seed, 0, 2**64)
    _check("minutes", minutes, 0.001, min(24 * 60, MAX_ROWS / (60 * rate * people)))
    frames, substeps = max(1, round(minutes * 60 * rate)), math.ceil(1 / rate / MAX_STEP_S)
    crowd = _Crowd(people, size, moving_share, np.random.default_rng(seed))
    while crowd.now < 0:
        crowd.step(MAX_STEP_S)
    place, heading = np.empty((frames, people), complex), np.empty((frames, people))
    label = np.empty((frames, people), np.int32)
    for frame in progress(range(frames)):
        place[frame], heading[frame], label[frame] = crowd.place, np.angle(crowd.facing), crowd.labels()
        for _ in range(substeps):
            crowd.step(1 / rate / substeps)
    t = np.repeat((np.arange(frames) / rate).round(6), people)
    ids = [f"p{number:0{len(str(people))}}" for number in range(1, people + 1)]
    who = Texts(ids, np.tile(np.arange(people, dtype=np.int32), frames))
    names = Texts(["", *(f"g{number}" for number in range(1, crowd.founded + 1))], label.ravel())
    xy = place.view(float).reshape(-1, 2).round(3)
    return Scene(Tracks(t, who, xy, {"heading": heading.ravel().round(3)}), Groups(t, who, names))


def _check(name: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise InputError(f"--{name} cannot be {value}. For this scene, choose from {least:g} to {most:g}.")


class _Crowd:
    """Everyone belongs to a party, which has a centre and a course. Someone alone is a party of one."""

    def __init__(self, count: int, size: float, moving_share: float, random: np.random.Generator) -> None:
        self.count, self.size, self.moving_share, self.random = count, size, moving_share, random
        self.now, self.founded = -WARM_UP_S, 0
        # For each person
        self.place: Points = random.uniform(0.3, size - 0.3, 2 * count).view(complex)
        self.velocity: Points = np.zeros(count, complex)
        self.facing: Points = np.exp(1j * random.uniform(0, math.tau, count))
        self.party: Indices = np.arange(count)
        self.arrived = np.zeros(count, bool)
        self.free_at = np.full(count, self.now)
        self.drift = random.normal(size=(3, count))
        """Slow noise in where each person faces and stands."""
        # For each party
        self.centre: Points = self.place.copy()
        self.course: Points = self.facing.copy()
        self.sway = random.normal(size=(2, count))
        """The Gauss-Markov noise in turning and speed."""
        self.pace = random.integers(len(PACES), size=count)
        self.name = np.zeros(count, np.int32)
        self.spacing, self.opening = np.ones(count), np.zeros(count)
        self.sets_off, self.ends = np.full(count, np.inf), np.full(count, np.inf)
        self.walking = np.ones(count, bool)

    def labels(self) -> NDArray[np.int32]:
        there = np.bincount(self.party[self.arrived], minlength=self.count)
        return self.name[self.party] * (self.arrived & (there[self.party] > 1))

    def step(self, dt: float) -> None:
        self.now += dt
        self._socialise(dt)
        for noise, memory_s in ((self.drift, 8.0), (self.sway, 3.0)):
            kept = math.exp(-dt / memory_s)
            noise *= kept
            noise += math.sqrt(1 - kept**2) * self.random.normal(size=noise.shape)
        sizes = self._sizes()
        walks = self.walking[self.party]
        in_ring, gaze = self._in_ring(sizes)
        wanted = np.where(walks, self._abreast(sizes, dt), in_ring)
        near, dodge = self._dodges(wanted, sizes)
        # A walking party bends its course with its members, so that it passes an obstacle as one.
        self.course = _unit(self.course + dt * _sums(self.party, dodge, self.count) / np.maximum(sizes, 1))
        self.velocity += (_capped(wanted + dodge, 1.9) - self.velocity) * (1 - math.exp(-dt / 0.35))
        self.place += self.velocity * dt
        self._keep_apart(*near)
        moves = np.abs(self.velocity) > np.where(self.arrived & ~walks, 0.6, 0.25)
        aim: Points = np.where(moves, self.velocity, np.where(walks, self.course[self.party], gaze))
        turn = np.angle(aim / self.facing) + np.where(moves, 0.1, 0.3) * self.drift[0]
        self.facing *= np.exp(1j * turn * (1 - math.exp(-dt / 0.3)))

    def _sizes(self) -> Indices:
        return np.bincount(self.party, minlength=self.count)

    def _radius(self, sizes: Indices) -> Floats:
        """Of the ring on which neighbours stand `spacing` apart. They stand closer in a larger ring."""
        around = np.maximum(sizes, 2)
        return self.spacing * (2 / around) ** 0.25 / (2 * np.sin(np.pi / around))

    def _socialise(self, dt: float) -> None:
        """Parties change pace, form, gain and lose members, set off and break up."""
        dice = self.random.random((len(MEAN_S), self.count)) / dt
        waits = MEAN_S | {"meet": 4.0} if self.now < 4 - WARM_UP_S else MEAN_S
        does = {name: roll < 1 / waits[name] for name, roll in zip(waits, dice, strict=True)}
        sizes = self._sizes()
        for party in np.flatnonzero(does["pace"]):
            self.pace[party] = NEXT_PACE[self.pace[party]].searchsorted(self.random.random())
        for person in np.flatnonzero(
            (self.ends[self.party] < self.now) | (does["leave"] & (sizes[self.party] > 2))
        ):
            self._leave(int(person))
        free = (self._sizes()[self.party] == 1) & (self.free_at < self.now)
        for person in np.flatnonzero(free & (does["meet"] | does["join"])):
            if free[person]:
                (self._meet if does["meet"][person] else self._join)(int(person), free)
        waiting = np.bincount(self.party[~self.arrived], minlength=self.count) > 0
        self.walking |= (self.sets_off < self.now) & ~waiting

    def _leave(self, person: int) -> None:
        old, sizes = self.party[person], self._sizes()
        new = self.party[person] = old if sizes[old] == 1 else sizes.argmin()
        outward = self.place[person] - self.centre[old] + 0.3 * self.velocity[person]
        self.course[new] = np.exp(1j * (np.angle(outward) + self.random.normal(0, 0.3)))
        self.walking[new], self.ends[new], self.pace[new] = True, np.inf, self.random.integers(1, len(PACES))
        self.arrived[person], self.free_at[person] = False, self.now + self.random.uniform(5, 15)

    def _meet(self, host: int, free: NDArray[np.bool_]) -> None:
        """Call the nearest free people to a clear spot between them."""
        random, others = self.random, np.flatnonzero(free)
        distance = np.abs(self.place[others] - self.place[host])
        nearest = distance.argsort()[: random.choice(GROUP_SIZES)]
        members, party = others[nearest[distance[nearest] < 15]], int(self.party[host])
        self.spacing[party] = random.uniform(0.7, 1.35)
        radius = self._radius(np.where(np.arange(self.count) == party, len(members), self._sizes()))
        spot = self._inside(
            self.place[members].mean() + random.normal(0, 0.5, 2).view(complex), radius[party] + 0.3
        )
        if (
            len(members) < 2
            or (np.abs(self.centre - spot) < radius + radius[party] + 0.7)[~self.walking].any()
        ):
            return
        self.founded += 1
        self.party[members], free[members] = party, False
        self.centre[party], self.walking[party], self.name[party] = spot[0], False, self.founded
        self.opening[party] = random.choice([0, 0, 0.7, -0.7])
        # Groups from the warm-up are met part of the way through their lives.
        self.ends[party] = self.now + random.uniform(*LIFE_S) if self.now > 0 else random.uniform(3, 60)
        self.sets_off[party] = (
            self.now + random.uniform(3, 8) if random.random() < self.moving_share else np.inf
        )

    def _join(self, person: int, free: NDArray[np.bool_]) -> None:
        """Head for the nearest group that will stay where it is."""
        open_to_more = ~self.walking & np.isinf(self.sets_off) & (self.ends > self.now + 10)
        distance = np.where(open_to_more, np.abs(self.centre - self.place[person]), np.inf)
        party = distance.argmin()
        if distance[party] < 4 and self._sizes()[party] < LARGEST_GROUP:
            self.party[person], free[person] = party, False

    def _ranks(self, key: Floats, sizes: Indices) -> tuple[Indices, Indices, Indices]:
        """People in order of party and key; where each one's party starts in that order; their rank in it."""
        order = np.lexsort((key, self.party))
        first = (sizes.cumsum() - sizes)[self.party]
        return order, first, order.argsort() - first

    def _in_ring(self, sizes: Indices) -> tuple[Points, Points]:
        """The force model: the centre draws each member to the ring, and two neighbours push along it."""
        offset, size = self.place - self.centre[self.party], sizes[self.party]
        outward, radius = _unit(offset), self._radius(sizes)[self.party]
        beyond = np.abs(offset) - radius * (1 + 0.1 * self.drift[1])
        self.arrived |= ~self.walking[self.party] & (beyond < 0.5)
        angle = np.angle(offset)
        order, first, rank = self._ranks(angle, sizes)
        ahead, behind = (
            side * (angle[order[first + (rank + side) % size]] - angle) % math.tau for side in (1, -1)
        )
        along = np.clip(0.25 * (ahead - behind) + 0.4 * self.drift[2] / size, -0.35, 0.35) * (beyond < 1.5)
        # Two people often stand in an L, and open to the same side.
        opening = np.where(
            size == 2,
            self.opening[self.party]
            * np.where(order[first] < order[first + size - 1], 1, -1)
            * (2 * rank - 1),
            0,
        )
        pull = np.clip(1.2 * beyond, -0.5, 1.2 + 0.15 * self.drift[1])
        return outward * (1j * along * (np.abs(along) > 0.06) - pull), -outward * np.exp(1j * opening)

    def _abreast(self, sizes: Indices, dt: float) -> Points:
        """Walkers follow their party's course side by side: three in a slight V, five or more in two rows."""
        middle = _sums(self.party, self.place, self.count) / np.maximum(sizes, 1)
        self.centre = np.where(self.walking, middle, self.centre)
        ahead = self.centre + 2 * self.course
        wall = self._inside(ahead, 0.8) - ahead
        turn = 0.2 * self.sway[0] * (self.pace > 0) + np.minimum(np.abs(wall), 1) * np.sign(
            (wall / self.course).imag
        )
        self.course *= np.exp(1j * turn * dt)
        pace = np.where(sizes > 1, 0.85 * PACES[np.maximum(self.pace, 1)] + 0.1, PACES[self.pace])
        speed = pace * (1 + 0.12 * self.sway[1]) / (1 + 0.3 * np.abs(wall))
        course, size = self.course[self.party], sizes[self.party]
        offset = (self.place - self.centre[self.party]) / course
        *_, rank = self._ranks(offset.imag, sizes)
        side = (rank - (size - 1) / 2) * (0.4 + 0.35 * self.spacing[self.party])
        slot = np.where(size > 4, 0.55j * side + rank % 2 - 0.5, 1j * side + 0.2 * np.abs(side))
        slot += 0.12 * self.drift[1] + 0.06j * self.drift[2]
        return course * (speed[self.party] + (size > 1) * _capped(slot - offset, 0.6))

    def _dodges(self, wanted: Points, sizes: Indices) -> tuple[tuple[Indices, Indices], Points]:
        """The pairs who are near, and each person's step aside from whatever they are about to hit."""
        rings = np.flatnonzero(~self.walking & (sizes > 1))
        place, party = np.append(self.place, self.centre[rings]), np.append(self.party, rings)
        velocity = np.append(wanted, np.zeros(len(rings)))
        reach = np.append(np.full(self.count, 0.42), self._radius(sizes)[rings] + 0.15)
        a, b = (
            KDTree(place.view(float).reshape(-1, 2), balanced_tree=False)
            .query_pairs(3.0, output_type="ndarray")
            .T
        )
        gap, closing = place[a] - place[b], velocity[a] - velocity[b]
        soon = np.clip(-(gap * closing.conj()).real / (np.abs(closing) ** 2 + 1e-6), 0, 2.0)
        miss = gap + closing * (soon + 0.02j)  # head on, both keep to the same hand
        depth = np.maximum(0, 1 - np.abs(miss) / (reach[a] + reach[b])) * (party[a] != party[b])
        push = _unit(miss) * 2.2 * depth / (1 + soon)
        dodge = (_sums(a, push, len(place)) - _sums(b, push, len(place)))[: self.count]
        close = (b < self.count) & (np.abs(gap) < 1.5)
        return (a[close], b[close]), dodge * np.where(np.abs(wanted) < 0.4, 0.15, 1)

    def _keep_apart(self, a: Indices, b: Indices) -> None:
        for _ in range(20):
            self.place = self._inside(self.place, 0.1)
            gap = self.place[a] - self.place[b]
            touch = np.abs(gap) < BODY_M
            if not touch.any():
                return
            push = (_unit(gap[touch]) * (BODY_M + 0.02) - gap[touch]) / 2
            self.place += _sums(a[touch], push, self.count) - _sums(b[touch], push, self.count)

    def _inside(self, places: Points, margin: float) -> Points:
        return places.view(float).clip(margin, self.size - margin).view(complex)


def _unit(vectors: Points) -> Points:
    return (vectors + 1e-12) / np.abs(vectors + 1e-12)


def _capped(vectors: Points, most: float) -> Points:
    return vectors * (most / np.maximum(np.abs(vectors), most))


def _sums(index: Indices, vectors: Points, count: int) -> Points:
    sums = np.zeros(count, complex)
    np.add.at(sums, index, vectors)
    return sums
