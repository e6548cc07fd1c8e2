"""Shows on standard error, if that is a terminal, that a command is getting on."""

import logging
import sys
from collections.abc import Generator, Iterable, Iterator, Sized
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, TextIO, TypeVar, cast

if TYPE_CHECKING:
    from rich.progress import Progress

Item = TypeVar("Item")


def progress(items: Iterable[Item], description: str = "Working", total: int | None = None) -> Iterator[Item]:
    """The same items, with a bar."""
    if not sys.stderr.isatty():
        yield from items
        return
    if total is None and isinstance(items, Sized):
        total = len(items)
    with _bar() as bar:
        yield from bar.track(items, total=total, description=description)


@contextmanager
def working(description: str) -> Generator[None]:
    """A pulsing bar and the time so far, for work that has no steps to count."""
    if not sys.stderr.isatty():
        yield
        return
    with _bar() as bar:
        bar.add_task(description, total=None)
        yield


@contextmanager
def logs_above() -> Generator[None]:
    """Inside a live display, log lines must go through its stream, or its next redraw would wipe them out."""
    logs: list[logging.Handler] = [
        each for each in logging.root.handlers if type(each) is logging.StreamHandler
    ]
    with ExitStack() as stack:
        for handler in cast("list[logging.StreamHandler[TextIO]]", logs):
            stack.callback(handler.setStream, handler.stream)
            handler.setStream(sys.stderr)
        yield


@contextmanager
def _bar() -> Generator["Progress"]:
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = *Progress.get_default_columns(), TimeElapsedColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    with bar, logs_above():
        yield bar
