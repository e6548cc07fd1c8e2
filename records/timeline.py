"""What tracks and groups share: a row for each person at each time."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from .files import AnyPath
from .pose import Floats
from .sampling import Sampling
from .table import Codes, Texts, table_frame, write_table

if TYPE_CHECKING:
    from pandas import DataFrame


class Timeline(ABC):
    """Columns sorted by time and then id. Row `i` is about `ids[person[i]]`. Its length counts frames."""

    def __init__(self, t: Floats, people: Texts) -> None:
        self.t = t
        self.ids: Sequence[str] = people.names
        self.person: Codes = people.codes

    @cached_property
    def sampling(self) -> Sampling:
        return Sampling(self.t, self.person)

    @property
    def times(self) -> Floats:
        """The time of each frame."""
        return self.sampling.times

    def __len__(self) -> int:
        return len(self.times)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self.ids)} people, {len(self.t)} rows>"

    def until(self, t: float) -> Self:
        """The rows at or before `t`, on the recording's clock."""
        return self.take(np.arange(self.t.searchsorted(t + 1e-9, "right")))

    def to_frame(self) -> "DataFrame":
        return table_frame(self._columns())

    def write(self, path: AnyPath | None = None) -> None:
        """Write CSV, to standard output if there is no path."""
        write_table(path, self._columns())

    @abstractmethod
    def take(self, rows: NDArray[np.intp | np.bool_]) -> Self:
        """Only these rows, which must stay in order, and only the people in them."""

    @abstractmethod
    def _columns(self) -> dict[str, Floats | Texts]: ...
