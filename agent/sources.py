"""Where a running agent's observations come from. Whatever blocks is read in a thread."""

import asyncio
import logging
import sys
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
from ..transport.address import is_url, without_password
from ..transport.retry import Retry
from .positioning import Resting, source_address, subscribe_feed
from .provider import ProviderNode
from .settings import Settings

if TYPE_CHECKING:
    from .agent import Agent

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Take = Callable[[str, Callable[[], Iterable[Observation]]], None]

MAX_WAITING = 64
"""A source that is further ahead of the agent than this has to wait."""
REPEAT_GAP = 1.0
TAG_PATIENCE = 10.0


class Complaints:
    """Reports the first few bad lines, and after that ever fewer, so that the log stays short."""

    def __init__(self) -> None:
        self._count = 0

    def add(self, where: str, error: InputError) -> None:
        self._count += 1
        if self._count <= 20 or self._count.bit_count() == 1:
            log.warning("%s skipped (%d so far): %s", where, self._count, error)


async def follow_source(agent: "Agent", source: str, layout: Layout) -> None:
    node = agent.node
    if camera := is_camera(source):
        node.use_camera()
    person = None if isinstance(node, ProviderNode) else node.tag or node.name
    missing = None
    if person and (camera or is_url(source)):
        advice = "The source has given no position for %r so far. `ospace doctor --source` lists its tags."
        missing = asyncio.get_running_loop().call_later(TAG_PATIENCE, log.warning, advice, person)

    def observe(seen: Observation) -> None:
        if missing and (seen.id in (None, person) or (seen.x is None and not seen.withdrawn)):
            missing.cancel()
        agent.observe(seen)

    try:
        await read_source(source, layout, node.settings, observe, Complaints(), person=person)
    finally:
        if missing:
            missing.cancel()


def is_camera(source: str) -> bool:
    if source in ("-", "") or is_url(source):
        return False
    from ..perception.depth.recording import is_depth_source

    return is_depth_source(source)


async def read_source(
    source: str,
    layout: Layout,
    settings: Settings,
    observe: Callable[[Observation], None],
    complaints: Complaints,
    *,
    person: str | None = None,
    retry: Retry | None = None,
) -> None:
    """Observe a source until it ends. `person` is the id that a recording must hold."""
    stop = threading.Event()

    def take(where: str, read: Callable[[], Iterable[Observation]]) -> None:
        try:
            for observation in read():
                observe(observation)
        except InputError as error:
            complaints.add(where, error)

    try:
        if not source:
            raise InputError("The source is empty. Give -, mqtt://host/topic, kinect or a recording.")
        if source == "-":
            if sys.stdin is None:
                raise InputError("Standard input is closed. Pipe the feed in, or give another --source.")
            feed = Feed(layout)
            # Not sys.stdin: a thread that still holds its lock would crash the interpreter's exit.
            stream = open(0, "rb", closefd=False)  # noqa: ASYNC230, SIM115
            await _pump(
                lines(stream), lambda line: take(f"Feed line {line[0]}", lambda: feed.parse(line[1])), stop
            )
        elif is_url(source):
            await _subscribe(source, Feed(layout), settings, take, retry or Retry())
        else:
            frames = _frames(source, layout, settings, person, complaints, stop)
            await _pump(frames, lambda seen: take(f"A frame of {source}", lambda: seen), stop)
    finally:
        stop.set()


async def _subscribe(source: str, feed: Feed, settings: Settings, take: Take, retry: Retry) -> None:
    gap, speed = min(settings.node.observation_life / 3, REPEAT_GAP), settings.node.speed
    resting = Resting(gap)

    def parse(topic: str, payload: bytes) -> list[Observation]:
        observations = feed.parse(payload, topic)
        for seen in observations:
            resting.note(topic, seen, time.monotonic() * speed)
        return observations

    def on_payload(topic: str, payload: bytes) -> None:
        take(f"A message on {topic[:80]!r}", lambda: parse(topic, payload))

    task = asyncio.create_task(subscribe_feed(source_address(source), on_payload, retry))
    try:
        while not (await asyncio.wait([task], timeout=gap / speed))[0]:
            take("A tag at rest", lambda: resting.due(time.monotonic() * speed))
        task.result()
    finally:
        task.cancel()
        await asyncio.wait([task])


def _frames(
    source: str,
    layout: Layout,
    settings: Settings,
    person: str | None,
    complaints: Complaints,
    stop: threading.Event,
) -> Iterator[list[Observation]]:
    speed = settings.node.speed
    if is_camera(source):
        from ..perception.depth.live import watch_depth

        yield from watch_depth(source, settings.depth, stop, speed)
    elif "://" in source:
        raise InputError(
            f"Cannot read {without_password(source)}. A source's URL starts with mqtt:// or mqtts://."
        )
    elif Path(source).suffix == ".jsonl":
        yield from _paced(_feed_file(source, layout, complaints), speed, stop)
    else:
        from ..records.tracks import read_tracks

        tracks = read_tracks(source, layout)
        if person is not None and person not in tracks.ids:
            raise InputError(f"{source} has nobody called {person!r}. Say who this is with --tag.")
        yield from _paced(replayed(tracks.frames()), speed, stop)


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


def _feed_file(
    path: str, layout: Layout, complaints: Complaints
) -> Iterator[tuple[float, list[Observation]]]:
    feed, t = Feed(layout), None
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
    if t is None:
        raise InputError(f"{path} holds no observation. Its lines should be JSON with t, x and y.")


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
