"""Tracks and labels in the layouts of the ATC, ETH/UCY, SALSA and Verona data sets."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
from msgspec.structs import replace

from .errors import InputError
from .files import AnyPath, reading
from .groups import Groups
from .layout import Layout
from .pose import Floats
from .sampling import steps
from .table import Table, Texts, read_table
from .tracks import Tracks

ATC_COLUMNS = ("t", "id", "x", "y", "height", "speed", "course", "heading")
ETH_COLUMNS = {8: ("t", "id", "x", "z", "y", "vx", "vz", "vy"), 4: ("t", "id", "x", "y")}
SALSA_COLUMNS = ("t", "x", "y", "z", "heading", "head", "valid")
FILE_NAMES = ("obsmat.txt", "groups.txt", "features.mat", "groundtruth.mat", "fformationGT.csv")
ETH_PERIOD_S = 0.4
"""Annotated frames are this far apart in every ETH and UCY sequence, whatever the video's rate."""

Party = Sequence[str]


def recognise(path: Path) -> str:
    """The format that a publisher's own file name gives away."""
    if path.suffix == ".mat" or (path / "features.mat").is_file():
        return "verona"
    if path.name in ("geometryGT", "fformationGT.csv") or (path / "geometryGT").is_dir():
        return "salsa"
    folder = path.parent if path.name == "groups.txt" else path
    return "eth" if path.name == "obsmat.txt" or (folder / "obsmat.txt").is_file() else "csv"


def source_files(*sources: AnyPath | None) -> list[Path]:
    """These paths, and the files of each publisher's recording among them, which no output may replace."""
    files = [Path(source) for source in sources if source is not None]
    for path in [path for path in files if path.is_dir() or recognise(path) != "csv"]:
        folder = path if path.is_dir() else path.parent
        files += [folder / name for name in FILE_NAMES if (folder / name).exists()]
        files += _salsa_files(folder)
    return files


def tracks_beside(labels: Path, layout: Layout) -> Path:
    if layout.format == "atc":
        raise InputError(
            f"{labels} has no times. Run `ospace convert TRACKS --format atc --labels {labels}`."
        )
    return labels if labels.is_dir() else labels.parent


def read_tracks_table(path: Path, layout: Layout) -> tuple[Table, Layout]:
    """The publisher's rows under our names, and the layout with what the publisher declares filled in."""
    if layout.columns:
        raise InputError(f"The {layout.format} format has fixed columns. Leave out --columns.")
    if layout.format == "atc":
        numbers = ("t", "id", "x", "y", "height", "heading")
        table = read_table(path, numbers=numbers, blank=("height", "heading"), header=ATC_COLUMNS)
        table.texts["id"] = _numbered(table.numbers.pop("id"))
        return table, replace(layout, unit=layout.unit or "mm")
    if layout.format == "eth":
        return _eth(_within(path, "obsmat.txt"), layout)
    if layout.format == "salsa":
        return _salsa(path), replace(layout, angles=layout.angles or "radians")
    table, start, fps = _verona(_within(path, "features.mat"), layout)
    table.numbers["t"] -= start
    return table, replace(layout, unit=layout.unit or "cm", fps=fps)


def read_labels(path: Path, layout: Layout, tracks: Tracks) -> Groups:
    """A row for everyone present in each labelled frame."""
    if layout.format == "salsa":
        by_time: dict[float, list[Party]] = defaultdict(list)
        for _, (t, *members) in _number_lines(_within(path, "fformationGT.csv")):
            by_time[t / (layout.fps or 1)].append(_ids(members))
        groups = _by_frame(tracks, by_time)
    elif layout.format == "verona":
        groups = _by_frame(tracks, _verona_labels(_within(path, "groundtruth.mat"), layout))
    else:
        lines = _number_lines(_within(path, "groups.txt") if layout.format == "eth" else path)
        parties = [_ids(line) for _, line in lines] if layout.format == "eth" else _atc_parties(path, lines)
        names = _merged(parties)
        groups = Groups.of(tracks, (_present(names, frame.ids) for frame in tracks.frames()))
    if not any(groups.names):
        raise InputError(
            f"{path} names no two people who are in the tracks together. Are they of one recording?"
        )
    return groups


def _within(path: Path, name: str) -> Path:
    return path / name if path.is_dir() else path


def _ids(numbers: Iterable[float]) -> list[str]:
    return [f"{number:.15g}" for number in numbers]


def _numbered(ids: Floats) -> Texts:
    distinct, codes = np.unique(ids, return_inverse=True)
    return Texts.sorted(_ids(distinct), codes)


def _number_lines(path: Path) -> Iterator[tuple[int, list[float]]]:
    """Lines of any length, which makes them no table."""
    with reading(path), path.open(encoding="utf-8-sig") as text:
        for number, line in enumerate(text, 1):
            plain = line.replace('"', " ").strip()
            if ";" in plain or "\t" in plain:  # a comma within a cell is then a decimal point
                plain = re.sub(r"(?<=\d),(?=\d)", ".", plain)
            cells = re.split(r"\s*[,;]\s*|\s+", plain.rstrip(",; \t"))
            try:
                values = [float(cell) for cell in cells] if any(cells) else []
            except ValueError:
                values = [math.nan]
            if not all(map(math.isfinite, values)):
                raise InputError(f"{path}, line {number}: expected only numbers. Mend it, or check --format.")
            if values:
                yield number, values


def _eth(path: Path, layout: Layout) -> tuple[Table, Layout]:
    number, first = next(_number_lines(path), (1, list[float]()))
    if len(first) not in ETH_COLUMNS:
        raise InputError(f"{path}, line {number}: ETH and UCY rows have 8 or 4 numbers. Check --format.")
    table = read_table(path, numbers=("t", "id", "x", "y"), header=ETH_COLUMNS[len(first)])
    people = table.texts["id"] = _numbered(table.numbers.pop("id"))
    frames = table.numbers["t"] = table.numbers["t"] - table.numbers["t"].min()
    order = frames.argsort()
    before, after = steps(people.codes[order])
    step = float(np.median(frames[order[after]] - frames[order[before]])) if len(before) else 1
    return table, replace(layout, fps=layout.fps or (step or 1) / ETH_PERIOD_S)


def _salsa_files(path: Path) -> list[Path]:
    folder = path / "geometryGT" if (path / "geometryGT").is_dir() else path
    return [file for file in sorted(folder.glob("*.csv")) if file.stem.isdecimal()]


def _salsa(path: Path) -> Table:
    if not (files := _salsa_files(path)):
        raise InputError(f"{path} holds no files like 01.csv. Give SALSA's folder, or its geometryGT folder.")
    people = [read_table(file, numbers=SALSA_COLUMNS, header=SALSA_COLUMNS).numbers for file in files]
    ids = np.repeat([float(file.stem) for file in files], [len(person["t"]) for person in people])
    valid = np.concatenate([person["valid"] for person in people]) != 0
    rows = {name: np.concatenate([person[name] for person in people])[valid] for name in SALSA_COLUMNS}
    numbers = {name: rows[name] for name in ("t", "x", "y", "heading")}
    return Table(
        str(path), numbers | {"head_heading": rows["heading"] + rows["head"]}, {"id": _numbered(ids[valid])}
    )


def _matlab(path: Path, cells: str, times: str) -> tuple[list[Any], Floats]:
    """A cell array with an entry for each frame, and the frames' times."""
    from scipy.io import loadmat

    with reading(path), path.open("rb") as file:
        try:
            content: Any = loadmat(cast(Any, file))
            frames, t = list(content[cells].ravel()), np.hstack(content[times].ravel()).ravel().astype(float)
        except Exception:  # scipy names no exception for a damaged file, and raises many kinds
            frames, t = [], np.empty(0)
    if not len(frames) == len(t) > 0:
        raise InputError(
            f"{path} is not a MATLAB file (version 7 or older) with {cells} and {times}. Check it."
        )
    return frames, t


def _verona(path: Path, layout: Layout) -> tuple[Table, float, float]:
    """The rows, the first frame's stamp, and the stamps in a second."""
    frames, t = _matlab(path, "features", "timestamp")
    try:
        people = [np.asarray(frame, float)[:, :4] if frame.size else np.empty((0, 4)) for frame in frames]
        ids, x, y, heading = np.concatenate(people).T
    except (ValueError, TypeError, IndexError):
        raise InputError(f"{path}: each frame of features should have rows of id, x, y and angle.") from None
    step = np.median(np.diff(t)) if len(t) > 1 else 0.0
    fps = layout.fps or (1e6 if step >= 10_000 else 1.0 if not step or (t % 1).any() else None)
    if fps is None:
        raise InputError(f"{path} numbers its frames and gives no times. Add --fps RATE, such as --fps 1/3.")
    numbers = {"t": np.repeat(t, list(map(len, people))), "x": x, "y": y, "heading": heading}
    return Table(str(path), numbers, {"id": _numbered(ids)}), t.min(), fps


def _verona_labels(path: Path, layout: Layout) -> dict[float, list[Party]]:
    frames, t = _matlab(path, "GTgroups", "GTtimestamp")
    _, start, fps = _verona(path.with_name("features.mat"), layout)
    try:
        parties: list[list[Party]] = [[_ids(party.ravel()) for party in frame.ravel()] for frame in frames]
    except (ValueError, TypeError, AttributeError):
        raise InputError(f"{path}: each frame of GTgroups should hold lists of ids.") from None
    return dict(zip(((t - start) / fps).tolist(), parties, strict=True))


def _atc_parties(path: Path, lines: Iterable[tuple[int, list[float]]]) -> Iterator[Party]:
    """A line is: id, [0, n, the n - 1 other ids of a broken track], [kind of chair], size, partners, ..."""
    for number, line in lines:
        ids, rest = line[:1], line[1:]
        if len(rest) > 1 and rest[0] == 0 and rest[1] >= 1:
            ids, rest = ids + rest[2 : int(rest[1]) + 1], rest[int(rest[1]) + 1 :]
        if rest and rest[0] < 0:
            rest = rest[1:]
        if not rest or not 1 <= rest[0] <= len(rest):
            raise InputError(
                f"{path}, line {number}: expected an id, its group's size and its partners' ids."
            )
        # Negative ids are prams, wheelchairs and people who were not tracked.
        yield _ids(member for member in ids + rest[1 : int(rest[0])] if member >= 0)


def _merged(parties: Iterable[Party]) -> dict[str, str]:
    """A group name for each person. Lists that share a person are one group."""
    circles: dict[str, tuple[str, set[str]]] = {}
    for number, party in enumerate(parties, 1):
        members = set(party).union(*(circles[person][1] for person in party if person in circles))
        circles |= dict.fromkeys(members, (f"g{number}", members))
    return {person: name for person, (name, _) in circles.items()}


def _present(names: Mapping[str, str], ids: Iterable[str]) -> dict[str, list[str]]:
    """The groups with two or more of these people."""
    groups: dict[str, list[str]] = defaultdict(list)
    for person in ids:
        if person in names:
            groups[names[person]].append(person)
    return {name: members for name, members in groups.items() if len(members) > 1}


def _by_frame(tracks: Tracks, parties: Mapping[float, list[Party]]) -> Groups:
    labelled = {round(t * 1e4): _merged(found) for t, found in parties.items()}
    tracks = tracks.take(np.isin((tracks.t * 1e4).round(), list(labelled)))
    return Groups.of(
        tracks, (_present(labelled[round(frame.t * 1e4)], frame.ids) for frame in tracks.frames())
    )
