"""Tracks: where everyone was, row by row."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Self

import numpy as np
from numpy.typing import NDArray

from .layout import Layout
from .pose import Floats, Frame
from .table import Source, Texts
from .timeline import Timeline

OPTIONAL = ("heading", "head_heading", "height")


class Tracks(Timeline):
    """Positions, headings and heights in SI units. NaN is unknown."""

    def __init__(
        self, t: Floats, people: Texts, xy: Floats, optional: Mapping[str, Floats] | None = None
    ) -> None:
        super().__init__(t, people)
        self.xy = xy
        given = optional or {}
        self._optional = {
            name: given[name] for name in OPTIONAL if not np.isnan(given.get(name, np.nan)).all()
        }
        unknown: Floats = np.broadcast_to(np.nan, len(t))
        self.heading, self.head_heading, self.height = (
            self._optional.get(name, unknown) for name in OPTIONAL
        )
        for column in (t, xy, *self._optional.values()):
            column.flags.writeable = False  # frames are views of these

    @classmethod
    def from_frames(cls, frames: Iterable[Frame]) -> "Tracks":
        """A row for each person with a position in each frame."""
        codes: dict[str, int] = {}
        person: list[int] = []
        blocks = [np.empty((0, 6))]
        for frame in frames:
            columns = (
                np.full(len(frame.ids), frame.t),
                frame.xy,
                frame.heading,
                frame.head_heading,
                frame.height,
            )
            blocks.append(np.column_stack(columns))
            person += [codes.setdefault(name, len(codes)) for name in frame.ids]
        rows, people = np.concatenate(blocks), Texts.sorted(list(codes), person)
        tracks = cls(rows[:, 0], people, rows[:, 1:3], dict(zip(OPTIONAL, rows.T[3:], strict=True)))
        order = np.lexsort((tracks.person, tracks.t))
        return tracks.take(order[np.isfinite(tracks.xy[order]).all(axis=1)])

    def frames(self) -> Iterator[Frame]:
        """Everyone in view, frame by frame. Someone sampled at other instants is held, and has an `age`."""
        names, none = np.array(self.ids, dtype=object), np.broadcast_to(np.nan, (len(self.t), 2))
        for t, rows in self.sampling.frames():
            ids = names.take(self.person[rows]).tolist()
            optional = self.heading[rows], self.head_heading[rows], self.height[rows]
            yield Frame(t, ids, self.xy[rows], *optional, none[rows], t - self.t[rows])

    def take(self, rows: NDArray[np.intp | np.bool_]) -> Self:
        optional = {name: values[rows] for name, values in self._optional.items()}
        return type(self)(self.t[rows], Texts(self.ids, self.person).take(rows), self.xy[rows], optional)

    def _columns(self) -> dict[str, Floats | Texts]:
        people = Texts(self.ids, self.person)
        return {"t": self.t, "id": people, "x": self.xy[:, 0], "y": self.xy[:, 1], **self._optional}


def read_tracks(source: "Source | Tracks", layout: Layout | None = None) -> Tracks:
    """Read a tracks file, a publisher's recording or a data frame. What is implausible is refused."""
    if isinstance(source, Tracks):
        return source
    from .intake import tracks_from

    return tracks_from(source, layout or Layout())
