"""Textbook gestures, acted by moving the limbs of two standing people.

SBU's tracker loses the arms in an embrace and smooths a handshake flat. A model that had seen only its clips
would learn those faults, and miss the same gestures under a better tracker.
"""

import numpy as np
from numpy.random import Generator

from .body import ELBOWS, FEET, HANDS, HEAD, HIPS, KNEES, SHOULDERS, Floats, length, unit
from .variations import middle, ramp, turn, walk

FRAMES = 36
RIGHT = 1

GAPS = {
    "shaking_hands": (0.7, 1.2),
    "exchanging": (0.7, 1.3),
    "hugging": (0.6, 1.4),
    "pushing": (0.55, 1.0),
    "punching": (0.65, 1.15),
    "kicking": (0.8, 1.35),
}
"""The gestures that puppets know, and how many metres apart they begin."""

_DONE = np.linspace(0, 1, FRAMES)
_X, _Y, _Z = np.eye(3)


def acted(gesture: str, first: Floats, second: Floats, random: Generator) -> Floats:
    """Frames of a gesture by two skeletons that stand at the origin and face along X."""
    pair = np.repeat(np.stack([first, second])[None], FRAMES, 0)
    a, b = pair[:, 0], pair[:, 1]
    turn(a, random.normal(0, 0.2))
    turn(b, np.pi + random.normal(0, 0.25))
    gap = random.uniform(*GAPS[gesture])
    b[..., 0] += gap
    if gesture == "hugging":
        _hug(a, b, gap, random)
    elif gesture in ("shaking_hands", "exchanging"):
        _meet(a, b, random, shaking=gesture == "shaking_hands")
    else:
        _strike(a, b, gesture, random)
    return pair


def _hug(a: Floats, b: Floats, gap: float, random: Generator) -> None:
    held = _pulse(0.3, random.uniform(0.65, 1.2), 0.3)
    closing, share = gap - random.uniform(0.18, 0.42), random.random()
    for person, part, ahead in ((a, share, 1), (b, 1 - share, -1)):
        walk(person, ahead * part * closing * held, 0.0, random)
        _lean(person, ahead * random.uniform(-0.02, 0.1) * held)
    for person, other, ahead in ((a, b, 1), (b, a, -1)):
        for side, out in ((0, ahead * _Y), (RIGHT, -ahead * _Y)):
            back = _chest(other) + ahead * random.uniform(-0.1, 0.18) * _X + random.uniform(-0.25, 0.25) * _Z
            wide = random.uniform(0.05, 0.25) + 0.25 * (1 - held[:, None])
            _reach(person, side, back + wide * out, held * (random.random() < 0.93), random, out - 0.4 * _Z)


def _meet(a: Floats, b: Floats, random: Generator, *, shaking: bool) -> None:
    """Hands that shake come together, stay, and go up and down. In an exchange they touch and part."""
    place = (_chest(a) + _chest(b)) / 2 + random.normal((0, 0, -0.08), (0.04, 0.03, 0.06))
    if shaking:
        pumps = random.uniform(0.005, 0.06) * np.sin(2 * np.pi * random.uniform(3, 6) * _DONE)
        place = place + (pumps * _pulse(0.3, 0.7, 0.1))[:, None] * _Z
    for person, ahead in ((a, 1), (b, -1)):
        when = 0.46 - ahead * random.uniform(0, 0.08)
        share = (
            _pulse(random.uniform(0.15, 0.3), 0.78, 0.2) if shaking else _pulse(when - 0.04, when + 0.08, 0.3)
        )
        _lean(person, ahead * random.uniform(0, 0.1) * share)
        sides = [RIGHT] if shaking else [[0], [RIGHT], [RIGHT], [0, RIGHT]][random.integers(4)]
        for side in sides:
            if not shaking and random.random() < 0.6:  # the thing is carried before, or afterwards
                carried = _chest(person) + ahead * 0.25 * _X - 0.15 * _Z
                _reach(person, side, carried, ramp(ahead * (0.5 - _DONE), 0, 0.1), random)
            short = random.uniform(0, 0.08 if shaking else 0.15)
            beside = (len(sides) - 1) * (0.1 - 0.2 * side) * _Y
            _reach(person, side, place + ahead * (beside - short * _X), share, random)


def _strike(a: Floats, b: Floats, gesture: str, random: Generator) -> None:
    when = random.uniform(0.35, 0.5)
    blow = _pulse(when, when + (0.12 if gesture == "pushing" else 0.03), random.uniform(0.13, 0.3))
    walk(a, random.uniform(0, 0.25) * ramp(_DONE, 0, when), 0.0, random)
    _lean(a, random.uniform(0, 0.13) * (-blow if gesture == "kicking" else blow))
    if gesture == "kicking":
        _reach(
            a,
            RIGHT + FEET.start - HANDS.start,
            b[:, HIPS.start] - random.uniform(0.1, 0.65) * _Z,
            blow,
            random,
        )
    elif gesture == "punching":
        _reach(
            a,
            RIGHT,
            a[:, HEAD] + (0.15, -0.25, -0.2),
            _pulse(when - 0.2, when, 0.2) * random.random(),
            random,
        )
        _reach(a, RIGHT, b[:, HEAD] - random.uniform(0, 0.3, 3) * (1, 0.3, 1), blow, random)
    else:
        for side in (0, RIGHT):
            target = _chest(b) + np.array([-0.1, 0.14 - 0.28 * side, random.uniform(0, 0.2)])
            _reach(a, side, target, blow, random)
    metres = random.uniform(0.25, 0.8) if gesture == "pushing" else random.uniform(0, 0.3)
    walk(b, metres * ramp(_DONE, when, 0.45), 0.0, random)
    recoil = ramp(_DONE, when, 0.2)
    _lean(b, random.uniform(-0.12 if gesture == "kicking" else -0.03, 0.14) * _pulse(when + 0.15, 0.8, 0.2))
    if gesture == "punching" and random.random() < 0.4:
        _reach(b, random.choice(2), b[:, HEAD] - 0.12 * _X, recoil, random)


def _pulse(start: float, end: float, edge: float) -> Floats:
    """1 from start to end, easing from and to 0 on either side."""
    return ramp(_DONE, start - edge, edge) - ramp(_DONE, end, edge)


def _chest(person: Floats) -> Floats:
    return middle(person)[:, 0] + (person[:, SHOULDERS, 2:].mean(1) - 0.2) * _Z


def _lean(person: Floats, metres: Floats) -> None:
    person[:, : HIPS.start, 0] += metres[:, None]
    person[:, HEAD, 0] += metres / 2


def _reach(
    person: Floats, limb: int, target: Floats, share: Floats, random: Generator, bend: Floats = -_Z
) -> None:
    """Move a hand or a foot towards a target, as far as the limb goes, and bend its middle joint to suit."""
    end = HANDS.start + limb
    joints = (SHOULDERS, ELBOWS) if end < HANDS.stop else (HIPS, KNEES)
    root, hinge = (person[:, part.start + end % 2] for part in joints)
    bone = (length(hinge - root) + length(person[:, end] - hinge))[:, None] / 2
    span = person[:, end] + share[:, None] * (target - person[:, end]) - root
    span *= np.minimum(1, 1.97 * bone / (length(span)[:, None] + 1e-6))
    bend = (bend if end < HANDS.stop else _Z + _X) + random.normal(0, 0.3, 3)
    sag = unit(bend - (bend * unit(span)).sum(1, keepdims=True) * unit(span))
    bent = root + span / 2 + sag * np.sqrt(np.maximum(bone**2 - length(span)[:, None] ** 2 / 4, 0))
    hinge += np.minimum(2 * share[:, None], 1) * (bent - hinge)
    person[:, end] = root + span
