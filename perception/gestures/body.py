"""One skeleton for every tracker, and who is who over time."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...records.errors import InputError
from ...records.limits import MAX_MEMBERS
from ...records.skeletons import SkeletonFrame

Floats = NDArray[np.floating[Any]]

HEAD, NOSE = 0, 1
SHOULDERS, ELBOWS, WRISTS, HANDS, THUMBS, HIPS, KNEES, FEET = (slice(at, at + 2) for at in range(2, 18, 2))
"""Each is the left joint, then the right."""
JOINTS = 18
TRUNK = [2, 3, 12, 13]
MAIN = [0, 2, 3, 4, 5, 8, 9, 12, 13, 14, 15, 16, 17]
"""The joints that every tracker has."""
OTHER_SIDE = [0, 1, *(joint ^ 1 for joint in range(2, JOINTS))]

_KINECT = [3, -1, 4, 8, 5, 9, 6, 10, 7, 11, -1, -1, 12, 16, 13, 17, 14, 18]
LAYOUTS = {
    15: np.array([0, -1, 3, 6, 4, 7, -1, -1, 5, 8, -1, -1, 9, 12, 10, 13, 11, 14]),
    20: np.array(_KINECT),
    25: np.array([*_KINECT[:10], 22, 24, *_KINECT[12:]]),
    32: np.array([26, 27, 5, 12, 6, 13, 7, 14, 8, 15, 10, 17, 18, 22, 19, 23, 20, 24]),
}
"""Where each tracker keeps our joints, by how many it has. -1 is a joint that it lacks."""

REAPPEARS_WITHIN = 1.0
"""Metres from where a body was lost within which a new id is taken for the same person."""


class Followed(NamedTuple):
    times: Floats
    names: list[str]
    joints: Floats
    """By frame, person and joint."""


def common(joints: Floats) -> Floats:
    """Our joints, from a tracker's."""
    layout = LAYOUTS[joints.shape[-2]]
    ours = joints[..., layout, :].astype(np.float32)
    ours[..., layout < 0, :] = np.nan
    return ours


def length(vectors: Floats) -> Floats:
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def unit(vectors: Floats) -> Floats:
    return vectors / (length(vectors)[..., None] + 1e-6)


def mean_seen(values: Floats, axis: int) -> Floats:
    """The mean of what is not NaN, and NaN when that is nothing."""
    seen = values == values
    with np.errstate(invalid="ignore"):
        return np.where(seen, values, 0).sum(axis) / seen.sum(axis, dtype=values.dtype)


def centres(joints: Floats) -> Floats:
    return mean_seen(joints[..., TRUNK, :], -2)


def unswapped(pair: Floats) -> Floats:
    """Two people's frames with each in their own place throughout, however the tracker traded their ids."""
    last = [[math.nan] * 3] * 2
    swapped, swaps = False, list[bool]()
    for now in centres(pair).tolist():
        a, b = now[::-1] if swapped else now
        stay = trade = 0.0
        for here, own, other in ((a, *last), (b, *last[::-1])):
            if here[0] == here[0]:
                stay += math.dist(here, own) ** 2
                trade += math.dist(here, other) ** 2
        if trade < stay / 2:
            swapped, a, b = not swapped, b, a
        last = [a if a[0] == a[0] else last[0], b if b[0] == b[0] else last[1]]
        swaps.append(swapped)
    return np.where(np.array(swaps)[:, None, None, None], pair[:, ::-1], pair) if any(swaps) else pair


def followed(frames: list[SkeletonFrame]) -> Followed:
    """A clip as one array. A body that comes back under a new id keeps its first one."""
    ends = {name: index for index, frame in enumerate(frames) for name in frame.bodies}
    count = next((len(joints) for frame in frames for joints in frame.bodies.values()), 32)
    places: dict[str, int] = {}
    holders: list[str] = []
    names: list[str] = []
    for index, frame in enumerate(frames):
        for name in [name for name in frame.bodies if name not in places]:
            gaps = [
                (float(mean_seen(length(frames[ends[old]].bodies[old] - frame.bodies[name]), 0)), place)
                for place, old in enumerate(holders)
                if ends[old] < index
            ]
            _, place = min((gap for gap in gaps if gap[0] < REAPPEARS_WITHIN), default=(0.0, len(names)))
            if place == MAX_MEMBERS:
                raise InputError(
                    f"A clip can hold {MAX_MEMBERS} people. Give it alone, to be read as a stream."
                )
            if place == len(names):
                names.append(name)
                holders.append(name)
            places[name], holders[place] = place, name
    joints = np.full((len(frames), len(names), count, 3), np.nan, np.float32)
    for index, frame in enumerate(frames):
        for name, body in frame.bodies.items():
            joints[index, places[name]] = body
    return Followed(np.array([frame.t for frame in frames]), names, joints)
