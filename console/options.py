"""What commands share: the options that describe a source, and the progress bar."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sized
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar

import click

from ..records.errors import InputError
from ..records.files import AnyPath
from ..records.layout import ANGLES, FORMATS, UNITS_PER_METRE, Layout

Item = TypeVar("Item")


def _columns(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for pair in (pair for value in values for pair in value.split(",")):
        ours, _, theirs = (part.strip() for part in pair.partition("="))
        if not ours or not theirs or ours in columns:
            raise click.BadParameter(f"{pair!r} should be a new NAME=COLUMN, as in x=pos_x,id=tag.")
        columns[ours] = theirs
    return columns


def _rate(_context: click.Context, _option: click.Parameter, value: str | None) -> float | None:
    if value is None:
        return None
    frames, slash, seconds = value.partition("/")
    try:
        return float(frames) / float(seconds if slash else 1)
    except (ValueError, ZeroDivisionError):
        raise click.BadParameter(f"{value!r} is not a rate, such as 25 or 1/3.") from None


_LAYOUT_OPTIONS = (
    click.option("--format", type=click.Choice(FORMATS), help="The publisher's layout, if not plain CSV."),
    click.option(
        "--columns",
        multiple=True,
        callback=_columns,
        metavar="NAME=COLUMN,...",
        help="The source's own names, as in x=pos_x,id=tag. Dotted paths reach into JSON.",
    ),
    click.option("--unit", type=click.Choice(list(UNITS_PER_METRE)), help="The unit of lengths, if not m."),
    click.option(
        "--angles",
        type=click.Choice(list(ANGLES)),
        help="The kind of headings, if not radians. A compass counts degrees clockwise from +y.",
    ),
    click.option(
        "--fps",
        callback=_rate,
        metavar="RATE",
        help="Frames in a second, for times given as frame numbers. For milliseconds, 1000.",
    ),
)


def layout_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add --format, --columns, --unit, --angles and --fps, and pass them on as one `layout`."""

    @wraps(command)
    def with_layout(*arguments: Any, **options: Any) -> Any:
        layout = Layout(**{name: options.pop(name) for name in Layout.__struct_fields__})
        return command(*arguments, layout=layout, **options)

    for option in reversed(_LAYOUT_OPTIONS):
        option(with_layout)
    return with_layout


def progress(items: Iterable[Item], description: str = "Working", total: int | None = None) -> Iterator[Item]:
    """The same items, with a bar on standard error if that is a terminal."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import Progress

    if total is None and isinstance(items, Sized):
        total = len(items)
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        yield from bar.track(items, total=total, description=description)


def check_distinct(inputs: Iterable[AnyPath | None], outputs: Iterable[AnyPath | None]) -> None:
    """Refuse an output that would replace an input, or another output."""
    taken = {Path(path).resolve() for path in inputs if path is not None}
    for path in (Path(path) for path in outputs if path not in (None, "-")):
        if path.resolve() in taken and (path.is_file() or not path.exists()):
            raise InputError(
                f"Writing {path} would replace a file that this command uses. Choose another name."
            )
        taken.add(path.resolve())
