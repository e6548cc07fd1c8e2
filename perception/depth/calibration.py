"""An Azure Kinect's factory calibration, which its recordings and the live camera both give as JSON."""

from collections.abc import Sequence

import msgspec
import numpy as np

from ...records.pose import Floats
from .lens import Lens

MODES = {
    (320, 288): (512, 96, 90),
    (640, 576): (1024, 192, 180),
    (512, 512): (512, 0, 0),
    (1024, 1024): (1024, 0, 0),
}
"""By image size: the side of the binned sensor, and the columns and rows cropped before the image."""
GRAVITY = 9.81


class _Intrinsics(msgspec.Struct, rename="pascal"):
    model_parameters: list[float]


class _Camera(msgspec.Struct, rename="pascal"):
    purpose: str
    intrinsics: _Intrinsics


class _Placement(msgspec.Struct, rename="pascal"):
    rotation: list[float]


class _Sensor(msgspec.Struct, rename="pascal"):
    sensor_type: str
    rt: _Placement


class _Device(msgspec.Struct, rename="pascal"):
    cameras: list[_Camera]
    inertial_sensors: list[_Sensor] = []


class _File(msgspec.Struct, rename="pascal"):
    calibration_information: _Device


class Calibration:
    def __init__(self, text: bytes, width: int, height: int) -> None:
        """Raises ValueError, saying what is wrong."""
        device = msgspec.json.decode(text.rstrip(b"\0"), type=_File).calibration_information
        camera = next((camera for camera in device.cameras if camera.purpose.endswith("Depth")), None)
        if camera is None or (width, height) not in MODES:
            raise ValueError(f"it has no depth camera of {width} by {height} pixels")
        cx, cy, fx, fy, k1, k2, k3, k4, k5, k6, _, _, p2, p1 = camera.intrinsics.model_parameters[:14]
        side, left, top = MODES[width, height]
        centre = cx * side - left - 0.5, cy * side - top - 0.5
        self.lens = Lens(width, height, fx * side, fy * side, *centre, (k1, k2, p1, p2, k3, k4, k5, k6))
        rotations = (
            s.rt.rotation for s in device.inertial_sensors if s.sensor_type.endswith("Accelerometer")
        )
        self.accelerometer_to_depth: Floats = np.reshape(next(rotations, [0.0] * 9), (3, 3)).T

    def up(self, acceleration: Sequence[float]) -> Floats | None:
        """At rest an accelerometer feels the mount pushing up. None when it feels anything else."""
        push = self.accelerometer_to_depth @ np.array(acceleration)
        strength = np.linalg.norm(push)
        return push / strength if abs(strength - GRAVITY) < 1 else None
