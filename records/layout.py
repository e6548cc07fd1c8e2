"""What the user declares about a recording or a feed, and the conversion to SI that follows from it."""

import math

from msgspec import Struct

from .errors import InputError

FORMATS = ("csv", "atc", "eth", "salsa", "verona")
UNITS_PER_METRE = {"m": 1.0, "cm": 100.0, "mm": 1000.0}
ANGLES = {"radians": (1.0, 0.0), "degrees": (math.pi / 180, 0.0), "compass": (-math.pi / 180, math.pi / 2)}
"""The factor and offset that give radians counter-clockwise from +x. A compass has north along +y."""

MAX_METRES = 1e8
"""Larger than any map grid's coordinates."""
MAX_HEIGHT_METRES = 3.0
MAX_SECONDS = 1e11
"""Unix time in milliseconds passed this in 1973, and in seconds it will in the year 5138."""
MAX_RADIANS = 4 * math.pi + 0.01
"""The sum of two angles, such as a body's and a head's, stays within two turns. Beyond that lie degrees."""


class Layout(Struct, frozen=True):
    """How to read a source. None means not declared: SI is assumed, and what is plainly not SI is refused."""

    format: str | None = None
    columns: dict[str, str] = {}
    """Our name for a column or field, and the source's."""
    unit: str | None = None
    angles: str | None = None
    fps: float | None = None
    """How many of the source's units of time make a second."""

    def __post_init__(self) -> None:
        for name, known in (("format", FORMATS), ("unit", UNITS_PER_METRE), ("angles", ANGLES)):
            if (value := getattr(self, name)) not in (None, *known):
                raise InputError(f"--{name} cannot be {value!r}. Choose from {', '.join(known)}.")
        if self.fps is not None and not 1e-6 <= self.fps <= 1e9:
            raise InputError(f"--fps cannot be {self.fps}. Give the frames in a second, such as 25 or 1/3.")

    @property
    def units_per_metre(self) -> float:
        return UNITS_PER_METRE[self.unit or "m"]

    @property
    def to_radians(self) -> tuple[float, float]:
        return ANGLES[self.angles or "radians"]
