"""A camera finds its place in the site's frame from the path of an agent that walks through its view."""

import cmath
from collections import deque
from collections.abc import Mapping

import numpy as np
from msgspec import Struct

from .poses import Sample

MEMORY = 30.0
MIN_SAMPLES = 6
MIN_SPREAD = 0.7
"""Metres, root mean square, along the path: about 2.5 m of walking."""
MIN_BEND = 0.3
"""Metres by which the path departs from a straight, even walk, which would fit anyone else's."""
MAX_ERROR = 0.2
CLEAR = 1.6
"""Any fit that would put the camera elsewhere must be this many times worse."""


class Placement(Struct, frozen=True):
    x: float
    y: float
    heading: float

    def apply(self, pose: Sample) -> Sample:
        turn = cmath.rect(1, self.heading)
        place = complex(pose.x, pose.y) * turn + complex(self.x, self.y)
        velocity = complex(pose.vx, pose.vy) * turn
        heading, head_heading = pose.heading + self.heading, pose.head_heading + self.heading
        return Sample(
            pose.t, place.real, place.imag, heading, head_heading, pose.height, velocity.real, velocity.imag
        )

    def differs(self, other: "Placement") -> bool:
        turned = abs(cmath.rect(1, self.heading) - cmath.rect(1, other.heading))
        return turned > 0.15 or abs(complex(self.x - other.x, self.y - other.y)) > 0.4


class Paths:
    def __init__(self) -> None:
        self._tracks: dict[str, deque[Sample]] = {}
        self._agents: dict[str, deque[Sample]] = {}

    def place(
        self, tracks: Mapping[str, Sample], agents: Mapping[str, Sample], now: float
    ) -> Placement | None:
        """Add the latest poses, and give the camera's place once one reading of them is clearly best."""
        self._tracks, _ = _extended(self._tracks, tracks, now)
        self._agents, news = _extended(self._agents, agents, now)
        if not news:
            return None
        walks = [np.array(path)[:, :3] for path in self._agents.values() if len(path) >= MIN_SAMPLES]
        seen = [np.array(path)[:, :3] for path in self._tracks.values()]
        fits = sorted(
            (fit for walk in walks for track in seen if (fit := _fit(walk, track))), key=lambda fit: fit[0]
        )
        if not fits or fits[0][0] > MAX_ERROR:
            return None
        error, best = fits[0]
        rivals = (other for other, placement in fits if placement.differs(best))
        return best if next(rivals, np.inf) > CLEAR * max(error, 0.08) else None


def _extended(
    paths: dict[str, deque[Sample]], latest: Mapping[str, Sample], now: float
) -> tuple[dict[str, deque[Sample]], bool]:
    news = False
    for name, pose in latest.items():
        path = paths.setdefault(name, deque(maxlen=200))
        if not path or pose.t > path[-1].t + 0.1:
            path.append(pose)
            news = True
    return {name: path for name, path in paths.items() if path[-1].t > now - MEMORY}, news


def _fit(
    walk: np.typing.NDArray[np.float64], track: np.typing.NDArray[np.float64]
) -> tuple[float, Placement] | None:
    """The turn and shift that lay a track on a walk, by least squares, and the error that remains."""
    walk = walk[(walk[:, 0] >= track[0, 0]) & (walk[:, 0] <= track[-1, 0])]
    if len(walk) < MIN_SAMPLES:
        return None
    t, site = walk[:, 0] - walk[:, 0].mean(), walk[:, 1] + 1j * walk[:, 2]
    own = np.interp(walk[:, 0], track[:, 0], track[:, 1] + 1j * track[:, 2])
    centred = site - site.mean()
    if site.std() < MIN_SPREAD or (centred - t * (t @ centred) / (t @ t)).std() < MIN_BEND:
        return None
    heading = cmath.phase(complex(np.sum(np.conj(own - own.mean()) * centred)))
    shifts = site - own * cmath.rect(1, heading)
    return float(shifts.std()), Placement(float(shifts.real.mean()), float(shifts.imag.mean()), heading)
