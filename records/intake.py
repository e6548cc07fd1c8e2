"""From a table as it was given to tracks and groups that can be trusted."""

import logging
import math
import os
import re
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from . import publishers
from .errors import InputError
from .feed import check_id
from .files import reading
from .groups import Groups
from .layout import MAX_METRES, MAX_SECONDS, Layout
from .limits import MAX_FRAME_PEOPLE
from .plausible import check_angles, check_same_clock, check_tracks
from .pose import Floats, Indices
from .table import MISSING, Codes, Source, Table, Texts, read_table
from .tracks import OPTIONAL, Tracks

log = logging.getLogger(__name__)

_LIKE_A_HEADING = re.compile("heading|yaw|orientation|theta|angle|bearing", re.IGNORECASE)


def tracks_from(source: Source, layout: Layout) -> Tracks:
    if isinstance(source, str | os.PathLike) and _is_depth(Path(source)):
        raise InputError(f"{source} is a depth recording. Turn it into tracks with `ospace convert` first.")
    if publisher := _publisher(source, layout):
        table, layout = publishers.read_tracks_table(*publisher)
    else:
        numbers = ("x", "y", *OPTIONAL)
        columns = {ours: theirs for ours, theirs in layout.columns.items() if ours != "group"}
        table = read_table(
            source, times=["t"], texts=["id"], numbers=numbers, optional=OPTIONAL, blank="xy", columns=columns
        )
        if "heading" not in table.numbers and table.sheet:
            for name in filter(_LIKE_A_HEADING.match, map(str.strip, table.sheet.header)):
                log.warning("%s: to use %r as the heading, add --columns heading=NAME.", table.name, name)
    t, people = _seconds(table, layout), _people(table)
    xy = np.column_stack([table.numbers.pop("x"), table.numbers.pop("y")])
    xy /= layout.units_per_metre
    lost = np.isnan(xy[:, 0])
    table.refuse(
        lost != np.isnan(xy[:, 1]), "only one of x and y is a number. Give both, or leave both empty."
    )
    table.refuse(
        np.hypot(xy[:, 0], xy[:, 1]) > MAX_METRES, "this position is not on Earth. Mend it, or add --unit."
    )
    if lost.all():
        raise InputError(f"{table.name} has no row with a position. Check the file, and --columns.")
    if lost.any():
        log.warning("%s: rows with no position are left out (%d of them).", table.name, lost.sum())
    for name, values in table.numbers.items():
        if name == "height":
            table.numbers[name] = np.where(values > 0, values / layout.units_per_metre, np.nan)
        else:
            check_angles(table, name, layout)
            table.numbers[name] = _radians(values, layout)
    tracks = Tracks(t, people, xy, table.numbers)
    if (rows := _order(table, t, people, xy, "in two places", ~lost)) is not None:
        tracks = tracks.take(rows)
    check_tracks(table.name, tracks, layout)
    return tracks


def groups_from(source: Source, layout: Layout | None, tracks: Tracks | None) -> Groups:
    described, layout = layout is not None, layout or Layout()
    if layout.format not in (None, "csv") and _has_header(source):
        described, layout = False, Layout()  # our own groups, beside a publisher's tracks
    if publisher := _publisher(source, layout):
        path, layout = publisher
        if tracks is None:
            tracks = tracks_from(publishers.tracks_beside(path, layout), layout)
        return publishers.read_labels(path, layout, tracks)
    # One --columns serves the tracks and their labels, so the labels may or may not use its names.
    columns = {ours: theirs for ours, theirs in layout.columns.items() if ours in ("t", "id", "group")}
    table = read_table(
        source, times=["t"], texts=["id", "group"], columns=columns if described else None, either=True
    )
    if layout.fps and tracks is not None and _in_seconds(table.numbers["t"], layout.fps, tracks):
        layout = Layout()  # such as our own result on those tracks
    t, people, given = _seconds(table, layout), _people(table), table.texts["group"]
    names = {"": 0}
    codes = [0 if name.lower() in MISSING else names.setdefault(name, len(names)) for name in given.names]
    groups = Groups(t, people, Texts(list(names), np.array(codes, np.int32)[given.codes]))
    rows = _order(table, t, people, groups.group[:, None], "in two groups", np.ones(len(t), bool))
    groups = groups if rows is None else groups.take(rows)
    if tracks is not None:
        check_same_clock(table.name, groups, "the tracks", tracks)
    return groups


def _publisher(source: Source, layout: Layout) -> tuple[Path, Layout] | None:
    if not isinstance(source, str | os.PathLike):
        if layout.format not in (None, "csv"):
            raise InputError(f"The {layout.format} format describes files. Give a path, not a data frame.")
        return None
    name = layout.format or publishers.recognise(Path(source))
    return None if name == "csv" else (Path(source), replace(layout, format=name))


def _is_depth(path: Path) -> bool:
    return path.suffix.lower() == ".mkv" or (path / "camera.json").is_file()


def _has_header(source: Source) -> bool:
    if not isinstance(source, str | os.PathLike):
        return True
    if not Path(source).is_file():
        return False
    with reading(source), Path(source).open("rb") as file:
        return b"group" in file.readline(256).lower()


def _in_seconds(t: Floats, fps: float, tracks: Tracks) -> bool:
    """Whether these are on the tracks' clock as they stand, and would not be as frame numbers."""
    given, known = np.unique(t), np.unique(tracks.t).round(6)
    as_seconds, as_frames = (bool(np.isin((given / rate).round(6), known).all()) for rate in (1, fps))
    if as_seconds or as_frames:
        return not as_frames
    return bool((given % 1).any() and abs(given[-1] - known[-1]) < abs(given[-1] / fps - known[-1]))


def _seconds(table: Table, layout: Layout) -> Floats:
    t = table.numbers.pop("t")
    if layout.fps:
        t = (t / layout.fps).round(6)
    elif "frame" in layout.columns.get("t", "").lower() and not (t % 1).any():
        raise InputError(f"{table.name}: t counts frames. Add --fps with the frames in a second.")
    table.refuse(np.abs(t) > MAX_SECONDS, "t is too large for seconds. For milliseconds, add --fps 1000.")
    return t


def _people(table: Table) -> Texts:
    people = table.texts["id"]
    for code, name in enumerate(people.names):
        try:
            check_id(name)
        except InputError as error:
            raise table.error((people.codes == code).argmax(), str(error)) from None
    return people


def _radians(angles: Floats, layout: Layout) -> Floats:
    factor, offset = layout.to_radians
    angles = angles * factor + offset
    outside = np.abs(angles) > math.pi + 1e-3  # a rounded pi stays as it was written
    angles[outside] = (angles[outside] + math.pi) % math.tau - math.pi
    return angles


def _order(
    table: Table,
    t: Floats,
    people: Texts,
    values: Floats | Codes,
    clash: str,
    keep: NDArray[np.bool_],
) -> Indices | None:
    """The rows to keep, by time and then id, without repeats. None if that is all of them, as they are."""
    person, rows = people.codes, None
    if not (keep.all() and ((t[1:] > t[:-1]) | ((t[1:] == t[:-1]) & (person[1:] > person[:-1]))).all()):
        rows = np.lexsort((person, t))
        rows = rows[keep[rows]]
        t, person = t[rows], person[rows]
        again = np.flatnonzero((t[1:] == t[:-1]) & (person[1:] == person[:-1])) + 1
        if len(clashes := again[(values[rows[again]] != values[rows[again - 1]]).any(axis=1)]):
            place = int(clashes[0])
            raise table.error(
                rows[place],
                f"{people.names[person[place]]!r} is {clash} at t={t[place]}. "
                "Check that t is exact enough, and that --columns id=NAME picks one id for each person.",
            )
        rows, t = np.delete(rows, again), np.delete(t, again)
    if len(full := t[MAX_FRAME_PEOPLE:][t[MAX_FRAME_PEOPLE:] == t[:-MAX_FRAME_PEOPLE]]):
        raise InputError(
            f"{table.name}: t={full[0]} is past the limit of {MAX_FRAME_PEOPLE:,} people. Split the area."
        )
    return rows
