"""Pairs who walk in a straight line, as frames and as tables."""

import numpy as np
import pandas as pd

from ospace.records.pose import Frame

GAITS = {
    "colleagues": (1.0, 1.5, 0.03),
    "family": (1.4, 0.8, 0.45),
    "couple": (0.5, 1.0, 0.15),
    "friends": (0.75, 1.2, 0.03),
}
"""Distance, speed and height difference, exaggerated so that any sound method tells them apart."""


def side_by_side(t, distance=0.7, speed=1.2, heights=(1.7, 1.8), ids=("ana", "bo"), age=0.0):
    xy, unknown = np.array([[speed * t, 0], [speed * t, distance]]), np.full(2, np.nan)
    velocity = np.array([[speed, 0.05], [speed, -0.05]])
    return Frame(t, ids, xy, unknown, unknown, np.array(heights, float), velocity, np.full(2, age))


def recording(gaits, seconds=8, ids=None):
    """Tracks and groups with one pair for each gait, each in its own lane. Pair n has ids 2n and 2n + 1."""
    rng, rows = np.random.default_rng(0), []
    for n, gait in enumerate(gaits):
        distance, speed, shorter = np.array(gait) + rng.normal(0, 0.015, 3)
        for t in np.arange(0, seconds, 0.25):
            for side in (0, 1):
                name = ids[2 * n + side] if ids else str(2 * n + side)
                x, y = np.array([speed * t, 10 * n + side * distance]) + rng.normal(0, 0.01, 2)
                rows.append((t, name, round(x, 3), round(y, 3), round(1.8 - side * shorter, 3), f"g{n}"))
    table = pd.DataFrame(rows, columns=["t", "id", "x", "y", "height", "group"]).sort_values(
        "t", kind="stable"
    )
    return table.drop(columns="group"), table[["t", "id", "group"]]


def labelled_folder(folder, each=8):
    labels = list(GAITS) * each
    recording([GAITS[label] for label in labels])[0].to_csv(folder / "tracks.csv", index=False)
    rows = "".join(f"{2 * n},{2 * n + 1},{label}\n" for n, label in enumerate(labels))
    (folder / "relations.csv").write_text("a,b,relation\n" + rows)
    return labels
