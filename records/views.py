"""Views: what each agent says of its own situation, as JSON lines."""

import json
from codecs import BOM_UTF8
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from .errors import InputError
from .files import AnyPath, reading

if TYPE_CHECKING:
    from pandas import DataFrame


class Relation(Struct, frozen=True):
    """What two members are to each other: the likeliest class, and the probability of each."""

    a: str
    b: str
    relation: str
    probabilities: dict[str, float]
    uncertainty: float


class Gesture(Struct, frozen=True):
    """A gesture that `a` made at `t`. `b` is empty when it was made to nobody in particular."""

    t: float
    a: str
    b: str
    gesture: str
    probability: float
    uncertainty: float


class View(Struct, frozen=True):
    """The situation that person `id` is in from `t` on. `members` is sorted and holds `id`."""

    t: float
    id: str
    members: tuple[str, ...]
    head: str | None = None
    situation: str = ""
    since: float | None = None
    centre: tuple[float, float] | None = None
    confidence: float | None = None
    relations: tuple[Relation, ...] = ()
    gestures: tuple[Gesture, ...] = ()


_DECODER = msgspec.json.Decoder(View, strict=False)


def view_line(view: View) -> str:
    """One line of JSON, without its end. It is printable ASCII, and so safe in any terminal or pipe."""
    line = msgspec.json.encode(view, enc_hook=float).decode()
    return (
        line if line.isascii() and line.isprintable() else json.dumps(json.loads(line), separators=(",", ":"))
    )


def holds_views(path: Path) -> bool:
    """Whether this is a run folder or a log, by any name. A pipe cannot be looked into, so its name tells."""
    if path.is_dir() or path.suffix.lower() in (".jsonl", ".ndjson"):
        return True
    if not path.is_file():
        return False
    with reading(path), path.open("rb") as file:
        return file.read(256).removeprefix(BOM_UTF8).lstrip().startswith(b"{")


def read_views(path: AnyPath) -> list[View]:
    """The views in a log or a run folder, in time order."""
    file = Path(path, "views.jsonl") if Path(path).is_dir() else Path(path)
    with reading(file):
        lines = file.read_bytes().removeprefix(BOM_UTF8).splitlines()
    views: list[View] = []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                views.append(_DECODER.decode(line))
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise InputError(
                f"{file}, line {number}: not a view ({error}). "
                "Each line is one JSON object in UTF-8, with t, id and members. Mend or remove it."
            ) from None
    return sorted(views, key=lambda view: view.t)


def views_frame(views: Iterable[View]) -> "DataFrame":
    """A row for each view, and a column for each field."""
    from pandas import DataFrame

    return DataFrame(list(map(msgspec.to_builtins, views)), columns=list(View.__struct_fields__))
