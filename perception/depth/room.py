"""One camera's room: its floor, its background, and the people seen in each of its images."""

import logging
import math

import numpy as np

from ...records.pose import Indices
from . import finder
from .background import Background
from .floor import Floor, Surfaces, at_given_height, find_floor, given_floor
from .lens import Image, Mask, Pinhole, Shot
from .settings import DepthSettings
from .skeletons import with_skeletons
from .tracks import HEADINGS, Place, Sighting, Track, Tracker

log = logging.getLogger(__name__)

CERTAIN, CLEAR, FAINT = 4.0, 4.0, 1.5
"""Log-odds: a shape that is a person's by itself, evidence that starts a track, and that continues one."""
MOVED = 5.0
"""The log-odds added for standing in front of the background."""
UNMOVED_WEIGHT, UPRIGHT_HEIGHT = 0.2, 1.35
"""Part of the background becomes a person only if it stands upright, and looks like one for longer."""
PERSONAL_SPACE = 0.3
"""Two axes closer than this are one person."""
BODY_REACH = 0.6
FLOOR_CHECK_S = 2.0


class Room:
    def __init__(self, settings: DepthSettings, tracker: Tracker, first: Shot) -> None:
        self.pinhole = Pinhole(first.lens)
        self.floor: Floor | None = None
        self._settings, self._tracker = settings, tracker
        self._depth = self.pinhole.resample(first)
        self._background = Background(self._depth)
        self._t, self._floor_checked = first.t, -math.inf
        self._rival: Floor | None = None

    def see(self, shot: Shot) -> list[Track]:
        dt, self._t, self._depth = shot.t - self._t, shot.t, self.pinhole.resample(shot)
        if shot.t - self._floor_checked >= (FLOOR_CHECK_S if self.floor else FLOOR_CHECK_S / 10):
            self._check_floor(shot)
        if self.floor is None:
            self._background.learn(self._depth, dt, lambda pixels: np.zeros(len(pixels), bool))
            return []
        sightings = self._sightings(self.floor)
        if shot.skeletons is not None:
            sightings = with_skeletons(sightings, shot.skeletons, self.floor)
        people = self._tracker.step(shot.t, sightings, self._look)
        self._background.learn(self._depth, dt, self._on_people)
        return people

    def _check_floor(self, shot: Shot) -> None:
        """A crowd may hide the floor at first, and a camera may be knocked."""
        first, self._floor_checked = self._floor_checked == -math.inf, shot.t
        surfaces = Surfaces(self._depth if self.floor else self._background.depth, self.pinhole)
        found = given_floor(self._settings, shot.up) or at_given_height(
            find_floor(surfaces, shot.up), self._settings
        )
        rival, self._rival = self._rival, None
        if found is None:
            if first:
                log.warning(
                    "The camera sees no floor, and finds nobody until it does. "
                    "Tilt it down, or set camera_height and camera_tilt."
                )
        elif self.floor is None:
            self.floor = found
            log.info(
                "The camera is %.2f m above the floor, tilted %.0f degrees down.", found.height, found.tilt
            )
        elif found.resembles(self.floor):
            if surfaces.support(found) > 1.15 * surfaces.support(self.floor):
                self.floor = found
        elif surfaces.support(found) > 3 * surfaces.support(self.floor) or found.lies_below(self.floor):
            self._rival = found
            if rival and rival.resembles(found):
                log.warning(
                    "The floor is not where it was. If the camera has moved, check its place in the site."
                )
                self.floor, self._background = found, Background(self._depth)
                self._tracker.forget()

    def _sightings(self, floor: Floor) -> list[Sighting]:
        summits = finder.find_summits(self._depth, self.pinhole, floor)
        shapes = finder.judge(summits)
        trunk = (
            (abs(summits.patches) < 0.25)
            & (abs(finder.ACROSS) < 0.2)
            & (abs(finder.ABOVE + 0.3) < 0.31)[:, None]
        )
        changed = self._background.changed(self._depth).take(summits.sampled) & trunk
        moved = changed.sum(axis=(1, 2)) / np.maximum(trunk.sum(axis=(1, 2)), 12)
        moved = np.clip(2 * moved - 0.5, 0, 1)
        evidence = shapes.log_odds + MOVED * moved
        weights = (evidence > CLEAR) * np.maximum(moved, UNMOVED_WEIGHT * (shapes.height > UPRIGHT_HEIGHT))
        weights *= 1 + (evidence > CERTAIN + MOVED)
        sightings: list[Sighting] = []
        for i in np.argsort(-evidence)[: np.count_nonzero(evidence > FAINT)]:
            at = complex(*shapes.xy[i])
            if any(abs(at - other.at) < PERSONAL_SPACE for other in sightings):
                continue
            top, height = float(summits.points[i, 2]), float(shapes.height[i])
            directions = finder.DIRECTIONS + math.atan2(at.imag, at.real)
            sightings.append(
                Sighting(
                    at=at,
                    height=height,
                    whole=height - top < 0.06,
                    facing=np.exp(np.interp(HEADINGS, directions, shapes.facing[i], period=2 * np.pi)),
                    weight=float(weights[i]),
                    at_edge=bool(summits.at_edge[i]),
                    certain=bool(shapes.log_odds[i] > CERTAIN),
                )
            )
        return sightings

    def _look(self, at: complex, height: float) -> Place:
        assert self.floor
        axis = self.floor.to_camera(
            np.array([[at.real, at.imag, height - drop] for drop in (0.1, 0.3, 0.5, 0.7)])
        )
        pixels, in_view = self.pinhole.pixels(axis.T)
        if not in_view.any():
            return "outside"
        seen = self._depth.take(pixels[in_view])
        return "covered" if np.any((seen > 0) & (seen < axis[in_view, 2] + 0.25)) else "empty"

    def _on_people(self, pixels: Indices) -> Mask:
        """Only those who have looked like people count: a trolley that was taken for one may fade."""
        assert self.floor
        points: Image = self.pinhole.rays.reshape(3, -1)[:, pixels] * self._depth.take(pixels)
        x, y, _ = self.floor.to_floor(points.T).T
        people = np.array([track.at for track in self._tracker.tracks if track.certain_s >= 1], complex)
        return (abs(x + 1j * y - people[:, None]) < BODY_REACH).any(axis=0)
