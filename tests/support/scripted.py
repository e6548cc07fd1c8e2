"""Small synthetic scenes in which people jump to their places, so the moment of each change is exact."""

from math import cos, pi, sin

import pandas as pd


def circle(members, x=0.0, y=0.0):
    """Poses of people who face each other around a point."""
    radius = max(0.5, 0.11 * len(members))
    angles = {name: 2 * pi * index / len(members) for index, name in enumerate(members)}
    return {
        n: {"x": x + radius * cos(a), "y": y + radius * sin(a), "heading": a - pi} for n, a in angles.items()
    }


def scripted(*acts, each=10.0, step=0.5):
    """Tracks and labels. An act lists groups of letters, as in "ab cde f", and lasts `each` seconds."""
    tracks, labels = [], []
    for number, act in enumerate(acts):
        for frame in range(round(each / step)):
            t = number * each + frame * step
            for index, group in enumerate(act.split()):
                for name, pose in circle(group, 3.2 * (index % 3), 3.2 * (index // 3)).items():
                    tracks.append({"t": t, "id": name, **pose})
                    labels.append({"t": t, "id": name, "group": group if len(group) > 1 else ""})
    return pd.DataFrame(tracks), pd.DataFrame(labels)
