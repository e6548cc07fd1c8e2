"""Skeleton recordings: SBU's text files, DUET's CSV files and the Azure Kinect body tracker's JSON."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from .errors import InputError
from .feed import check_id
from .files import AnyPath, reading
from .layout import MAX_SECONDS
from .limits import MAX_FRAME_PEOPLE

Joints = NDArray[np.float64]
"""A row of x, y, z for each joint: metres in the camera's frame, NaN where the joint is hidden."""

FedJoints = Sequence[Sequence[float | None] | None] | NDArray[np.floating]

FORMATS = {".txt": "sbu", ".csv": "duet", ".json": "k4abt"}
JOINT_COUNTS = (15, 20, 25, 32)
"""OpenNI, Kinect v1, Kinect v2 and Azure Kinect."""

BODY_METRES = (0.1, 10.0)
"""A skeleton that spans less or more than this is in another unit."""

SBU_FPS, DUET_FPS = 15.0, 30.0
FARTHEST = 1e9
"""No coordinate in any unit is larger, and squares of this still fit a float32."""


_TO_COMMAS = str.maketrans(",;\t", ".,,")


class SkeletonFrame(NamedTuple):
    """The skeletons seen at one time, by body id. Files are read to X right, Y down, Z forward."""

    t: float
    bodies: dict[str, Joints]


def read_skeletons(path: AnyPath, format: str | None = None, fps: float | None = None) -> list[SkeletonFrame]:
    """Read any of the formats, by default the one that the file's ending names."""
    if fps is not None and not 1 <= fps <= 1000:
        raise InputError(f"The frame rate must be from 1 to 1000 a second, not {fps}.")
    match format or FORMATS.get(Path(path).suffix.lower()):
        case "sbu":
            return read_sbu(path, fps or SBU_FPS)
        case "duet":
            return read_duet(path, fps or DUET_FPS)
        case "k4abt":
            return read_k4abt(path)
        case _:
            raise InputError(f"Cannot tell the skeleton format of {path}. Give --format sbu, duet or k4abt.")


def read_sbu(path: AnyPath, fps: float = SBU_FPS) -> list[SkeletonFrame]:
    """Lines of a frame number and two skeletons of 15 joints, scaled to the image."""
    numbers, joints = _table(path, "sbu", 15)
    metres = joints * (2.56, 1.92, 1.28) - (1.28, 0.96, 0.0)
    return _checked(path, _pairs(numbers / fps, metres))


def read_duet(path: AnyPath, fps: float = DUET_FPS) -> list[SkeletonFrame]:
    """Lines of two skeletons of 32 joints in millimetres, after a column that DUET's own loader skips."""
    _, joints = _table(path, "duet", 32)
    return _checked(path, _pairs(np.arange(len(joints)) / fps, joints / 1000))


class _Body(msgspec.Struct):
    body_id: int | str
    joint_positions: list[tuple[float | None, float | None, float | None] | None]


class _Capture(msgspec.Struct):
    timestamp_usec: float
    bodies: list[_Body] | None = None


class _Tracked(msgspec.Struct):
    frames: list[_Capture]


def read_k4abt(path: AnyPath) -> list[SkeletonFrame]:
    """What the body tracking SDK's `offline_processor` writes: any number of skeletons of 32 joints."""
    text = re.sub(r"NaN(?=\s*[,\]])", "null", _text(path))  # as Python's json module writes a hidden joint
    try:
        captures = msgspec.json.decode(text, type=_Tracked, strict=False).frames
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not the Azure Kinect body tracker's JSON: {error}. Write it with offline_processor."
        ) from error
    frames: list[SkeletonFrame] = []
    for number, capture in enumerate(captures, 1):
        place, bodies = f"{path}, frame {number}", capture.bodies or []
        if len(bodies) > MAX_FRAME_PEOPLE:
            raise InputError(f"{place} has {len(bodies):,} bodies. The limit is {MAX_FRAME_PEOPLE:,}.")
        found: dict[str, Joints] = {}
        for body in bodies:
            name, count = str(body.body_id), len(body.joint_positions)
            try:
                check_id(name)
            except InputError as error:
                raise InputError(f"{place}: {error}") from None
            if name in found:
                raise InputError(f"{place} has body {name!r} twice. Give each body its own id.")
            if count != 32:
                raise InputError(f"{place}: body {name!r} has {count} joints, not 32. Use SDK 1.0 or later.")
            found[name] = _hide(np.array([j or (None,) * 3 for j in body.joint_positions], float)) / 1000
        frames.append(SkeletonFrame(capture.timestamp_usec / 1e6, _visible(found)))
    return _checked(path, frames)


def as_joints(joints: FedJoints) -> Joints:
    """A skeleton from the feed or from an array. A joint is hidden if it is null or has no confidence."""
    try:
        if isinstance(joints, np.ndarray):
            rows = joints.astype(float)
        else:
            padded = ((None,) * 4 if j is None else (*j, 1.0) if len(j) == 3 else j for j in joints)
            rows = np.array(list(padded), float)
    except (TypeError, ValueError):
        rows = np.empty((0, 0))
    if rows.ndim != 2 or rows.shape[1] not in (3, 4):
        raise InputError("Each joint must be [x, y, z], [x, y, z, confidence] or null.")
    if len(rows) not in JOINT_COUNTS:
        raise InputError(
            f"A skeleton has 15, 20, 25 or 32 joints, not {len(rows)}. Give hidden ones as null."
        )
    points = _hide(np.where((rows[:, 3:] <= 0).any(1, keepdims=True), np.nan, rows[:, :3]))
    if _span(points) > BODY_METRES[1]:
        raise InputError(f"This skeleton is {_span(points):.0f} m across. Give joints in metres.")
    return points


def _text(path: AnyPath) -> str:
    with reading(path):
        return Path(path).read_text(encoding="utf-8-sig")


def _table(path: AnyPath, format: str, joints: int) -> tuple[NDArray[np.float64], Joints]:
    """The first column, and the rest by frame, person and joint."""
    width = 1 + 2 * joints * 3
    rows: list[list[float]] = []
    for number, line in enumerate(_text(path).split("\n"), 1):
        # Where a spreadsheet separates with semicolons or tabs, a comma is a decimal point.
        plain = line.translate(_TO_COMMAS) if line.count(";") + line.count("\t") >= width - 1 else line
        cells = [cell.strip(' \t"') for cell in plain.split(",")]
        if not any(cells):
            continue
        if len(cells) < width or any(cells[width:]):
            raise InputError(
                f"{path}, line {number}: {format} has {width} numbers a line, and this has "
                f"{len(cells)}. Keep only whole rows of numbers, with no title, or give another --format."
            )
        try:
            rows.append([float(cell or "nan") for cell in cells[:width]])
        except ValueError as error:
            cause = f"{str(error).partition(': ')[2][:40]} is not a number"
            raise InputError(f"{path}, line {number}: {cause}. Keep only numbers, with no header.") from None
    table = np.array(rows, float).reshape(-1, width)
    return table[:, 0], _hide(table[:, 1:].reshape(-1, 2, joints, 3))


def _hide(joints: Joints) -> Joints:
    """Trackers write zeros for a joint that they lost."""
    seen = (np.abs(joints) < FARTHEST).all(-1, keepdims=True) & joints.any(-1, keepdims=True)
    return np.where(seen, joints, np.nan)


def _pairs(times: NDArray[np.float64], joints: Joints) -> list[SkeletonFrame]:
    return [
        SkeletonFrame(float(t), _visible({"1": a, "2": b})) for t, (a, b) in zip(times, joints, strict=True)
    ]


def _visible(bodies: dict[str, Joints]) -> dict[str, Joints]:
    return {name: joints for name, joints in bodies.items() if not np.isnan(joints).all()}


def _span(joints: Joints) -> float:
    return float((np.fmax.reduce(joints) - np.fmin.reduce(joints)).max())


def _checked(path: AnyPath, frames: list[SkeletonFrame]) -> list[SkeletonFrame]:
    if not frames:
        raise InputError(f"{path} has no frames. Give a skeleton recording.")
    before = -math.inf
    for number, frame in enumerate(frames, 1):
        if not (before < frame.t and abs(frame.t) < MAX_SECONDS):
            raise InputError(
                f"{path}, frame {number}: its time is missing or does not rise. Order the frames."
            )
        before = frame.t
    spans = [_span(joints) for frame in frames[:: 1 + len(frames) // 20] for joints in frame.bodies.values()]
    if spans and not BODY_METRES[0] < (span := float(np.median(spans))) < BODY_METRES[1]:
        raise InputError(f"{path}: its people come out {span:.2g} m tall. Use the format's own unit.")
    return frames
