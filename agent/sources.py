"""Where a running agent's observations come from. Whatever blocks is read in a thread."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from ..records.errors import InputError
from ..records.feed import Feed, Observation, lines
from ..records.layout import Layout
from ..records.pose import Frame
from .provider import ProviderNode

if TYPE_CHECKING:
    from .agent import Agent

log = logging.getLogger(__name__)

Item = TypeVar("Item")

MAX_WAITING = 64
"""A source that is further ahead of the agent than this has to wait."""


class Complaints:
    """Reports the first few bad lines, and after that ever fewer, so that the log stays short."""

    def __init__(self) -> None:
        self._count = 0

    def add(self, where: str, error: InputError) -> None:
        self._count += 1
        if self._count <= 20 or self._count.bit_count() == 1:
            log.warning("%s skipped (%d so far): %s", where, self._count, error)


async def follow_source(agent: "Agent", source: str, layout: Layout) -> None:
    complaints, stop = Complaints(), threading.Event()

    def take(where: str, read: Callable[[], Iterable[Observation]]) -> None:
        try:
            for observation in read():
                agent.observe(observation)
        except InputError as error:
            complaints.add(where, error)

    try:
        if source == "-":
            feed = Feed(layout)
            # Not sys.stdin: a thread that still holds its lock would crash the interpreter's exit.
            stream = open(0, "rb", closefd=False)  # noqa: ASYNC230, SIM115
            await _pump(
                lines(stream), lambda line: take(f"Feed line {line[0]}", lambda: feed.parse(line[1])), stop
            )
        else:
            await _pump(
                _frames(agent, source, layout, stop),
                lambda seen: take(f"A frame of {source}", lambda: seen),
                stop,
            )
    finally:
        stop.set()


def _frames(
    agent: "Agent", source: str, layout: Layout, stop: threading.Event
) -> Iterator[list[Observation]]:
    from ..perception.depth.recording import is_depth_source

    node = agent.node
    settings, speed = node.settings, node.settings.node.speed
    if not is_depth_source(source):
        if Path(source).suffix == ".jsonl":
            return _paced(_feed_file(source, layout), speed, stop)
        from ..records.tracks import read_tracks

        tracks = read_tracks(source, layout)
        if not isinstance(node, ProviderNode) and (node.tag or node.name) not in tracks.ids:
            raise InputError(
                f"{source} has nobody called {node.tag or node.name!r}. Say who this is with --tag."
            )
        return _paced(replayed(tracks.frames()), speed, stop)

    from ..perception.depth.live import watch_depth

    node.use_camera()
    return watch_depth(source, settings.depth, stop, speed)


def replayed(frames: Iterable[Frame]) -> Iterator[tuple[float, list[Observation]]]:
    """A recording as a feed. A pose holds until the next frame, and is withdrawn if that lacks the person."""
    before: list[str] = []
    for frame in frames:
        columns = (
            column.tolist()
            for column in (frame.xy, frame.heading, frame.head_heading, frame.height, frame.age)
        )
        seen = [
            Observation(
                id=name, x=x, y=y, heading=_known(heading), head_heading=_known(head), height=_known(height)
            )
            for name, (x, y), heading, head, height, age in zip(frame.ids, *columns, strict=True)
            if not age
        ]
        left = sorted(set(before).difference(frame.ids))
        yield frame.t, seen + [Observation(id=name, withdrawn=True) for name in left]
        before = list(frame.ids)


def _known(value: float) -> float | None:
    return None if isnan(value) else value


def _feed_file(path: str, layout: Layout) -> Iterator[tuple[float, list[Observation]]]:
    feed, complaints, t = Feed(layout), Complaints(), None
    try:
        stream = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    with stream:
        for number, line in lines(stream):
            try:
                seen = feed.parse(line)
            except InputError as error:
                complaints.add(f"{path}, line {number}", error)
                continue
            t = next((each.t for each in seen if each.t is not None), t)
            if seen and t is None:
                raise InputError(
                    f"{path}, line {number}: a recorded feed needs t to be played at its own pace."
                )
            if t is not None:
                yield t, seen


def _paced(timed: Iterable[tuple[float, Item]], speed: float, stop: threading.Event) -> Iterator[Item]:
    offset = None
    for t, item in timed:
        offset = time.monotonic() - t / speed if offset is None else offset
        if stop.wait(max(0.0, offset + t / speed - time.monotonic())):
            return
        yield item


async def _pump(items: Iterator[Item], handle: Callable[[Item], None], stop: threading.Event) -> None:
    """Draw items in a thread, and handle each on the event loop."""
    loop = asyncio.get_running_loop()
    done: asyncio.Future[None] = loop.create_future()
    room = threading.Semaphore(MAX_WAITING)

    def finish(error: BaseException | None) -> None:
        if not done.done():
            done.set_exception(error) if error else done.set_result(None)

    def hand_over(item: Item) -> None:
        room.release()
        try:
            handle(item)
        except Exception as error:
            finish(error)

    def draw() -> None:
        failure = None
        try:
            for item in items:
                room.acquire()
                if stop.is_set():
                    return
                loop.call_soon_threadsafe(hand_over, item)
        except Exception as error:
            failure = error
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(finish, failure)

    threading.Thread(target=draw, name="source", daemon=True).start()
    await done
