"""What the networks see at each step of a window.

Everything is measured in body sizes, along axes that the bodies themselves give, and says neither left nor
right. So the camera's angle, a mirror and a person's size change nothing.
"""

import numpy as np

from .body import (
    ELBOWS,
    FEET,
    HANDS,
    HEAD,
    HIPS,
    KNEES,
    NOSE,
    OTHER_SIDE,
    SHOULDERS,
    THUMBS,
    WRISTS,
    Floats,
)
from .windows import SECONDS

ADULT_METRES = 1.85
"""A typical adult's trunk, one arm and one leg, laid end to end."""

PAIR_FEATURES, SOLO_FEATURES = 112, 72
TELLING = 39
"""The first so many one-person features are about the busier arm, and where the two hands are."""

# Inside this module, arrays run by coordinate, joint, person, window and step: long rows are fast in numpy.


def pair_features(windows: Floats) -> Floats:
    """By window, step and feature. Its two halves trade places when the people do."""
    body, up, size = _measured(windows)
    body = body / size.mean(0)
    neck, pelvis = _middle(body, SHOULDERS), _middle(body, HIPS)
    chest = (neck + pelvis) / 2
    apart = _level(chest[:, :, ::-1] - chest, up)
    # In an embrace the line between two people swings about, so it leans on its usual direction.
    ahead = _unit(apart + 0.2 * _unit(apart.mean(-1, keepdims=True)))
    aside = _cross(ahead, up)
    own = size.mean(0) / size

    def local(vectors: Floats) -> Floats:
        return np.stack([_dot(vectors, ahead), _dot(vectors, up), np.abs(_dot(vectors, aside))]) * own

    hands, feet, other = body[:, HANDS], body[:, FEET], body[:, :, ::-1]
    arm = hands - body[:, SHOULDERS]
    swing = _rate(arm)
    hand_gaps = np.minimum(_length(hands - other[:, HANDS]), _length(hands - other[:, HANDS][:, ::-1]))
    hand_place = local(hands - neck)
    sided = np.stack(
        [
            *hand_place,
            *local(swing)[:2],
            *local(body[:, ELBOWS] - neck)[:2],
            *local(body[:, KNEES] - pelvis)[:2],
            *local(feet - pelvis)[:2],
            _length(arm) * own,
            _length(swing),
            _near(hand_gaps),
            _near(_length(hands - other[:, HEAD, None])),
            _near(_length(hands - chest[:, :, ::-1])),
            _near(_length(feet - pelvis[:, :, ::-1])),
        ]
    )
    distance = _length(apart)
    leading = np.exp(12 * np.clip(hand_place[0], -1, 1))
    leading /= leading.sum(0)
    sideways = _dot(hands - neck, aside)
    lead_side = (leading * sideways).sum(0, keepdims=True)
    twist = _dot(_unit(_across(body)), ahead) * (leading[:1] - leading[1:])
    whole = np.concatenate(
        [
            (leading * sided[[1, 2, 4, 6, 11]]).sum(1),
            (leading[::-1] * hand_place[1]).sum(0, keepdims=True),
            twist,
            np.tanh(30 * lead_side * lead_side[:, ::-1]),
            np.abs(sideways[:1] - sideways[1:]),
            _length(feet[:, :1] - feet[:, 1:]),
            np.abs(_rate(_dot(_middle(body, HANDS) - neck, up))),
            _length(hands[:, :1] - hands[:, 1:]),
            local(neck - pelvis)[0],
            local(body[:, HEAD, None] - neck)[0],
            *local(_rate(chest)),
            np.abs(_dot(_unit(_across(body)), ahead)),
            _near(distance),
            _near(_length(body[:, HEAD, None] - other[:, HEAD, None])),
            _rate(distance),
            np.tanh(distance - distance.mean(-1, keepdims=True)),
        ]
    )
    return _by_window(np.concatenate([sided.max(1), sided.min(1), whole]).swapaxes(0, 1))


def solo_features(windows: Floats) -> Floats:
    """By window, step and feature, with the busier arm first."""
    body, up, size = _measured(windows)
    body = body / size
    effort = np.square(np.maximum(_dot(body[:, HANDS] - body[:, SHOULDERS], up) + 0.7, 0)).mean(
        -1, keepdims=True
    )
    body = np.where(effort[0] >= effort[1], body, body[:, OTHER_SIDE])
    neck, pelvis, across = _middle(body, SHOULDERS), _middle(body, HIPS), _across(body)
    outward = _unit(_level(across + across.mean(-1, keepdims=True), up))
    ahead = _cross(outward, up)
    # Trackers mistake a back for a front, but hands work in front.
    ahead *= np.sign(_dot(_middle(body, HANDS) - (neck + pelvis) / 2, ahead).mean(-1, keepdims=True))
    sides = np.array([1, -1], np.float32)[:, None, None, None]

    def local(vectors: Floats) -> Floats:
        out = _dot(vectors, outward) * sides[: vectors.shape[1]]
        return np.stack([_dot(vectors, ahead), _dot(vectors, up), out])

    hands = body[:, HANDS]
    arm = local(hands - body[:, SHOULDERS])
    swing, palm = _rate(arm), local(_unit(hands - body[:, WRISTS]))
    arms = np.stack(
        [
            *arm,
            *swing,
            *local(body[:, ELBOWS] - body[:, SHOULDERS]),
            *local(_unit(hands - body[:, ELBOWS])),
            *palm,
            *local(body[:, THUMBS] - hands),
            _length(arm),
            _length(swing),
            _near(_length(hands - body[:, HEAD, None])),
            np.tanh(_length(_rate(swing)) / 5),
            np.tanh(_length(_rate(palm)) / 5),
            _dot(palm, local(_unit(hands - body[:, ELBOWS]))),
        ]
    )
    flicks = np.concatenate([arm[:, 0], local(hands - body[:, WRISTS])[:, 0]])
    spread = np.concatenate([local(hands - neck)[2], _length(hands[:, :1] - hands[:, 1:])])
    whole = np.concatenate(
        [
            *local(neck - pelvis)[::2],
            local(body[:, HEAD, None] - neck)[0],
            *local(body[:, NOSE, None] - body[:, HEAD, None])[:2],
            *(_dot(body[:, part] - pelvis, up).max(0, keepdims=True) for part in (KNEES, FEET)),
            _length(_level(_rate(pelvis), up)),
            _dot(_rate(pelvis), up),
        ]
    )
    # A joint that the tracker lacks gives zeros.
    fine = np.nan_to_num(np.concatenate([arms[:, 0], *_quiver(flicks), spread, arms[:, 1], whole]))
    return _by_window((fine[..., ::2] + fine[..., 1::2]) / 2)


def _quiver(path: Floats) -> tuple[Floats, Floats]:
    """How large the quick movements are, and how far they go to and fro as jitter does not."""
    quick, rhythm = np.zeros_like(path), np.zeros_like(path)
    quick[..., 3:-3] = path[..., 3:-3] - (path[..., :-6] + path[..., 6:]) / 2
    rhythm[..., 2:-2] = -quick[..., 4:] * quick[..., :-4]
    return np.log1p(np.abs(quick) / 0.01), np.arcsinh(rhythm / 0.01**2)


def _measured(windows: Floats) -> tuple[Floats, Floats, Floats]:
    """The joints, the direction that is up, and each person's size against an adult's."""
    body = np.ascontiguousarray(windows.transpose(4, 3, 2, 0, 1), np.float32)
    neck = _middle(body, SHOULDERS)
    trunk = neck - _middle(body, HIPS)
    up = _unit((neck - _middle(body, FEET) + trunk).mean((2, 4), keepdims=True))
    bones = ((SHOULDERS, ELBOWS), (ELBOWS, HANDS), (HIPS, KNEES), (KNEES, FEET))
    size = _length(trunk)[0] + sum(_length(body[:, a] - body[:, b]).mean(0) for a, b in bones)
    return body, up, size.mean(-1, keepdims=True) / ADULT_METRES + 1e-3


def _by_window(features: Floats) -> Floats:
    return features.reshape(-1, *features.shape[-2:]).transpose(1, 2, 0)


def _middle(body: Floats, part: slice) -> Floats:
    return (body[:, part.start, None] + body[:, part.start + 1, None]) / 2


def _across(body: Floats) -> Floats:
    girdles = body[:, SHOULDERS] + body[:, HIPS]
    return girdles[:, :1] - girdles[:, 1:]


def _dot(a: Floats, b: Floats) -> Floats:
    return (a * b).sum(0)


def _cross(a: Floats, b: Floats) -> Floats:
    return a[[1, 2, 0]] * b[[2, 0, 1]] - a[[2, 0, 1]] * b[[1, 2, 0]]


def _length(vectors: Floats) -> Floats:
    return np.sqrt(_dot(vectors, vectors))


def _unit(vectors: Floats) -> Floats:
    return vectors / (_length(vectors) + 1e-6)


def _level(vectors: Floats, up: Floats) -> Floats:
    return vectors - _dot(vectors, up) * up


def _rate(values: Floats) -> Floats:
    rates = np.zeros_like(values)
    rates[..., 1:] = (values[..., 1:] - values[..., :-1]) * (values.shape[-1] / SECONDS)
    return rates


def _near(distance: Floats) -> Floats:
    """Centimetres matter in a touch, and not across a room."""
    return 1 / (1 + np.square(distance / 0.6))
