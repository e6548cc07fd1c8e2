"""A history, a run folder or a groups file, read into one form for reports and exports."""

import json
import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .contacts import Contacts, Network, Situations
from .errors import InputError
from .files import AnyPath
from .groups import Groups, read_groups
from .history import History, is_sqlite
from .layout import Layout
from .plausible import check_period
from .publishers import recognise, source_files
from .spans import Spans
from .table import Source
from .tracks import Tracks, read_tracks
from .views import holds_views

RUN_FORMAT_VERSION = 1
RUN_FILES = ("views.jsonl", "groups.csv", "replay.csv", "truth.csv", "summary.json", "seeds.json")


@dataclass(frozen=True)
class Result:
    name: str
    spans: Spans
    tracks: Callable[[], Tracks | None] = lambda: None
    labels: Callable[[], Groups | None] = lambda: None
    """These two are read only when called, since an export needs neither."""
    groups: Groups | None = None
    """None for a history, which has no frames."""
    summary: dict[str, Any] = field(default_factory=dict[str, Any])
    unagreed: frozenset[str] = frozenset()

    def situations(self) -> Situations:
        return Situations(self.spans)

    def contacts(self) -> Contacts:
        return Contacts.of(self.spans)

    def network(self) -> Network:
        return Network.of(self.contacts())


def read_result(
    source: "Source | Groups | Result", layout: Layout | None = None, tracks: Tracks | None = None
) -> Result:
    """Read a history, a run folder, or groups as a file or a data frame.

    `layout` describes the last two, and `tracks` are theirs, as in `read_groups`.
    """
    if isinstance(source, Result):
        return source
    if not isinstance(source, str | os.PathLike):
        return _groups("Groups", source, layout, tracks)
    path = Path(source)
    if is_sqlite(path):
        return _history(path)
    if _is_run(path):
        return _run(path)
    if holds_views(path) and ((layout and layout.format) or recognise(path)) == "csv":
        raise InputError(f"{path} is not a result. Give a history, a groups file, or a whole run folder.")
    return _groups(str(path), path, layout, tracks)


def result_files(source: AnyPath) -> list[Path]:
    """The files that a result is made of, which no output may replace."""
    path = Path(source)
    return [path / name for name in RUN_FILES] if _is_run(path) else source_files(path)


def _is_run(path: Path) -> bool:
    return (path / "views.jsonl").is_file()


def _groups(name: str, source: "Source | Groups", layout: Layout | None, tracks: Tracks | None) -> Result:
    groups = read_groups(source, layout, tracks)
    if groups is not source and not (layout and layout.fps):
        check_period(name, groups)
    return Result(Path(name).name, _spans(name, groups, lasting=False), groups=groups)


def _history(path: Path) -> Result:
    def poses() -> Tracks:
        with closing(History(path)) as history:
            return history.poses()

    with closing(History(path)) as history:
        return Result(path.name, history.spans(), poses, unagreed=history.unagreed())


def _run(folder: Path) -> Result:
    found, replay, truth = folder / "groups.csv", folder / "replay.csv", folder / "truth.csv"
    figures, groups = _summary(folder / "summary.json"), read_groups(found)
    return Result(
        folder.resolve().name,
        _spans(found, groups, lasting=True),
        # The run has already accepted these, so they are not put in doubt again.
        lambda: read_tracks(replay, Layout(unit="m", angles="radians", fps=1)) if replay.exists() else None,
        lambda: read_groups(truth) if truth.exists() else None,
        groups,
        figures,
    )


def _summary(path: Path) -> dict[str, Any]:
    try:
        summary = dict[str, Any](json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"Cannot read {path} ({error}). Run again, or give the groups.csv beside it."
        ) from error
    if (version := summary.get("format_version")) != RUN_FORMAT_VERSION:
        raise InputError(
            f"{path} is of format {version}, and this ospace knows {RUN_FORMAT_VERSION}. Upgrade ospace."
        )
    return summary


def _spans(path: AnyPath, groups: Groups, *, lasting: bool) -> Spans:
    try:
        return Spans.of_groups(groups, lasting=lasting)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
