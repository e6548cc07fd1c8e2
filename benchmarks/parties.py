"""Synthetic standing parties to train on: tight or loose, crowded or roomy, in circles and open arcs.

Each party draws its own habits, so that a model cannot lean on one room's distances.
"""

import numpy as np

from ospace.records.pose import Frame


class Party:
    """Positions are complex. Everyone has a place in a formation, and walks there when it changes."""

    def __init__(self, rng):
        self.rng = rng
        self.n = n = rng.integers(5, 23)
        self.spacing = np.exp(rng.uniform(np.log(0.65), np.log(1.25)))
        self.elbow_room, self.earshot = rng.uniform(0.6, 1.1), rng.uniform(0.9, 1.3)
        self.room = self.spacing * np.sqrt(n) * rng.uniform(0.2, 0.9)
        self.usual_size, self.alone = rng.uniform(2, 6.5), rng.uniform(0, 0.8) ** 3
        self.openness, self.ragged = rng.uniform(0, 1), rng.uniform(0.05, 0.25)
        self.splitting = rng.uniform(0, 0.3)
        if rng.random() < 0.08:  # a large, orderly circle
            self.usual_size, self.openness = rng.uniform(9, 16), 0.2 * self.openness
        sizes = np.where(rng.random(n) < self.alone, 1, 2 + rng.poisson(self.usual_size - 2, n))
        self.group = np.repeat(np.arange(n), sizes)[:n]
        self.place, self.focus = np.full(n, 1e3 + 0j), np.full(n, 1e3 + 0j)
        for group in np.unique(self.group):
            self.arrange(group, self.scatter(self.room))

    def scatter(self, spread, count=None):
        return self.rng.normal(0, spread, count) + 1j * self.rng.normal(0, spread, count)

    def arrange(self, group, near):
        """Lay a formation out, as close to `near` as the other formations leave room for."""
        rng, members = self.rng, self.group == group
        size = members.sum()
        if not size:
            return
        behind = rng.binomial(max(size - 4, 0), 0.5 * self.openness)
        steps = np.exp(rng.normal(0, self.ragged, size - behind))
        places = steps.sum() + rng.uniform(0, 1.6) * self.openness * min(size, 4)
        # The more they are, the closer they stand, so that everyone stays within earshot.
        spacing = self.spacing * (3 / np.clip(size, 2, 7)) ** 0.4
        chord = 2 * np.sin(np.pi / max(places, 2))
        radius = min(spacing / chord, self.earshot * max(1, size / 7) * self.spacing**0.5)
        spacing = radius * chord
        angles = 2 * np.pi * steps.cumsum() / places
        angles = np.r_[angles, rng.uniform(angles[0], angles[-1], behind)]
        radii = radius + spacing * (
            rng.normal(0, self.ragged, size) + 0.7 * (np.arange(size) >= size - behind)
        )
        shape = (np.maximum(radii, 0.25) * np.exp(1j * angles))[angles.argsort()]
        turns = np.exp(2j * np.pi * rng.random(200))
        centres = near + self.scatter(1, 200) * np.linspace(0, 2, 200) ** 2 * spacing
        tries = centres[:, None] + turns[:, None] * shape
        others, theirs = self.place[~members], self.focus[~members]
        cramped = (np.abs(tries[:, :, None] - others) < self.elbow_room * spacing).any(axis=(1, 2))
        cramped |= (np.abs(centres[:, None] - others) < (radius + 0.5 * spacing) * (size > 1)).any(axis=1)
        o_spaces = (np.abs(others - theirs).clip(max=1.5 * spacing) + 0.3 * spacing) * self.accompanied()[
            ~members
        ]
        cramped |= (np.abs(tries[:, :, None] - theirs) < o_spaces).any(axis=(1, 2))
        best = cramped.argmin() if not cramped.all() else np.abs(centres).argmax()
        # Members keep their order around the circle.
        order = np.flatnonzero(members)[np.angle(self.place[members] - centres[best]).argsort()]
        self.place[order] = tries[best][np.angle(tries[best] - centres[best]).argsort()]
        self.focus[members] = centres[best]

    def accompanied(self):
        return np.bincount(self.group)[self.group] > 1

    def split(self, person):
        """Someone starts a second conversation with their neighbours. Nobody takes more than a step."""
        (members,) = (self.group == self.group[person]).nonzero()
        members = members[np.abs(self.place[members] - self.place[person]).argsort()]
        parts, focus = np.split(members, [self.rng.integers(2, len(members) // 2 + 1)]), self.focus[person]
        self.group[parts[0]] = self.group.max() + 1
        for part in parts:
            middle = self.place[part].mean()
            self.place[part] += self.rng.uniform(0, 0.3) * (middle - focus) + 0.15 * (
                middle - self.place[part]
            )
            self.focus[part] = 0.8 * self.place[part].mean() + 0.2 * focus

    def speakers(self, talk):
        """The place of each person's most talkative companion."""
        companions = (self.group[:, None] == self.group) & ~np.eye(self.n, dtype=bool)
        return np.where(self.accompanied(), self.place[(companions * talk).argmax(axis=1)], self.focus)

    def mingle(self):
        """Someone joins another group, goes off alone, or starts a new group. Gives those who move."""
        rng = self.rng
        mover, other = rng.choice(self.n, 2, replace=False)
        if rng.random() < self.splitting and np.count_nonzero(self.group == self.group[mover]) > 3:
            self.split(mover)
            return []
        movers, target, near = [mover], self.group[other], self.focus[other]
        if rng.random() < self.alone + 1 / self.usual_size:
            target, near = self.group.max() + 1, self.scatter(self.room)
            if rng.random() > self.alone:
                movers.append(np.abs(self.place - self.place[mover]).argsort()[1])
        if target == self.group[mover]:
            return []
        self.group[movers], self.place[movers], self.focus[movers] = target, 1e3, 1e3
        self.arrange(target, near)
        return movers

    def frames(self, seconds):
        """Yield each frame with its labels, as each person's group. "" is alone.

        Only a frame in three seconds has labels, so that a party with a fast tracker counts no more.
        """
        rng, n = self.rng, self.n
        period, stay = (
            rng.choice([0.33, 1, 3], p=[0.1, 0.2, 0.7]),
            np.exp(rng.uniform(np.log(60), np.log(600))),
        )
        askew, glancing = rng.uniform(0.1, 0.5), rng.uniform(0, 0.85) ** 2
        swaying, jitter = rng.uniform(0, 0.4) ** 2, rng.uniform(0, 0.5) ** 3
        kept = np.exp(-period / np.array([[20], [20], [30], [1.5]]))
        whims, z, arrived = rng.normal(0, 1, (4, n)), self.place.copy(), np.ones(n, bool)
        # A body faces the formation's focus, and a head turns to whoever speaks.
        talk, attentive = rng.random(n), rng.choice([0, rng.uniform(0.3, 1)])
        ids = [str(person) for person in range(n)]
        for step, t in enumerate(np.arange(0, seconds, period)):
            for _ in range(rng.poisson(n * period / stay)):
                arrived[self.mingle()] = False
            whims = kept * whims + np.sqrt(1 - kept**2) * rng.normal(0, 1, (4, n))
            ahead = self.place - z
            z += ahead * np.minimum(1, np.where(arrived, 0.4, 0.7) * period / (np.abs(ahead) + 1e-9))
            arrived |= np.abs(self.place - z) < 0.4
            talk = np.where(rng.random(n) < period / 12, rng.random(n), talk)
            watched = self.focus + attentive * (self.speakers(talk) - self.focus)
            facing = np.angle(np.where(arrived, watched - z, ahead))
            heading = facing + askew * whims[2] + glancing * whims[3]
            xy = np.column_stack([z.real, z.imag]) + swaying * whims[:2].T + rng.normal(0, jitter, (n, 2))
            labels = np.where(arrived & self.accompanied(), self.group.astype(str), "")
            groups = None if step % round(3 / period) else dict(zip(ids, labels.tolist(), strict=True))
            yield Frame.of(float(t), ids, xy, heading), groups
