"""Varied bodies and furniture for the depth renderer, as lists of (kind, centre, half axes as columns)."""

import math

import numpy as np

BALL, ROD, BOX = range(3)


def rotation(axis, angle):
    matrix, i, j = np.eye(3), (axis + 1) % 3, (axis + 2) % 3
    matrix[i, i] = matrix[j, j] = math.cos(angle)
    matrix[j, i], matrix[i, j] = math.sin(angle), -math.sin(angle)
    return matrix


def ball(centre, radii, kind=BALL):
    return kind, np.array(centre, float), np.eye(3) * radii


def box(centre, size, heading=0.0):
    return BOX, np.array(centre, float), rotation(2, heading) * size / 2


def limb(start, swing, spread, length, radius):
    """A segment that hangs from `start`, swung forwards and spread to the left; and where it ends."""
    turn = rotation(0, spread) @ rotation(1, -swing)
    end = start - turn[:, 2] * length
    return (ROD, (start + end) / 2, turn * [radius, radius, length / 2 + radius / 3]), end


def moved(solids, turn, shift):
    return [(kind, turn @ centre + shift, turn @ axes) for kind, centre, axes in solids]


class Body:
    """One person's build, clothes and habits. Built 1.75 m tall facing +x, and then scaled.

    A `plain` body is a dummy: a ball on a barrel, with few signs of which side is its front.
    """

    SEAT_DROP = 0.4

    def __init__(self, rng, height=None, seated=False, plain=False):
        u = rng.uniform
        self.height = height or float(np.clip(rng.normal(1.71, 0.1), 1.48, 2.0))
        self.wide, self.deep, self.arm, self.leg = u([0.15, 0.095, 0.04, 0.065], [0.22, 0.155, 0.062, 0.095])
        self.seated, self.feet = seated, not plain or rng.random() < 0.5
        self.top = self.height * (1 - seated * self.SEAT_DROP / 1.75)
        self.lean, self.phase, self.stance = u(-0.06, 0.13 + 0.2 * seated), u(0, 100), u(0, 0.09)
        self.last, self.stride = None, 0.0
        wide, deep, shoulder, skull = self.wide, self.deep, u(1.38, 1.46), u(0.92, 1.25)
        self.shoulder, self.neck = shoulder, np.array([u(-0.01, 0.06), 0, 1.75 - 0.115 * skull])
        self.trunk = [
            ball((0, 0, shoulder - 0.16), (deep, wide, 0.24)),
            ball((-0.01, 0, shoulder - 0.02), (u(0.06, 0.1), wide + u(0.01, 0.05), u(0.06, 0.1))),
            ball(
                (u(-0.01, 0.04), 0, 1.08),
                (deep * u(0.85, 1.15), wide * u(0.8, 1), 0.3),
                rng.choice([BALL, ROD]),
            ),
            ball((-u(0, 0.03), 0, 0.9), (deep, wide * u(0.85, 1.05), 0.17)),
            ball((self.neck[0] / 3, 0, 1.51), (*[u(0.05, 0.075)] * 2, 0.09), ROD),
        ]
        self.head = [ball((0, 0, 0), np.array([u(0.088, 0.102), u(0.074, 0.088), 0.115]) * skull)]
        extras = [
            (0.75, self.head, ball((0.045, 0, -0.07), (0.06, 0.055, 0.065))),  # jaw
            (0.75, self.head, ball((0.095 * skull, 0, -0.02), (0.025, 0.018, 0.03))),  # nose
            (0.25, self.head, ball((-0.05, 0, -0.1), (0.08, u(0.08, 0.12), u(0.12, 0.2)))),  # long hair
            (0.15, self.trunk, ball((-0.09, 0, shoulder + 0.06), (0.09, 0.13, 0.09))),  # hood
            (0.15, self.trunk, ball((-deep - 0.05, 0, 1.2), (u(0.07, 0.13), 0.16, 0.24))),  # rucksack
            (0.3, self.trunk, ball((deep * 0.5, 0, shoulder - 0.17), (0.08, wide * 0.8, 0.08))),  # chest
            (0.25, self.trunk, ball((0, 0, 0.95), (deep + 0.02, wide + 0.02, u(0.2, 0.45)), ROD)),  # coat
            (0.1, self.trunk, ball((0, wide + 0.1, u(0.6, 1)), (0.17, 0.07, 0.16))),  # bag
            (0.05, self.trunk, box((deep + 0.17, 0, u(1, 1.25)), u(0.1, 0.4, 3))),  # parcel
        ]
        for chance, part, solid in extras:
            if rng.random() < chance:
                part.append(solid)
        # Swing, spread, bend and the forearm's spread, for: hanging, with a glass, folded, pointing, raised.
        habits = [
            (0, 0.1, 0.15, 0),
            (0.1, 0.1, 1.5, -0.3),
            (0.3, 0.05, 0.9, -1.3),
            (0.9, 0.3, 0.6, 0),
            (1.3, 0.5, 1.4, 0),
        ]
        chosen = rng.choice(5, 2, p=[0.62, 0.2, 0.1, 0.05, 0.03])
        self.arms = np.array(habits)[chosen] + rng.normal(0, [0.1, 0.06, 0.15, 0.1], (2, 4))
        if plain:
            self.lean, self.neck[0] = 0, u(0, 0.04) * rng.integers(2)
            barrel = ball((0, 0, 1.15), (deep, wide + u(0, 0.04), u(0.3, 0.38)), rng.choice([BALL, ROD]))
            self.trunk, self.head = [barrel, self.trunk[4]], self.head[: rng.integers(1, 3)]
            self.arms = np.array([(0, u(0, 0.15), 0, 0)] * 2)

    def at(self, t, x, y, heading):
        """The body at this pose. It strides when it has moved since the last call."""
        if self.last and t > self.last[0]:
            step = math.hypot(x - self.last[1], y - self.last[2])
            self.stride += (min(0.4, 0.35 * step / (t - self.last[0])) - self.stride) * min(
                1, 4 * (t - self.last[0])
            )
            self.phase += step * 4.5
        self.last = t, x, y
        swing, idle = self.stride * math.sin(self.phase), t + self.phase
        glance = rotation(2, 0.5 * math.sin(0.4 * idle)) @ rotation(1, 0.15 + 0.2 * math.sin(0.23 * idle))
        upper, lower = self.trunk + moved(self.head, glance, self.neck), []
        for side, (forward, spread, bend, inward) in zip((1, -1), self.arms, strict=True):
            joint = np.array([0, side * (self.wide + 0.015), self.shoulder - 0.02])
            arm, elbow = limb(joint, forward - side * swing * 0.7, side * spread, 0.3, self.arm)
            bend += forward - side * swing + 0.15 * math.sin(0.9 * idle + side)
            forearm, _ = limb(elbow, bend, side * inward, 0.38, self.arm * 0.8)
            upper += [arm, forearm]
            hip, raised = np.array([0, side * 0.09, 0.9]), 1.5 if self.seated else side * swing
            thigh, knee = limb(hip, raised, side * self.stance, 0.43, self.leg)
            shin, ankle = limb(knee, side * swing - self.stride * 0.6 - 0.05, 0, 0.41, self.leg * 0.72)
            lower += [thigh, shin, ball(ankle + np.array([0.06, 0, -0.02]), (0.135, 0.05, 0.05))][
                : 2 + self.feet
            ]
        bow, chest = rotation(1, self.lean), np.array([0, 0, 1.2])
        solids = lower + moved(upper, bow, chest - bow @ chest)
        if self.seated:
            solids += [box((0, 0, 0.8), (0.45, 0.45, 0.06)), box((-0.22, 0, 1.1), (0.05, 0.42, 0.4))]
        turn = rotation(2, heading) * self.height / 1.75
        return moved(solids, turn, np.array([x, y, self.top - self.height]))


def furniture(rng, x, y):
    """One random piece, with its foot at (x, y). Several kinds are as tall and as narrow as a person."""
    u, kind = rng.uniform, rng.integers(11)
    tall = u(1.1, 2.1)
    pole = ball((0, 0, tall / 2), (0.025, 0.025, tall / 2), ROD)
    if kind == 0:  # a desk with screens and boxes
        solids = [box((0, 0, 0.74), (0.8, 1.6, 0.05)), box((0, 0.7, 0.37), (0.7, 0.05, 0.74))]
        solids += [
            box((u(-0.3, 0.3), u(-0.7, 0.7), u(0.9, 1.15)), u(0.05, 0.55, 3), u(0, 3)) for _ in range(3)
        ]
    elif kind == 1:  # a cabinet
        solids = [box((0, 0, tall / 2), (u(0.25, 0.7), u(0.3, 1.4), tall))]
        solids += [box((0, u(-0.2, 0.2), tall + 0.1), u(0.15, 0.4, 3), u(0, 3))] * rng.integers(2)
    elif kind == 2:  # a poster board
        solids = [pole, box((0, 0, tall - 0.4), (0.04, u(0.4, 1.4), u(0.5, 1.1)))]
    elif kind == 3:  # a standard lamp
        solids = [pole, ball((0, 0, tall), (*[u(0.08, 0.25)] * 2, u(0.08, 0.2)), rng.choice([BALL, ROD]))]
    elif kind == 4:  # a plant
        solids = [pole, ball((0, 0, 0.2), (0.2, 0.2, 0.2), ROD)]
        solids += [ball((*rng.normal(0, 0.17, 2), u(0.6, tall)), u(0.02, 0.18, 3)) for _ in range(14)]
    elif kind == 5:  # a pillar or a bin
        tall = u(0.9, 3)
        solids = [ball((0, 0, tall / 2), (*[u(0.08, 0.3)] * 2, tall / 2), ROD)]
    elif kind == 6:  # a chair with a high back
        solids = [box((0, 0, 0.45), (0.5, 0.5, 0.08)), ball((-0.25, 0, u(0.7, 0.95)), (0.06, 0.25, 0.35))]
    elif kind == 7:  # shelves
        solids = [box((0, 0, z), (0.35, 1, 0.03)) for z in np.arange(0.3, tall, 0.4)]
        solids += [box((0, u(-0.5, 0.5), u(0.4, tall)), u(0.1, 0.4, 3)) for _ in range(6)]
    elif kind in (8, 9):  # a heap of anything
        places = np.c_[rng.normal(0, 0.3, (9, 2)), u(0.3, tall, 9)]
        solids = [box(place, u(0.08, 0.6, 3), u(0, 3)) for place in places[:6]]
        solids += [ball(place, u(0.06, 0.3, 3), rng.choice([BALL, ROD])) for place in places[6:]]
    else:  # a coat stand
        solids = [pole]
        solids += [
            ball((*u(-0.15, 0.15, 2), tall - u(0.45, 0.7)), (*u(0.06, 0.17, 2), 0.45)) for _ in range(2)
        ]
    return moved(solids, rotation(2, u(0, 2 * np.pi)), np.array([x, y, 0]))
