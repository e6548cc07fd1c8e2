"""The gesture paper's three inputs: the feature array, the descriptor image and the graph.

They need the Azure Kinect's 32 joints, so a smaller skeleton is filled out first.
"""

import numpy as np

from .body import ELBOWS, FEET, HANDS, HIPS, KNEES, SHOULDERS, WRISTS, Floats, common, length, unit

FRAMES, FEATURES = 91, 467
PERSON = 233
NAVEL = 1

PARENTS = (
    *(0, 0, 1, 2),  # pelvis to neck
    *(2, 4, 5, 6, 7, 8, 7),  # left arm
    *(2, 11, 12, 13, 14, 15, 14),  # right arm
    *(0, 18, 19, 20, 0, 22, 23, 24),  # legs
    *(3, 26, 26, 26, 26, 26),  # head and face
)
ANGLES = np.array(
    [
        *((26, 3, 2), (2, 1, 0)),  # neck, navel
        *((4, 5, 6), (5, 6, 7), (6, 7, 8), (7, 10, 8)),  # left shoulder, elbow, wrist, thumb
        *((11, 12, 13), (12, 13, 14), (13, 14, 15), (14, 17, 15)),  # the same on the right
        *((18, 19, 20), (22, 23, 24)),  # the authors' extractor has ten of the twelve, and we add the knees
    ]
)
DISTANCES = np.array([(8, 2), (15, 2), (8, 26), (15, 26), (8, 15)])
"""Each hand to the chest, each hand to the head, and hand to hand."""


def azure_joints(joints: Floats) -> Floats:
    """32 joints from any skeleton. One that the tracker lacks lies between, or on, those that it has."""
    if joints.shape[-2] == 32:
        return joints
    ours = np.moveaxis(common(joints), -2, 0)
    neck, pelvis = ours[SHOULDERS].mean(0), ours[HIPS].mean(0)
    wrists = np.where(np.isnan(ours[WRISTS]), 0.8 * ours[HANDS] + 0.2 * ours[ELBOWS], ours[WRISTS])
    full = [pelvis + share * (neck - pelvis) for share in (0.0, 0.35, 0.7, 1.0)]
    for shoulder, elbow, wrist, hand in zip(ours[SHOULDERS], ours[ELBOWS], wrists, ours[HANDS], strict=True):
        full += [(neck + shoulder) / 2, shoulder, elbow, wrist, hand, hand, hand]
    for hip, knee, foot in zip(ours[HIPS], ours[KNEES], ours[FEET], strict=True):
        full += [hip, knee, foot, foot]
    return np.stack(full + [ours[0]] * 6, -2)


def feature_array(times: Floats, pair: Floats) -> Floats:
    """91 frames of 467 features. A frame in which either person is out of sight is all zeros."""
    if pair.shape[1] != 2 or len(times) < 2:
        return np.zeros((FRAMES, FEATURES), np.float32)
    ticks: Floats = np.linspace(float(times[0]), float(times[-1]), FRAMES)
    place: Floats = np.round(np.interp(ticks, times, np.arange(len(times))), 6)
    before, after = (azure_joints(pair)[side(place).astype(int)] for side in (np.floor, np.ceil))
    joints = before + (after - before) * (place % 1)[:, None, None, None]
    step = (times[-1] - times[0]) / (FRAMES - 1)

    def rate(values: Floats) -> Floats:
        return np.diff(values, axis=0, prepend=values[:1]) / step

    first, middle, last = (joints[:, :, column] for column in ANGLES.T)
    angles = np.arccos(np.clip((unit(first - middle) * unit(last - middle)).sum(-1), -1, 1))
    confidence = 2.0 * np.isfinite(middle[..., 0])  # the SDK's levels: 0 is out of sight, 2 is seen
    parts = (
        joints - joints[:, :, NAVEL, None],
        rate(joints),
        np.stack([angles, rate(angles), confidence], -1),
        length(joints[:, :, DISTANCES[:, 0]] - joints[:, :, DISTANCES[:, 1]]),
    )
    people = np.concatenate([part.reshape(FRAMES, 2, -1) for part in parts], -1).reshape(FRAMES, -1)
    between = length(joints[:, 0, NAVEL] - joints[:, 1, NAVEL])[:, None]
    array = np.where(np.isnan(between), 0, np.concatenate([people, between], -1))
    return np.nan_to_num(array).astype(np.float32)


def descriptor_image(array: Floats) -> Floats:
    """91 x 157 x 3: the same features in threes, with zeros where distances do not fill a column."""
    return np.insert(array, [PERSON, 2 * PERSON, FEATURES, FEATURES], 0, -1).reshape(*array.shape[:-1], -1, 3)


def graph_nodes(array: Floats) -> Floats:
    """91 x 64 x 10: each joint's position, velocity and angle features, and at the navels their distance."""
    lead = array.shape[:-1]
    people = array[..., :-1].reshape(*lead, 2, PERSON)
    nodes = np.zeros((*lead, 2, 32, 10), np.float32)
    nodes[..., :3] = people[..., :96].reshape(*lead, 2, 32, 3)
    nodes[..., 3:6] = people[..., 96:192].reshape(*lead, 2, 32, 3)
    nodes[..., ANGLES[:, 1], 6:9] = people[..., 192:228].reshape(*lead, 2, 12, 3)
    nodes[..., NAVEL, 9] = array[..., -1:]
    return nodes.reshape(*lead, 64, 10)


def graph_edges() -> Floats:
    """The bones of both people, and an edge from navel to navel. A convolution over frames links time."""
    edges = np.zeros((64, 64), np.float32)
    for offset in (0, 32):
        edges[offset + np.arange(1, 32), offset + np.array(PARENTS[1:])] = 1
    edges[NAVEL, 32 + NAVEL] = 1
    return edges + edges.T
