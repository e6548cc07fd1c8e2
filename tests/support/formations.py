"""Small scenes with obvious groups. A scene maps each person to (x, y, heading)."""

from math import cos, nan, pi, sin

import numpy as np

from ospace.records.pose import Frame
from ospace.records.tracks import Tracks


def circle(names, x=0.0, y=0.0, radius=0.6):
    angles = {name: 2 * pi * index / len(names) + 0.3 for index, name in enumerate(names)}
    return {name: (x + radius * cos(a), y + radius * sin(a), a - pi) for name, a in angles.items()}


def without_headings(scene):
    return {name: (x, y, nan) for name, (x, y, _) in scene.items()}


def frame(t, scene):
    rows = np.array(list(scene.values()), float).reshape(-1, 3)
    return Frame.of(t, list(scene), rows[:, :2], rows[:, 2])


def played(scene, seconds=10.0, period=0.5):
    """Frames of a scene, or of a function from time to scenes."""
    times = np.arange(0, seconds + 1e-6, period).round(4).tolist()
    return [frame(t, scene(t) if callable(scene) else scene) for t in times]


def recorded(scene, seconds=10.0, period=0.5):
    return Tracks.from_frames(played(scene, seconds, period))


def sets_by_frame(groups):
    """For each frame, its groups as sorted strings of one-letter ids."""
    found = []
    for _, names in groups.frames():
        members = [sorted(p for p in names if names[p] == name) for name in set(names.values()) - {""}]
        found.append(sorted(map("".join, members)))
    return found
