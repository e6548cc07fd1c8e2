"""Finds people in one depth image by their shape.

Every local summit between waist and door height might be a head, or the highest visible part of someone.
Around each we cut an upright patch of fixed size in metres, so that range, lens and tilt drop out. A small
convolutional network then says whether it is a person, where their axis is, how tall they are and which way
they face. benchmarks/depth_training.py makes it.
"""

from functools import cache

import numpy as np
from msgspec import Struct
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial import KDTree
from scipy.special import log_softmax

from ...records.pose import Floats, Indices
from ..modelfile import SHIPPED, Arrays, load_model
from .floor import Floor
from .lens import Image, Mask, Pinhole

LOWEST, HIGHEST, FARTHEST = 0.9, 2.2, 8.0
SUMMIT_SPACING = 0.17
MAX_SUMMITS = 200
ACROSS = np.linspace(-0.42, 0.42, 20, dtype=np.float32)
ABOVE = np.r_[np.linspace(0.21, -0.55, 20), np.linspace(-0.65, -1.7, 10)].astype(np.float32)
"""A patch's columns and rows, in metres from its summit. Rows are closest at the head and shoulders."""
THICKNESS = 0.45
"""What lies within this of a patch may be the same body. What is nearer hides it."""
HIDDEN, CLEAR, NO_READING = -1.0, 1.0, 2.0
DIRECTIONS = np.arange(16) * (2 * np.pi / 16)


class Summits(Struct, frozen=True):
    pixels: Indices
    points: Image
    """Shape (n, 3), in the floor's frame."""
    patches: Image
    """How far behind the patch each of its pixels is, or HIDDEN, CLEAR or NO_READING."""
    sampled: Indices
    """The image's pixel for each of a patch's."""
    context: Image
    """The summit's height, its range, and how steeply the camera looks down on it."""
    at_edge: Mask
    """The patch runs off the side of the image."""


class Shapes(Struct, frozen=True):
    """What the network makes of each summit."""

    log_odds: Image
    xy: Floats
    height: Image
    facing: Floats
    """The log-probability of each of DIRECTIONS, where 0 is facing away from the camera."""


def find_summits(depth: Image, pinhole: Pinhole, floor: Floor) -> Summits:
    rise = np.tensordot(floor.axes[2].astype(np.float32), pinhole.rays, 1)
    z = rise * depth + np.float32(floor.height)
    pixels = _tops(depth, z)
    points = floor.to_floor((pinhole.rays.reshape(3, -1)[:, pixels] * depth.take(pixels)).T).astype(
        np.float32
    )
    pairs = KDTree(points).query_pairs(SUMMIT_SPACING, output_type="ndarray")
    lower = np.where(points[pairs[:, 0], 2] < points[pairs[:, 1], 2], pairs[:, 0], pairs[:, 1])
    kept = np.setdiff1d(np.arange(len(points)), lower)
    kept = kept[np.argsort(depth.take(pixels[kept]))[:MAX_SUMMITS]]
    pixels, points = pixels[kept], points[kept]

    reach = np.maximum(np.hypot(points[:, 0], points[:, 1]), 0.01)
    drop = np.float32(floor.height) - points[:, 2]
    steepness = np.arctan2(drop, reach)
    flat = np.zeros_like(reach)
    away = np.stack([points[:, 0] / reach, points[:, 1] / reach, flat], axis=1)
    left = np.stack([-away[:, 1], away[:, 0], flat], axis=1)
    # Seen from nearly above, an upright patch would shrink to a line, so it leans back.
    lean = np.maximum(steepness - np.pi / 4, 0)[:, None]
    up = np.cos(lean) * [0, 0, 1] + np.sin(lean) * away
    centre, left, up, away = (
        vectors.T.astype(np.float32)[:, :, None, None]
        for vectors in (floor.to_camera(points), left @ floor.axes, up @ floor.axes, away @ floor.axes)
    )
    plane = centre + left * ACROSS + up * ABOVE[:, None]
    sampled, in_view = pinhole.pixels(plane)
    seen = depth.take(sampled)
    behind = (plane * away).sum(axis=0) * seen / np.maximum(plane[2], 0.01) - reach[:, None, None]
    patches = np.where((behind > THICKNESS) | (z.take(sampled) < 0.04), CLEAR, behind)
    patches[behind < -THICKNESS] = HIDDEN
    patches[seen == 0] = NO_READING
    patches[~in_view] = HIDDEN
    context = np.stack([(points[:, 2] - 1.5) * 3, np.hypot(reach, drop) / 2 - 1.5, steepness * 2], axis=1)
    solid = (abs(patches) <= THICKNESS).sum(axis=(1, 2)) >= 16
    at_edge = np.count_nonzero(in_view[solid, np.argmin(abs(ABOVE + 0.3))], axis=1) < len(ACROSS)
    return Summits(pixels[solid], points[solid], patches[solid], sampled[solid], context[solid], at_edge)


def _tops(depth: Image, z: Image) -> Indices:
    """Pixels that lie on a surface, and have no higher neighbour on it. Stray readings lie on none."""
    rows, columns = depth.shape
    pixels = np.flatnonzero((z > LOWEST) & (z < HIGHEST + 0.1) & (depth > 0) & (depth < FARTHEST))
    row, column = np.divmod(pixels, columns)
    pixels = pixels[(row > 0) & (row < rows - 1) & (column > 0) & (column < columns - 1)]
    around = pixels + np.array([r * columns + c for r in (-1, 0, 1) for c in (-1, 0, 1) if r or c])[:, None]
    own = depth.take(pixels)
    joined = abs(depth.take(around) - own) < 0.05 + 0.015 * own
    firm = joined.sum(axis=0) >= 4
    firm_z = np.zeros(depth.size, np.float32)
    firm_z[pixels[firm]] = z.take(pixels[firm])
    height = firm_z[pixels]
    return pixels[firm & (height < HIGHEST) & ((firm_z[around] * joined).max(axis=0, initial=0) <= height)]


def channels(patches: Image) -> Image:
    """The network's input: the silhouette, its relief, and what could not be seen."""
    body = abs(patches) <= THICKNESS
    unseen = (patches == HIDDEN) + np.float32(0.4) * (patches == NO_READING)
    return np.stack([body, np.tanh(patches * 4) * body * 2, unseen], axis=-1, dtype=np.float32)


def network(weights: Arrays, patches: Image, context: Image) -> Image:
    """Columns: log-odds; offset away, to the left and up, in decimetres; a logit for each direction."""
    values = channels(patches)
    for layer in ("conv1", "conv2"):
        kernel = weights[layer]
        windows = sliding_window_view(values, kernel.shape[:2], axis=(1, 2))[:, ::2, ::2]
        values = np.tensordot(windows.transpose(0, 1, 2, 4, 5, 3), kernel, 3)
        values = np.maximum(values + weights[f"{layer}_bias"], 0)
    values = np.c_[values.reshape(len(values), len(weights["dense1"]) - context.shape[1]), context]
    for layer in ("dense1", "dense2"):
        values = np.maximum(values @ weights[layer] + weights[f"{layer}_bias"], 0)
    return values @ weights["output"] + weights["output_bias"]


@cache
def _weights() -> Arrays:
    return {
        name: array.astype(np.float32) for name, array in load_model(SHIPPED / "depth.npz", "depth").items()
    }


def judge(summits: Summits) -> Shapes:
    output = network(_weights(), summits.patches, summits.context)
    x, y, z = summits.points.T
    centre = x + 1j * y + (output[:, 1] + 1j * output[:, 2]) / 10 * np.exp(1j * np.arctan2(y, x))
    xy = np.stack([centre.real, centre.imag], axis=1).astype(float)
    return Shapes(output[:, 0], xy, z + output[:, 3] / 10, log_softmax(output[:, 4:].astype(float), axis=1))
