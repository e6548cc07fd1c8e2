"""The Azure Kinect body tracker's skeletons as sightings. Its own ids are not used: they change and swap."""

from collections.abc import Sequence

import numpy as np
from msgspec import structs

from ...records.pose import Floats
from .floor import UPRIGHT, Floor
from .tracks import HEADINGS, Place, Sighting

PELVIS, CHEST, NECK, HEAD = 0, 2, 3, 26
LEFT, RIGHT, ANKLES = [5, 18], [12, 22], [20, 24]
"""Each side is its shoulder and its hip."""
ANKLE_HEIGHT, CROWN = 0.08, 0.16
"""Of an adult: the ankle above the floor, and the top of the head above the head joint."""
SAME_BODY = 0.4


def floor_under(skeletons: Floats) -> Floor | None:
    """From many skeletons of shape (32, 3): on the whole people stand upright, on their lower foot."""
    ankles = skeletons[:, ANKLES]
    spines = skeletons[:, NECK] - ankles.mean(axis=1)
    known = np.isfinite(spines).all(axis=1)
    if not known.any():
        return None
    up = np.median(spines[known], axis=0)
    up = up / np.linalg.norm(up) if up.any() else UPRIGHT
    feet = ankles[known][np.arange(known.sum()), (ankles[known] @ up).argmin(axis=1)]
    # Where feet have spread over the floor they show its slope better than spines do.
    lean = np.linalg.solve(np.cov(feet.T, bias=True) + 0.03 * np.eye(3), up)
    up = lean / np.linalg.norm(lean)
    return Floor(up, ANKLE_HEIGHT - float(np.median(feet @ up)))


def sight_skeletons(skeletons: Sequence[Floats] | Floats, floor: Floor) -> list[Sighting]:
    sightings: list[Sighting] = []
    for skeleton in skeletons:
        x, y, z = floor.to_floor(skeleton).T
        plan = x + 1j * y
        trunk = plan[[PELVIS, CHEST, NECK, *LEFT, *RIGHT]]
        if np.isnan(trunk).all():
            continue
        ahead = complex(np.nansum(plan[RIGHT] - plan[LEFT])) * 1j
        whole = bool(np.isfinite(z[HEAD]))
        sightings.append(
            Sighting(
                at=complex(trunk[np.isfinite(trunk)].mean()),
                height=float(z[HEAD] + CROWN if whole else np.nanmax(z) + 2 * CROWN),
                whole=whole,
                facing=np.exp(20 * bool(ahead) * (np.cos(HEADINGS - np.angle(ahead)) - 1)),
                joints=np.stack([-y, floor.height - z, x], axis=1),
            )
        )
    return sightings


def look_past(sightings: list[Sighting], at: complex, height: float) -> Place:
    """With no image, the only things known to hide a person are other people."""
    ahead = (other.at * at.conjugate() / (abs(at) or 1) for other in sightings)
    return "covered" if any(p.real < abs(at) and abs(p.imag) < SAME_BODY for p in ahead) else "empty"


def with_skeletons(sightings: list[Sighting], skeletons: Floats, floor: Floor) -> list[Sighting]:
    """Depth gives the place and height, and a skeleton the joints and heading. Either alone will do."""
    merged, left = list[Sighting](), list(sightings)
    for body in sight_skeletons(skeletons, floor):
        nearest = min(left, key=lambda sighting: abs(sighting.at - body.at), default=None)
        if nearest and abs(nearest.at - body.at) < SAME_BODY:
            left = [sighting for sighting in left if sighting is not nearest]
            body = structs.replace(body, at=nearest.at, height=nearest.height, whole=nearest.whole)
        merged.append(body)
    return merged + left
