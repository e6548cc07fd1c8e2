"""Groups from a live feed, written frame by frame."""

import csv
import logging
from collections.abc import Iterable, Iterator
from typing import IO

from ...consensus.grouping import Grouper
from ...records.errors import InputError
from ...records.feed import Feed, Observation, lines
from ...records.files import AnyPath, text_output
from ...records.layout import Layout
from ...records.pose import Frame
from ...records.stream import feed_frames
from .classifier import Classifier, make_classifier
from .motion import Motion
from .settings import GroupSettings

log = logging.getLogger(__name__)

MAX_COMPLAINTS = 20


def detect_stream(
    frames: Iterable[Frame], classifier: Classifier | None = None
) -> Iterator[tuple[Frame, dict[int, frozenset[str]]]]:
    """Each frame with its groups of two or more, by a number that lasts as long as the situation."""
    classifier, motion, grouper = classifier or make_classifier(GroupSettings()), Motion(), Grouper()
    for frame in frames:
        yield frame, grouper.update(classifier.judge(motion.follow(frame)))


def detect_feed(
    feed: IO[bytes],
    output: AnyPath | None = None,
    classifier: Classifier | None = None,
    layout: Layout | None = None,
) -> None:
    """Read JSON lines, and write a groups file, to standard output if there is no path.

    A stream cannot be read again, so what was found is kept when Ctrl-C or a fault in the feed ends it.
    """
    found = detect_stream(feed_frames(_observations(feed, Feed(layout))), classifier)
    frames, fault = 0, None
    with text_output(output) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["t", "id", "group"])
        try:
            for frame, groups in found:
                number = {person: number for number, members in groups.items() for person in members}
                writer.writerows([frame.t, person, number.get(person, "")] for person in frame.ids)
                file.flush()
                frames += 1
        except (KeyboardInterrupt, InputError) as error:
            if not frames:
                raise
            fault = error
    if isinstance(fault, InputError):
        raise InputError(f"{fault} The {frames:,} frames before that were kept.")


def _observations(stream: IO[bytes], feed: Feed) -> Iterator[Observation]:
    """A bad line is reported and skipped. A feed with no position at all is an error."""
    skipped, placed, number = 0, False, 0
    for number, line in lines(stream):
        try:
            seen = feed.parse(line)
        except InputError as error:
            skipped += 1
            if skipped <= MAX_COMPLAINTS or skipped % 1000 == 0:
                log.warning("Feed line %d: %s Skipped it (%d so far).", number, error, skipped)
            continue
        placed = placed or any(each.x is not None for each in seen)
        yield from seen
    if number and not placed:
        raise InputError(
            'The feed gave no position. Send lines like {"id": "bo", "x": 1.0, "y": 2.5}, or name a file.'
        )
