"""The site's situations as a live table in the terminal."""

import sys
import time
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import contextmanager
from math import inf
from typing import TypeVar

from rich import box
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

from ..records.changes import outline
from ..records.picture import Person, Picture, Situation
from ..records.views import Gesture
from .progress import logs_above

Item = TypeVar("Item")

REDRAW_GAP = 0.5
PRINT_GAP = 1.0
"""A file or a pipe gets the table again when it has changed, but no sooner than this."""
FIXED_LINES = 14
"""About what titles, headers and notes take of the screen."""
SILENCE = "Nobody heard yet. If agents are running, try `ospace doctor`."


def time_of_day(picture: Picture) -> str:
    return time.strftime("%H:%M:%S", time.localtime(picture.t))


@contextmanager
def live_table(
    console: Console, clock: Callable[[Picture], str] = time_of_day, silence: str = SILENCE
) -> Generator[Callable[[Picture], None]]:
    """Gives a function that shows a picture: redrawn in place on a terminal, and else printed on change."""
    shown_at, shown = -inf, None

    def redraw(picture: Picture) -> None:
        nonlocal shown_at
        if time.monotonic() >= shown_at + REDRAW_GAP:
            shown_at, rows = time.monotonic(), max(4, console.height - FIXED_LINES)
            live.update(table_of(picture, clock(picture), silence, rows), refresh=True)

    def reprint(picture: Picture) -> None:
        nonlocal shown_at, shown
        if time.monotonic() >= shown_at + PRINT_GAP and (news := _news(picture)) != shown:
            shown_at, shown = time.monotonic(), news
            console.print(table_of(picture, clock(picture), silence), "")

    if not console.is_interactive:
        yield reprint
        return
    live = Live(
        console=console, auto_refresh=False, redirect_stdout=False, redirect_stderr=sys.stderr.isatty()
    )
    with live, logs_above():
        yield redraw


def table_of(picture: Picture, clock: str, silence: str = SILENCE, rows: int | None = None) -> RenderableType:
    """With `rows`, lists are cut to share that many lines, and say how much is left out."""
    together = {name for situation in picture.situations for name in situation.members}
    people = sorted(picture.people, key=lambda person: person.id)
    tracks = [person for person in people if not person.has_agent]
    counts = f"{_counted(len(people), 'person', 'people')}, {_counted(len(picture.situations), 'situation')}"
    parts: list[RenderableType] = [Text.assemble((clock, "bold"), "  ", counts)]
    if not people and not picture.devices:
        parts.append(Text(silence, "dim"))
    if clones := sorted(device.id for device in picture.devices if device.clone):
        parts.append(Text(f"Clone (one identity runs twice): {', '.join(clones)}", "bold red"))
    if picture.situations:
        parts += _situations(picture, rows and max(rows // 2, rows - len(tracks)))
    notes = {
        "Alone": [person.id for person in people if person.has_agent and person.id not in together],
        "Gestures": list(map(_gesture, picture.gestures)),
        "Providers": sorted(each.id for each in picture.devices if each.live and each.role == "provider"),
        "Silent": sorted(each.id for each in picture.devices if not each.live),
    }
    for title, items in notes.items():
        if items:
            listed, more = _cut(items, rows and 12)
            parts.append(Text.assemble((f"{title}: ", "bold"), ", ".join(listed + more)))
    if tracks:
        parts += _tracks(tracks, rows and max(rows // 2, rows - len(picture.situations)))
    return Group(*parts)


def _situations(picture: Picture, rows: int | None) -> list[RenderableType]:
    listed, more = _cut(picture.situations, rows)
    numbers = (Column(name, justify="right", no_wrap=True) for name in ("for", "sure"))
    table = _table(*(Column(name, overflow="fold") for name in ("members", "head")), *numbers, "notes")
    for each in listed:
        table.add_row(
            Text(", ".join(each.members)),
            Text(each.head) if each.head else Text("(not agreed)", "yellow"),
            _duration(picture.t - each.since),
            f"{each.confidence:.0%}",
            Text("; ".join(_notes(each))),
        )
    return [table, *map(Text, more)]


def _tracks(tracks: Sequence[Person], rows: int | None) -> list[RenderableType]:
    listed, more = _cut(tracks, rows)
    places = (Column(name, justify="right") for name in ("x (m)", "y (m)"))
    table = _table(Column("without an agent (for --tag)", overflow="fold"), *places)
    for each in listed:
        table.add_row(Text(each.id), *("?" if at is None else f"{at:.1f}" for at in (each.x, each.y)))
    return [table, *map(Text, more)]


def _table(*columns: Column | str) -> Table:
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)


def _notes(situation: Situation) -> Iterable[str]:
    for each in situation.relations:
        yield f"{each.a} and {each.b}: {each.relation} ({each.probabilities[each.relation]:.0%})"
    yield from map(_gesture, situation.gestures)
    if situation.dissenters:
        yield f"seen otherwise by {', '.join(situation.dissenters)}"


def _gesture(seen: Gesture) -> str:
    return f"{' and '.join(filter(None, (seen.a, seen.b)))}: {seen.gesture.replace('_', ' ')}"


def _news(picture: Picture) -> object:
    """Someone without an agent is also news on moving a metre, since that is how to tell who they are."""
    return (
        {each.id: outline(each) for each in picture.situations},
        {each.id: each.has_agent or (round(each.x or 0), round(each.y or 0)) for each in picture.people},
        {each.id: (each.live, each.clone) for each in picture.devices},
        set(map(_gesture, picture.gestures)),
    )


def _cut(items: Sequence[Item], most: int | None) -> tuple[list[Item], list[str]]:
    kept = list(items[:most])
    return kept, [f"and {len(items) - len(kept)} more"] * (len(kept) < len(items))


def _counted(count: int, one: str, many: str = "") -> str:
    return f"{count} {one if count == 1 else many or one + 's'}"


def _duration(seconds: float) -> str:
    minutes, rest = divmod(max(0, round(seconds)), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
