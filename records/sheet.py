"""Where the cells of a text table are: below any title, and between which separators."""

import csv
import glob
import re
import shutil
import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING

from .errors import InputError
from .files import AnyPath, reading
from .limits import MAX_LINE_BYTES

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection
    from pandas import DataFrame

TITLE_LINES = 100
_END = "\x01"
"""A last row that reads as empty. Without it, DuckDB silently drops all that follows an unclosed quote."""
_UNIT = re.compile(r"[(\[](s|sec|seconds|ms|m|cm|mm|metres|meters|rad|radians|deg|degrees|°)[)\]]")


class Sheet:
    """The header is the first line that names the most of `names`. With `header` given, the file has none.

    DuckDB reads a private copy of the rows, which lives as long as this object. It would take some names for
    patterns or addresses, could not read a pipe again, and loses rows to a quote in a title.
    """

    def __init__(self, source: AnyPath, names: Sequence[str], header: Sequence[str] | None) -> None:
        folder = mkdtemp(prefix="ospace-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.name, self._path = str(source), Path(folder, "rows")
        self.has_commas = False
        """Whether a cell may hold a comma."""
        with reading(source), Path(source).open(encoding="utf-8-sig") as text:
            top = [text.readline(MAX_LINE_BYTES) for _ in range(TITLE_LINES)]
            if not (best := _header(top, set(map(key, names if header is None else ())))):
                raise InputError(f"{source} is empty. It should have the columns {', '.join(names)}.")
            self.skipped, self._separator = best[0] + (header is None), best[1]
            self.header = header or best[2]
            self.types = ["VARCHAR"] * len(self.header)
            if self._separator == " ":
                self._separator = "\t"
                parts = ("\t".join(line.split()) + "\n" for line in chain(top[self.skipped :], text))
            else:
                parts = chain(top[self.skipped :], iter(lambda: text.read(1 << 20), ""))
            with self._path.open("w", encoding="utf-8", newline="") as copy:
                for part in parts:
                    self.has_commas |= ('"' if self._separator == "," else ",") in part
                    copy.write(part)
                copy.write(f'\n"{_END}"\n')

    def query(self) -> str:
        """SQL for the rows that are not empty, as text columns c0, c1, ..."""
        names = [f"c{index}" for index in range(len(self.header))]
        columns = ", ".join(f"{name}: 'VARCHAR'" for name in names)
        filled = " OR ".join(["c0 >= '!'", *(f"trim({name}) > ''" for name in names)])
        path = glob.escape(str(self._path)).replace("'", "''")
        return f"""(FROM read_csv('{path}', columns = {{{columns}}}, header = false, auto_detect = false,
            delim = '{self._separator}', quote = '"', escape = '"', strict_mode = true, null_padding = true,
            parallel = false, nullstr = ['', '{_END}'], hive_partitioning = false)
            WHERE {filled})"""

    def row(self, index: int) -> tuple[str, list[str]]:
        """The place and cells of a row. Only errors need them, so they are found by reading again."""
        with self._path.open(encoding="utf-8") as text:
            reader, line = csv.reader(text, delimiter=self._separator), 1
            with suppress(csv.Error):  # a cell too large for the csv module, on the line that we have reached
                for cells in reader:
                    if "".join(cells).strip(" ") and (index := index - 1) < 0:
                        return f"line {self.skipped + line}", cells
                    line = reader.line_num + 1
            return f"line {self.skipped + line}", []


class FrameSheet:
    """The same for a data frame. An index with a name counts as a column."""

    name, has_commas = "The data frame", False

    def __init__(self, frame: "DataFrame", database: "DuckDBPyConnection") -> None:
        self._frame = frame.reset_index(drop=set(frame.index.names) <= {None, *frame.columns})
        self.header = list(map(str, self._frame.columns))
        if not self.header:
            raise InputError("The data frame has no columns.")
        database.register("frame", self._frame.set_axis([f"c{n}" for n in range(len(self.header))], axis=1))
        self.types = list(map(str, database.sql("FROM frame").types))

    def query(self) -> str:
        return "frame"

    def row(self, index: int) -> tuple[str, list[str]]:
        return f"row {index + 1}", list(map(str, self._frame.iloc[index]))


def key(name: str) -> str:
    """A column's name without its case, spacing, punctuation and unit."""
    return re.sub(r"[\W_]", "", _UNIT.sub("", name.casefold()))


def _header(lines: Sequence[str], keys: set[str]) -> tuple[int, str, list[str]] | None:
    """The line, separator and cells that hold the most of the keys. Ties go to the earliest, then widest."""
    best, best_fit = None, (-1, 0, 0)
    for skip, line in enumerate(lines):
        for separator, cells in _splits(line) if line.strip() else ():
            if (fit := (len(keys.intersection(map(key, cells))), -skip, len(cells))) > best_fit:
                best, best_fit = (skip, separator, cells), fit
        if best_fit[0] == len(keys):
            break
    return best


def _splits(line: str) -> Iterator[tuple[str, list[str]]]:
    for separator in ",;\t|":
        yield separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    if not re.search("[,;|]", line):
        yield " ", line.split()
