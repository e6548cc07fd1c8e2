"""Any depth camera, seen as one small ideal pinhole camera. Axes: X right, Y down, Z forward."""

from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ...records.pose import Floats

Image = NDArray[np.float32]
Mask = NDArray[np.bool_]

FOCAL = 140.0
"""Of the ideal camera, in pixels: one is 3 cm wide at 4 m. The finder's model was trained at up to this."""
MAX_SLOPE = 1.3
"""Rays more than 52 degrees off the axis are left out: they would take most of the pixels."""


class Lens(Struct, frozen=True):
    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    """In OpenCV's order: k1, k2, p1, p2, k3, k4, k5, k6. Those left off are 0."""

    def project(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """The column and row at which the ray (x, y, 1) lands."""
        k1, k2, p1, p2, k3, k4, k5, k6 = (*self.distortion, *[0.0] * 8)[:8]

        def gain(r: Floats) -> Floats:
            return (1 + r * (k1 + r * (k2 + r * k3))) / (1 + r * (k4 + r * (k5 + r * k6)))

        r = x * x + y * y
        u = x * gain(r) + 2 * p1 * x * y + p2 * (r + 2 * x * x)
        v = y * gain(r) + 2 * p2 * x * y + p1 * (r + 2 * y * y)
        # Far from the axis a fitted polynomial turns round, and leads back into the image.
        turned = 1.01 * gain(1.01**2 * r) < gain(r)
        return np.where(r < r[turned].min(initial=np.inf), u * self.fx + self.cx, -1), v * self.fy + self.cy


class Shot(Struct, frozen=True):
    """One frame from a source."""

    t: float
    depth: NDArray[Any]
    """Distance along Z in units of `unit` metres, and 0 for no reading."""
    lens: Lens
    unit: float = 0.001
    up: Floats | None = None
    """A unit vector, from the accelerometer."""
    skeletons: Floats | None = None
    """Shape (bodies, 32, 3): metres in the camera's axes, and NaN for a joint out of range."""


class Pinhole:
    def __init__(self, lens: Lens) -> None:
        self.lens = lens
        self.focal = min(FOCAL, lens.fx, lens.fy)
        reach = int(MAX_SLOPE * self.focal)
        # Rays pass through pixel centres, so that a small image is taken as it is.
        steps = np.arange(-reach, reach + 1, dtype=np.float64)
        x, y = np.meshgrid((steps - lens.cx % 1) / self.focal, (steps - lens.cy % 1) / self.focal)
        u, v = (np.rint(pixel).astype(np.intp) for pixel in lens.project(x, y))
        inside = (u >= 0) & (u < lens.width) & (v >= 0) & (v < lens.height)
        crop = np.ix_(inside.any(axis=1), inside.any(axis=0))
        self.inside: Mask = inside[crop]
        self.rays: Image = np.stack([x[crop], y[crop], np.ones_like(x[crop])]).astype(np.float32)
        """Shape (3, rows, columns). A ray times its pixel's depth is the point."""
        self._source = np.where(inside, v * lens.width + u, 0)[crop]

    def resample(self, shot: Shot) -> Image:
        """Depth in metres, with 0 for no reading."""
        return shot.depth.take(self._source) * np.float32(shot.unit) * self.inside

    def pixels(self, points: NDArray[Any]) -> tuple[NDArray[np.intp], Mask]:
        """For points of shape (3, ...): the flat index of each one's pixel, and whether it is in view."""
        rows, columns = self.inside.shape
        scale = self.focal / np.maximum(points[2], 0.01)
        u = points[0] * scale + (0.5 - self.rays[0, 0, 0] * self.focal)
        v = points[1] * scale + (0.5 - self.rays[1, 0, 0] * self.focal)
        within = np.logical_and((u >= 0) & (u < columns), (v >= 0) & (v < rows))
        index: NDArray[np.intp] = (v.astype(np.intp) * columns + u.astype(np.intp)) * within
        return index, within & self.inside.take(index)
