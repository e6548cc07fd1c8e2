"""A window: a few seconds of one or two skeletons at an even pace, with no joint missing."""

import numpy as np

from .body import (
    ELBOWS,
    FEET,
    HANDS,
    HEAD,
    HIPS,
    KNEES,
    MAIN,
    SHOULDERS,
    TRUNK,
    Floats,
    length,
    mean_seen,
    unswapped,
)

STEPS, SECONDS = 40, 4.0

_TICKS = {people: (np.arange(steps) + 0.5) / steps for people, steps in ((1, 2 * STEPS), (2, STEPS))}
"""One person's window has twice the steps, since a wave from the wrist is small and quick."""


def window(times: Floats, joints: Floats, start: float, seconds: float = SECONDS) -> Floats:
    """Frames by time, person and joint as even steps. Before the first and after the last, people stand.

    Each step is a weighted mean of the nearby sightings of a joint, which smooths noise, bridges gaps and
    evens out the frame rate at once. Joints stay NaN only when too little of a body was seen to guess them.
    """
    if joints.shape[1] == 2:
        joints = unswapped(joints)
    ticks = np.clip(start + seconds * _TICKS[joints.shape[1]], times[0], times[-1])
    width = max(0.9 * seconds / len(ticks), 1.2 * (times[-1] - times[0]) / len(times))
    near = 1 / (1 + np.square((ticks[:, None] - times) / width, dtype=np.float32))
    weights = near * near * near
    seen = joints == joints
    # Limbs are bridged relative to the trunk, or a walker would leave a hidden foot behind.
    trunk = mean_seen(_blend(weights, joints[:, :, TRUNK], seen[:, :, TRUNK]), 2)[:, :, None]
    carried = (weights.T @ trunk.reshape(len(ticks), -1) / weights.sum(0)[:, None]).reshape(
        -1, *trunk.shape[1:]
    )
    even = _blend(weights, joints - carried, seen) + _blend(weights, carried, carried == carried)
    return _completed(even) if np.isnan(even[0][:, MAIN]).any() else even


def seen_share(joints: Floats) -> float:
    """How much of the least visible person was seen."""
    return float(np.isfinite(joints[:, :, MAIN, 0]).mean((0, 2)).min())


def progress(frames: Floats) -> Floats:
    """The share of the movement that has happened by each frame, from 0 to 1. Jitter counts for little."""
    speeds = np.nan_to_num(length(frames[2:, :, MAIN] - frames[:-2, :, MAIN])).max((1, 2))
    moved = np.maximum(speeds - np.sort(speeds)[len(speeds) // 8], 1e-6)
    total = np.cumsum(np.concatenate([[0.0], moved, [1e-6]]))
    return total / total[-1]


def active_span(even: Floats, start: float, seconds: float = SECONDS) -> tuple[float, float]:
    """When the movement in a window begins and ends."""
    first, last = np.interp((0.04, 0.96), progress(even), start + seconds * _TICKS[even.shape[1]])
    return float(first), float(last)


def _blend(weights: Floats, values: Floats, seen: np.typing.NDArray[np.bool]) -> Floats:
    sums = weights @ np.where(seen, values, 0).reshape(len(values), -1)
    with np.errstate(invalid="ignore"):
        means = sums / (weights @ seen.reshape(len(values), -1).astype(np.float32))
    return means.reshape(len(weights), *values.shape[1:])


def _completed(even: Floats) -> Floats:
    """Guess the joints that were never seen from their neighbours. A limb that is wholly hidden hangs."""
    body = np.moveaxis(even, 2, 0)

    def guess(part: slice | int, *guesses: Floats) -> None:
        for each in guesses:
            body[part] = np.where(np.isnan(body[part]), each, body[part])

    head, shoulders, hips = body[HEAD], body[SHOULDERS], body[HIPS]
    guess(SHOULDERS, shoulders[::-1] + 1.5 * (hips - hips[::-1]), shoulders[::-1], 0.7 * head + 0.3 * hips)
    guess(HIPS, hips[::-1] + (shoulders - shoulders[::-1]) / 1.5, hips[::-1], (shoulders + body[KNEES]) / 2)
    guess(SHOULDERS, 0.7 * head + 0.3 * hips)
    guess(HIPS, shoulders + 2.2 * (shoulders.mean(0) - head))
    down = hips.mean(0) - shoulders.mean(0)
    guess(HEAD, shoulders.mean(0) - 0.45 * down)
    for root, middle, end, size in ((SHOULDERS, ELBOWS, HANDS, 0.65), (HIPS, KNEES, FEET, 0.95)):
        guess(middle, (body[root] + body[end]) / 2 + 0.1 * down, body[root] + size * down)
        guess(end, 2 * body[middle] - body[root])
    return even
