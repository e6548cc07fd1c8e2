"""From a table as it was given to tracks that can be trusted."""

import logging
import math

import numpy as np

from .errors import InputError
from .feed import check_id
from .layout import MAX_METRES, MAX_SECONDS, Layout
from .limits import MAX_FRAME_PEOPLE
from .pose import Floats, Indices
from .table import Source, Table, read_table
from .tracks import OPTIONAL, Tracks

log = logging.getLogger(__name__)


def tracks_from(source: Source, layout: Layout) -> Tracks:
    numbers = ("x", "y", *OPTIONAL)
    table = read_table(
        source, times=["t"], texts=["id"], numbers=numbers, optional=OPTIONAL, columns=layout.columns
    )
    t = seconds(table, layout)
    people = table.texts["id"]
    xy = np.column_stack([table.numbers.pop("x"), table.numbers.pop("y")]) / layout.units_per_metre
    return Tracks(t, people, xy, table.numbers).take(np.lexsort((people.codes, t)))


def seconds(table: Table, layout: Layout) -> Floats:
    return table.numbers.pop("t") / (layout.fps or 1)
