"""Where the depth camera is, and how long its tracks last."""

import math

from msgspec import Struct, structs

from ...records.errors import InputError


class DepthSettings(Struct, frozen=True, kw_only=True):
    """With no place set, tracks are in the camera's own frame: origin below it, +x along its view, z up."""

    camera_x: float | None = None
    camera_y: float | None = None
    """The point on the floor below the camera, in the site's frame."""
    camera_heading: float | None = None
    """Where the camera looks: radians counter-clockwise from the site's +x."""
    camera_height: float | None = None
    camera_tilt: float | None = None
    """Metres above the floor, and radians below the horizontal. For a camera that cannot see the floor."""
    camera_index: int = 0
    """Which camera, when several are plugged in."""
    occlusion_s: float = 10.0
    """How long a hidden person keeps their id. Higher keeps reporting someone who slipped away unseen."""

    def __post_init__(self) -> None:
        for name, value in structs.asdict(self).items():
            if value is not None and not math.isfinite(value):
                raise InputError(f"{name} is {value}. Give a finite number.")
        if self.camera_height is not None and not 0 < self.camera_height < 10:
            raise InputError(f"camera_height is {self.camera_height}. Give metres above the floor, below 10.")
        if self.camera_tilt is not None and (self.camera_height is None or abs(self.camera_tilt) > 1.5):
            raise InputError("camera_tilt is in radians, from -1.5 to 1.5, and needs camera_height too.")
        if self.camera_index < 0 or self.occlusion_s < 0:
            raise InputError("camera_index and occlusion_s cannot be negative.")

    @property
    def placed(self) -> bool:
        """Whether tracks are in the site's frame. A part of the place that is not set counts as 0."""
        return (self.camera_x, self.camera_y, self.camera_heading) != (None, None, None)
