"""Finds the floor: the lowest large surface that faces up."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...records.pose import Floats
from .lens import Image, Pinhole
from .settings import DepthSettings

UPRIGHT = np.array([0.0, -1.0, 0.0])
MAX_TILT = np.radians(68)
"""Without an accelerometer, a floor seen more steeply cannot be told from a wall seen from the front."""
MAX_ACCELEROMETER_ERROR = np.radians(10)
SAMPLES = 4000
MIN_SHARE = 0.015
"""Of the readings, that a floor must hold."""
MIN_CAMERA_HEIGHT = 0.5


class Floor:
    """The floor's frame: origin below the camera, +x along its view, z up."""

    def __init__(self, up: Floats, height: float) -> None:
        up = up / np.linalg.norm(up)
        ahead = np.array([0, 0, 1]) - up[2] * up if abs(up[2]) < 0.999 else UPRIGHT - up * (UPRIGHT @ up)
        ahead /= np.linalg.norm(ahead)
        self.axes: Floats = np.array([ahead, np.cross(up, ahead), up])
        self.height = height

    @property
    def tilt(self) -> float:
        """In degrees below the horizontal."""
        return float(np.degrees(np.arcsin(-self.axes[2, 2])))

    def to_floor(self, points: NDArray[Any]) -> Floats:
        return points @ self.axes.T + [0, 0, self.height]

    def to_camera(self, points: NDArray[Any]) -> Floats:
        return (points - [0, 0, self.height]) @ self.axes

    def resembles(self, other: "Floor") -> bool:
        return self.axes[2] @ other.axes[2] > np.cos(np.radians(5)) and abs(self.height - other.height) < 0.2

    def lies_below(self, other: "Floor") -> bool:
        return self.axes[2] @ other.axes[2] > np.cos(np.radians(8)) and self.height > other.height + 0.3


class Surfaces:
    """A sample of an image's points, each with the normal of the surface around it."""

    def __init__(self, depth: Image, pinhole: Pinhole) -> None:
        step, k = max(1, round((depth.size / SAMPLES) ** 0.5)), max(2, round(pinhole.focal / 45))
        grid = np.moveaxis(pinhole.rays * np.where((depth > 0) & (depth < np.inf), depth, np.nan), 0, -1)
        before, middle, after = slice(None, -2 * k, step), slice(k, -k, step), slice(2 * k, None, step)
        down, right = grid[after, middle] - grid[before, middle], grid[middle, after] - grid[middle, before]
        normals = np.cross(down, right)
        lengths = np.linalg.norm(normals, axis=-1)
        known = (lengths > 0) & np.isfinite(grid[middle, middle, 2])
        self.points: Floats = grid[middle, middle][known].astype(float)
        self.normals: Floats = normals[known] / lengths[known, None]
        self.tolerance: Floats = 0.02 + 0.008 * self.points[:, 2]

    def on(self, up: Floats, height: float) -> NDArray[np.bool_]:
        return (abs(self.points @ up + height) < self.tolerance) & (self.normals @ up > 0.85)

    def support(self, floor: Floor) -> int:
        return int(self.on(floor.axes[2], floor.height).sum())

    def fit(self, up: Floats, height: float) -> tuple[Floats, float]:
        """The plane that least squares settles on, starting from this one."""
        for _ in range(4):
            points = self.points[self.on(up, height)]
            if len(points) < 10:
                break
            normal = np.linalg.eigh(np.cov(points.T))[1][:, 0]
            up = normal * np.sign(normal @ up)
            height = -float(points.mean(axis=0) @ up)
        return up, height


def given_floor(settings: DepthSettings, up: Floats | None) -> Floor | None:
    """The floor that the settings describe. An accelerometer can stand in for the tilt."""
    if settings.camera_tilt is not None:
        up = np.array([0, -np.cos(settings.camera_tilt), -np.sin(settings.camera_tilt)])
    return None if up is None or settings.camera_height is None else Floor(up, settings.camera_height)


def at_given_height(found: Floor | None, settings: DepthSettings) -> Floor | None:
    """With neither a tilt nor an accelerometer, the floor that was found gives only the direction."""
    return found and (given_floor(settings, found.axes[2]) or found)


def find_floor(surfaces: Surfaces, up: Floats | None = None) -> Floor | None:
    """`up` is the accelerometer's word, if there is one."""
    points, normals = surfaces.points, surfaces.normals
    expected, slack = (UPRIGHT, MAX_TILT) if up is None else (up, MAX_ACCELEROMETER_ERROR)
    enough = max(25, MIN_SHARE * len(points))
    seeds = np.flatnonzero(normals @ expected > np.cos(slack))
    if len(seeds) < enough:
        return None
    # Desks and floor are parallel, so the best supported plane gives the direction, whichever it is.
    seeds = seeds[:: len(seeds) // 60 + 1]
    planes = [(normals[seed], -float(points[seed] @ normals[seed])) for seed in seeds]
    planes.sort(key=lambda plane: -surfaces.on(*plane).sum())
    fitted = [surfaces.fit(*plane) for plane in planes[:4]]
    fitted = [plane for plane in fitted if plane[0] @ expected > np.cos(slack)]
    if not fitted:
        return None
    level, _ = max(fitted, key=lambda plane: surfaces.on(*plane).sum())
    drops = np.sort(-points[normals @ level > 0.85] @ level)
    support = np.searchsorted(drops, drops + 0.05) - np.searchsorted(drops, drops - 0.05)
    if not (support >= enough).any():
        return None
    lowest = drops[support >= enough][-1]
    best = np.argmax(support * (drops > lowest - 0.2))
    normal, height = surfaces.fit(level, float(drops[best]))
    # A desk with the room showing below it is no floor. A shiny floor mirrors a little of the room.
    sunken = np.mean(points @ normal + height < -0.3)
    believable = height > MIN_CAMERA_HEIGHT and sunken < 0.1 and normal @ expected > np.cos(slack)
    return Floor(normal, height) if believable else None
