"""Ways in which another body, performance or tracker would have changed a clip.

Arrays run by frame, person, joint and coordinate, on a stage whose Z is up.
"""

import numpy as np
from numpy.random import Generator

from .body import (
    ELBOWS,
    FEET,
    HANDS,
    HEAD,
    HIPS,
    JOINTS,
    KNEES,
    NOSE,
    SHOULDERS,
    THUMBS,
    TRUNK,
    WRISTS,
    Floats,
    length,
    unit,
)

ARMS = slice(ELBOWS.start, THUMBS.stop)
PALMS = slice(WRISTS.start, THUMBS.stop)
STRIDE_METRES = 1.2

_GAIT = np.zeros(JOINTS, np.float32)
_GAIT[FEET], _GAIT[KNEES], _GAIT[ELBOWS], _GAIT[PALMS] = (1, -1), (0.6, -0.6), (-0.2, 0.2), (-0.5, 0.5) * 3
_SHAKY = np.full(JOINTS, 0.7, np.float32)
_SHAKY[FEET], _SHAKY[KNEES], _SHAKY[ELBOWS], _SHAKY[PALMS] = 1.5, 1.1, 1.0, 1.2


def middle(joints: Floats) -> Floats:
    """Where each person stands on the floor."""
    return joints[..., TRUNK, :].mean(-2, keepdims=True) * np.array([1, 1, 0], np.float32)


def ramp(times: Floats, start: float, seconds: float) -> Floats:
    """Eases from 0 to 1."""
    share = np.clip((times - start) / seconds, 0, 1).astype(np.float32)
    return share * share * (3 - 2 * share)


def played(joints: Floats, places: Floats) -> Floats:
    """The frames at these places, which may lie between two."""
    before = np.minimum(places.astype(int), len(joints) - 2)
    share = (places - before).astype(np.float32)[:, None, None, None]
    return joints[before] * (1 - share) + joints[before + 1] * share


def turn(person: Floats, angles: Floats | float) -> None:
    """Turn one person on the spot."""
    centre = middle(person)
    x, y = (person - centre)[..., 0], (person - centre)[..., 1]
    cos, sin = np.cos(angles).reshape(-1, 1), np.sin(angles).reshape(-1, 1)
    person[..., 0], person[..., 1] = centre[..., 0] + cos * x - sin * y, centre[..., 1] + sin * x + cos * y


def walk(person: Floats, metres: Floats, heading: float, random: Generator) -> None:
    """Move one person along a line, swinging their legs and arms."""
    effort = np.minimum(np.abs(np.gradient(metres)) * len(metres) / 3, 1) * random.uniform(0.15, 0.35)
    swing = (effort * np.sin(2 * np.pi * (metres / STRIDE_METRES + random.random())))[:, None] * _GAIT
    person[..., 0] += np.cos(heading) * (metres[:, None] + swing)
    person[..., 1] += np.sin(heading) * (metres[:, None] + swing)
    person[:, KNEES.start :, 2] += 0.25 * np.abs(swing[:, KNEES.start :])


def rebuilt(joints: Floats, random: Generator, strength: float = 1.0) -> Floats:
    """Other proportions. Trackers disagree by a hand's breadth on where hips, heads and hands are."""
    people = joints.shape[1]
    built = joints.copy()
    stretch = (1 + strength * random.uniform(-0.13, 0.15, (6, people, 1, 1))).astype(np.float32)
    neck = joints[:, :, SHOULDERS].mean(2, keepdims=True)
    down = joints[:, :, HIPS].mean(2, keepdims=True) - neck
    built[:, :, HIPS] += (stretch[0] - 1) * 1.5 * down
    built[:, :, HEAD : NOSE + 1] += (stretch[1] - 1) * 1.2 * down
    built[:, :, KNEES.start :] += (stretch[2] - 1) * 0.5 * (joints[:, :, KNEES.start :] - neck)
    shoulders = np.tile(joints[:, :, SHOULDERS], (1, 1, 4, 1))
    built[:, :, ARMS] += (stretch[3] - 1) * 0.7 * (joints[:, :, ARMS] - shoulders)
    built[:, :, PALMS] += (stretch[4] - 1) * np.tile(joints[:, :, HANDS] - joints[:, :, ELBOWS], (1, 1, 3, 1))
    built[:, :, 2 : THUMBS.stop] += (
        (stretch[5] - 1) * 1.5 * np.tile(joints[:, :, SHOULDERS] - neck, (1, 1, 5, 1))
    )
    return built


def tracked(joints: Floats, times: Floats, random: Generator, roughness: float = 1.0) -> Floats:
    """What a tracker makes of it, from some angle: offsets, drift, jitter, wild guesses and hidden joints."""
    frames, people = joints.shape[:2]
    rough = roughness * random.random()
    shape = (people, JOINTS, 3)
    waves = np.sin(times[:, None] * random.uniform(0, 5, 3) + random.uniform(0, 7, 3)).astype(np.float32)
    drift = (waves @ random.standard_normal((3, people * JOINTS * 3), np.float32)).reshape(joints.shape)
    drift[:, :, WRISTS] = drift[:, :, THUMBS] = drift[:, :, HANDS]
    jitter = random.standard_normal(joints.shape, np.float32)
    jitter[:, :, WRISTS] = 0.8 * jitter[:, :, HANDS] + 0.4 * jitter[:, :, WRISTS]
    errors = (0.025 * rough * drift + 0.04 * roughness * random.random() ** 2 * jitter) * _SHAKY[:, None]
    depth = unit(random.standard_normal(3, np.float32) * np.array([1, 1, 0.3], np.float32))
    if random.random() < 0.4 * roughness:
        # Seen from the side, the far limbs are guessed, and jump along the line of sight.
        far = (joints[:1] - middle(joints[:1])) @ depth > 0
        wild = far & (random.random((frames // 3 + 1, people, JOINTS)) < 0.3 * rough).repeat(3, 0)[:frames]
        errors += (wild * _SHAKY)[..., None] * (0.04 * jitter + 0.08 * drift[..., :1] * depth)
    seen = joints + errors
    if random.random() < 0.25:
        seen[random.random(joints.shape[:3]) < 0.35 * random.random()] = np.nan
    if random.random() < 0.2 * roughness:
        seen[:, random.random(shape[:2]) < 0.25 * random.random()] = np.nan
    if random.random() < 0.05:
        seen[:, :, random.choice([KNEES.start, FEET.start]) :] = np.nan
    if random.random() < 0.2:
        seen[:, :, WRISTS] = seen[:, :, THUMBS] = seen[:, :, NOSE] = np.nan
    if people == 2 and random.random() < 0.15:
        # One person hides the other when they are closest.
        closest = times[length(middle(joints[:, 0]) - middle(joints[:, 1])).argmin()]
        seen[np.abs(times - closest) < 0.4 * random.random(), random.integers(2)] = np.nan
    return seen
