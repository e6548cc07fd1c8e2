"""Groups: who was with whom, row by row. Labels and results have the same form."""

from array import array
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise, repeat
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .layout import Layout
from .pose import Floats
from .table import Codes, Source, Texts
from .timeline import Timeline
from .tracks import Tracks


class Groups(Timeline):
    """The person of row `i` is in the group `names[group[i]]`, or alone if that is empty."""

    def __init__(self, t: Floats, people: Texts, groups: Texts) -> None:
        super().__init__(t, people)
        self.names: Sequence[str] = groups.names
        self.group: Codes = groups.codes

    @classmethod
    def of(cls, tracks: Tracks, per_frame: Iterable[Mapping[Any, Collection[str]]]) -> "Groups":
        """A row for each row of the tracks, given each frame's groups of two or more, by name or number."""
        codes = {"": 0}
        group = array("i")
        ids = np.array(tracks.ids, dtype=object)
        for (start, end), groups in zip(pairwise(tracks.sampling.starts.tolist()), per_frame, strict=True):
            found: dict[str, int] = {}
            for name, members in groups.items():
                found |= dict.fromkeys(members, codes.setdefault(str(name), len(codes)))
            group.extend(map(found.get, ids.take(tracks.person[start:end]).tolist(), repeat(0)))
        return cls(
            tracks.t, Texts(tracks.ids, tracks.person), Texts(list(codes), np.asarray(group, np.int32))
        )

    @classmethod
    def from_frames(cls, frames: Iterable[tuple[float, Mapping[str, str]]]) -> "Groups":
        """The reverse of `frames`."""
        ids: dict[str, int] = {}
        names: dict[str, int] = {}
        t, person, group = array("d"), array("i"), array("i")
        for time, frame in frames:
            t.extend(repeat(time, len(frame)))
            person.extend([ids.setdefault(name, len(ids)) for name in frame])
            group.extend([names.setdefault(name, len(names)) for name in frame.values()])
        groups = cls(np.asarray(t), Texts.sorted(list(ids), person), Texts.sorted(list(names), group))
        return groups.take(np.lexsort((groups.person, groups.t)))

    def frames(self) -> Iterator[tuple[float, dict[str, str]]]:
        """Each frame's time, and each person's group in it. Rows make frames as they do in tracks."""
        ids, names = np.array(self.ids, dtype=object), np.array(self.names, dtype=object)
        for t, rows in self.sampling.frames():
            people, groups = ids.take(self.person[rows]).tolist(), names.take(self.group[rows]).tolist()
            yield t, dict(zip(people, groups, strict=True))

    def take(self, rows: NDArray[np.intp | np.bool_]) -> Self:
        people, groups = Texts(self.ids, self.person), Texts(self.names, self.group)
        return type(self)(self.t[rows], people.take(rows), groups.take(rows))

    def _columns(self) -> dict[str, Floats | Texts]:
        return {"t": self.t, "id": Texts(self.ids, self.person), "group": Texts(self.names, self.group)}


def read_groups(
    source: "Source | Groups", layout: Layout | None = None, tracks: Tracks | None = None
) -> Groups:
    """Read a groups file, a publisher's labels or a data frame.

    Publishers list only the groups, so their labels need the `tracks`, unless those lie beside them.
    """
    if isinstance(source, Groups):
        return source
    from .intake import groups_from

    return groups_from(source, layout, tracks)
