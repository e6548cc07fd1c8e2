"""The options that describe a source."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from ..records.layout import ANGLES, FORMATS, UNITS_PER_METRE, Layout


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
