"""Stages one scene from labelled clips: a gesture as others might do it, or people who make none."""

import re
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from .body import FEET, HANDS, HIPS, MAIN, SHOULDERS, Floats, common, length, unit
from .datasets import Clip
from .puppets import acted
from .variations import ARMS, PALMS, middle, played, ramp, rebuilt, turn, walk
from .vocabulary import ACCUSING, NONE, WALKS
from .windows import SECONDS, progress, window

WAVES = ("hand_waving", "waving_in")
MIMES = {"kicking": r"forward_kick|kick_a_ball", "punching": r"punch|boxing", "pushing": r"push"}
"""One-person actions that become a two-person gesture when someone stands in the way."""

SPACING = {"exchanging": (0.62, 1.1), "shaking_hands": (0.78, 1.25)}
"""SBU's people stand further apart to hand something over than to shake hands. Other people need not."""

WHOLE, TRACE = 0.8, 0.1
"""A window with this much of a gesture's movement must name it, and one with this little must not."""


class Take(NamedTuple):
    """A clip made ready for the stage: even, complete and upright, with the first person facing along X."""

    joints: Floats
    seconds: float
    progress: Floats
    gesture: str
    mimes: str | None

    @classmethod
    def of(cls, clip: Clip) -> Self:
        seconds, ours = float(clip.times[-1]), common(clip.joints)
        count = int(np.ceil(seconds * clip.joints.shape[1] / 2.7))
        joints = np.concatenate(
            [window(clip.times, ours, seconds * i / count, seconds / count) for i in range(count)]
        )
        up = unit((2 * joints[:, :, SHOULDERS] - joints[:, :, FEET] - joints[:, :, HIPS]).mean((0, 1, 2)))
        if joints.shape[1] == 2:
            ahead = (joints[:, 1, MAIN] - joints[:, 0, MAIN]).mean((0, 1))
        else:
            ahead = np.cross((joints[:, 0, SHOULDERS.start] - joints[:, 0, SHOULDERS.start + 1]).mean(0), up)
        ahead = unit(ahead - ahead @ up * up)
        joints = joints @ np.stack([ahead, np.cross(up, ahead), up], 1)
        joints -= middle(joints[0, 0]) + np.array([0, 0, joints[0, :, FEET, 2].mean()], np.float32)
        mimes = next((name for name, words in MIMES.items() if re.fullmatch(words, clip.action)), None)
        return cls(joints, seconds, progress(joints), clip.gesture, mimes if joints.shape[1] == 1 else None)


class Scene(NamedTuple):
    times: Floats
    """The gesture runs from 0 to `seconds`."""
    joints: Floats
    start: float
    seconds: float
    answers: set[str]


def alone(take: Take, random: Generator) -> Scene:
    if take.gesture in WAVES and random.random() < 0.5:
        # The same wave, smaller or larger.
        places = np.linspace(0, take.seconds, len(take.joints), dtype=np.float32)
        weights = np.exp(-np.square((places[:, None] - places) / 0.25))
        calm = np.tensordot(weights / weights.sum(1, keepdims=True), take.joints, 1)
        take = take._replace(joints=calm + random.uniform(0.4, 1.5) * (take.joints - calm))
    if random.random() < 0.35 and take.gesture in (
        "hand_waving",
        "drawing_circles",
        "palms_out",
        "pointing",
        NONE,
    ):
        take = take._replace(joints=take.joints[::-1], progress=1 - take.progress[::-1])
    scene = _timed(take, take.gesture, random, random.lognormal(0, 0.25))
    person = scene.joints[:, 0]
    # The same gesture, aimed a little higher or wider, and larger or smaller.
    shoulders = np.tile(person[:, SHOULDERS], (1, 4, 1))
    arms = person[:, ARMS] - shoulders
    raised = np.tile(np.clip(1 + arms[:, 4:6, 2:] / 0.5, 0, 1), (1, 4, 1))
    bend = random.normal(0, 0.1, (3, 3)).astype(np.float32)
    person[:, ARMS] += raised * (arms @ (bend - bend.T + np.diag(bend.diagonal())))
    if random.random() < 0.08:
        walk(person, random.uniform(0.3, 1.3) * scene.times, 0.0, random)
    return scene


def as_recorded(take: Take, random: Generator) -> Scene:
    """The take itself, hardly changed: what real people do is worth more than what we imagine."""
    seconds = min(take.seconds * random.lognormal(0, 0.12), SECONDS * random.uniform(0.9, 1.5))
    times = np.arange(
        seconds * random.uniform(0, 0.08), seconds * random.uniform(0.92, 1), min(0.04, seconds / 8)
    )
    joints = played(take.joints, times / seconds * (len(take.joints) - 1))
    return Scene(
        times, rebuilt(joints, random, 0.5), (seconds - SECONDS) * random.random(), seconds, {take.gesture}
    )


def together(take: Take, random: Generator) -> Scene:
    """A two-person gesture. Other people take longer over it, walk further, and stand closer or further."""
    gesture = take.gesture
    scene = _timed(take, gesture, random, random.lognormal(0.05, 0.3))
    times, joints, seconds = scene.times, scene.joints, scene.seconds
    joints[..., 0] *= random.uniform(*SPACING.get(gesture, (0.85, 1.2)))
    if gesture in WALKS:
        done = ramp(times, -0.1 * seconds, 1.2 * seconds)
        away = 1 - done if gesture == "approaching" else done
        gap = random.uniform(-0.05, 0.5) * random.random()
        for who in (0, 1):
            if random.random() < 0.5:
                if gesture == "departing":
                    turn(joints[:, who], random.choice([-np.pi, 0, np.pi]) * ramp(times, 0, seconds / 3))
                walk(joints[:, who], gap + random.uniform(0, 0.7) * seconds * away, np.pi * (1 - who), random)
        return scene
    if gesture == "shaking_hands":
        _pump(scene, random)
    for who in (0, 1):
        if random.random() < 0.25:
            arrived = ramp(times, random.uniform(-1.2, -0.6), 1.2 + seconds / 6)
            walk(joints[:, who], random.uniform(0, 0.9) * (1 - arrived), np.pi * (1 - who), random)
    if gesture in ACCUSING and random.random() < 0.5:
        retreat = (middle(take.joints[-1]) - middle(take.joints[0]))[:, 0, 0] * (-1, 1)
        _stagger(scene, int(retreat.argmax()), 0.6 * seconds, gesture, random)
    return scene


def scripted(gesture: str, first: Take, second: Take, random: Generator) -> Scene:
    """A textbook gesture, with the bodies of these takes."""
    a, b = (_standing(take, np.zeros(1), random, still=True)[0] for take in (first, second))
    joints = acted(gesture, a, b, random)
    return together(Take(joints, random.uniform(1.5, 2.7), progress(joints), gesture, None), random)


def struck(take: Take, other: Take, random: Generator) -> Scene:
    """A mimed blow, with someone standing where it lands."""
    gesture = take.mimes or NONE
    scene = _timed(take, gesture, random, random.lognormal(-0.1, 0.25))
    reach = take.joints[:, 0, FEET if gesture == "kicking" else HANDS, 0].max(1)
    victim = _standing(other, scene.times, random, still=True)
    turn(victim, np.pi + random.normal(0, 0.4))
    victim[..., 0] += reach.max() + random.uniform(0.1, 0.5 if gesture == "kicking" else 0.3)
    scene = scene._replace(joints=np.concatenate([scene.joints, victim[:, None]], 1))
    _stagger(scene, 1, scene.seconds * reach.argmax() / len(reach) - 0.2, gesture, random)
    return scene


def bystanders(first: Take, second: Take, random: Generator) -> Scene:
    """Two people who do nothing to each other: they stand, go about their business, stroll or pass by."""
    times = np.arange(0, SECONDS, 1 / random.choice([10, 15]))
    kind = random.choice(["stand", "stroll", "pass"], p=[0.8, 0.1, 0.1])
    distance = random.uniform(1.3, 3) if kind == "pass" else 0.55 + 2.3 * random.random() ** 1.5
    facing = kind == "stand" and random.random() < 0.6
    a, b = (
        _standing(take, times, random, still=random.random() < 0.25 or (distance < 1.5 and bool(take.mimes)))
        for take in (first, second)
    )
    headings = random.normal((0, np.pi), 0.4) if facing else random.uniform(0, 2 * np.pi, 2)
    if kind != "stand":
        headings = np.array([np.pi / 2, np.pi / 2 if kind == "stroll" else -np.pi / 2])
    pace = random.uniform(0.4, 1.4)
    for person, heading in zip((a, b), headings, strict=True):
        turn(person, heading)
        shuffle = random.normal(0, 0.07) * ramp(times, random.uniform(0, 3), 1)
        walk(person, shuffle if kind == "stand" else pace * (times - SECONDS / 2), heading, random)
    b[..., 0] += distance
    return Scene(times, rebuilt(np.stack([a, b], 1), random), 0.0, SECONDS, {NONE})


def _timed(take: Take, gesture: str, random: Generator, slowness: float) -> Scene:
    """Play a take at an uneven pace, with idle time around it, and lay a window over all or part of it."""
    last = len(take.joints) - 1
    places = np.linspace(0, last, 5)
    lapses = take.seconds * slowness / 4 * random.lognormal(0, 0.25, 4)
    if gesture in ("hugging", "shaking_hands") and random.random() < 0.5:
        lapses[2] += random.uniform(0, 1.2)
    if gesture == "hugging" and random.random() < 0.4:
        places, lapses = np.append(places, 0), np.append(lapses, random.uniform(0.8, 1.6))
    if lapses.sum() > SECONDS and random.random() < (0.2 if gesture in WAVES else 0.6):
        lapses *= random.uniform(0.7, 1) * SECONDS / lapses.sum()
    knots = np.concatenate([[0], lapses.cumsum()])
    seconds = float(knots[-1])
    whole = random.random() < 0.75
    start = (seconds - SECONDS) * random.random() if whole else random.uniform(-SECONDS - 1, seconds + 1)
    times = np.arange(
        start, start + SECONDS, 1 / random.choice([10, 15, 20] if take.joints.shape[1] == 2 else [15, 30, 30])
    )
    if whole and random.random() < 0.4:  # a clip that was trimmed to the action
        margins = random.normal(0, 0.06 * seconds, 2)
        kept = times[(times > margins[0]) & (times < seconds + margins[1])]
        times = kept if len(kept) > 3 else times
    elif not whole and start < seconds / 2 and random.random() < 0.4:  # what is left once a gesture was told
        kept = times[times > random.uniform(0.55, 1) * seconds]
        times = kept if len(kept) > 3 else times
    joints = played(take.joints, np.interp(times, knots, places))
    if take.joints.shape[1] == 2 and random.random() < 0.6:  # afterwards, limbs come back to rest
        rest = take.joints[0] - middle(take.joints[0]) + middle(joints)
        joints += ramp(times, seconds, random.uniform(0.4, 1))[:, None, None, None] * (rest - joints)
    done = np.interp(np.interp(times[[0, -1]], knots[:5], places[:5]), np.arange(last + 1), take.progress)
    shown = done[1] - done[0]
    answers = {gesture} if whole or shown > WHOLE else {NONE} if shown < TRACE else {gesture, NONE}
    return Scene(times, rebuilt(joints, random), start, seconds, answers)


def _standing(take: Take, times: Floats, random: Generator, *, still: bool) -> Floats:
    """One person on the spot, facing along X: as they were before their clip began, or acting it out."""
    if still or take.joints.shape[1] == 2:
        person = np.repeat(
            take.joints[:1, 0] if take.joints.shape[1] == 2 else take.joints[-1:, 0], len(times), 0
        )
    else:
        seconds = (times - times[0]) * random.uniform(0.8, 1.6) + random.uniform(-1.5, take.seconds / 3)
        places = seconds * len(take.joints) / take.seconds
        person = played(take.joints, np.clip(places, 0, len(take.joints) - 1))[:, 0]
    return person - middle(person)


def _pump(scene: Scene, random: Generator) -> None:
    """Shake the joined hands, which an older tracker smooths away."""
    hands = scene.joints[:, :, HANDS]
    gaps = length(hands[:, 0, :, None] - hands[:, 1, None])
    nearest = np.stack([gaps.min(2), gaps.min(1)], 1)
    joined = np.clip((nearest.min() + 0.2 - nearest) / 0.1, 0, 1)
    wave = random.uniform(0, 0.06) * np.sin(2 * np.pi * random.uniform(1.5, 3) * scene.times)
    scene.joints[:, :, PALMS, 2] += np.tile(joined * wave[:, None, None], (1, 1, 3))


def _stagger(scene: Scene, who: int, when: float, gesture: str, random: Generator) -> None:
    metres = random.uniform(0.25, 0.9) if gesture == "pushing" else random.uniform(0, 0.4)
    walk(
        scene.joints[:, who],
        metres * ramp(scene.times, when, random.uniform(0.6, 1.3)),
        np.pi * (1 - who),
        random,
    )
