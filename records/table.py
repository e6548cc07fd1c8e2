# pyright: reportUnknownMemberType=false, reportUnknownArgumentType=false, reportUnknownVariableType=false
"""The one way in for tables, as people save them, and the one way out."""

import csv
import io
import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import compress
from typing import TYPE_CHECKING, Any, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from .errors import InputError
from .files import AnyPath, text_output
from .pose import Floats
from .sheet import FrameSheet, Sheet, key

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection
    from pandas import DataFrame

Source: TypeAlias = "AnyPath | DataFrame"
Codes = NDArray[np.int32]

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "-")
"""What programs write in a cell that has no value."""


@dataclass(frozen=True)
class Texts:
    """A column of text: row `i` says `names[codes[i]]`. Names are in natural order: 2 comes before 10."""

    names: Sequence[str]
    codes: Codes

    @classmethod
    def sorted(cls, names: Sequence[str], codes: NDArray[np.integer] | Sequence[int]) -> "Texts":
        order = sorted(range(len(names)), key=lambda code: _natural(names[code]))
        return cls(
            [names[code] for code in order], np.argsort(order).astype(np.int32)[np.asarray(codes, int)]
        )

    @classmethod
    def of(cls, cells: Sequence[str]) -> "Texts":
        """A name for each row, in the rows' order, which will do for writing."""
        return cls(cells, np.arange(len(cells), dtype=np.int32))

    def take(self, rows: NDArray[np.intp | np.bool_]) -> "Texts":
        """Only these rows, and only the names in them."""
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=len(self.names)) > 0
        return Texts(list(compress(self.names, used.tolist())), (used.cumsum(dtype=np.int32) - 1)[codes])

    def values(self) -> NDArray[np.object_]:
        return np.array(self.names, dtype=object)[self.codes]


@dataclass
class Table:
    """The columns that were asked for and found. An empty cell is NaN or ""."""

    name: str
    numbers: dict[str, Floats] = field(default_factory=dict)
    texts: dict[str, Texts] = field(default_factory=dict)
    sheet: Sheet | FrameSheet | None = None

    def error(self, row: int | np.integer, cause: str) -> InputError:
        """An error that names the line on which a row stands."""
        place = self.sheet.row(int(row))[0] if self.sheet else f"row {row + 1}"
        return InputError(f"{self.name}, {place}: {cause}")

    def refuse(self, rows: NDArray[np.bool_], cause: str) -> None:
        """Raise an error for the first of these rows, if there is one."""
        if rows.any():
            raise self.error(rows.argmax(), cause)


def read_table(
    source: Source,
    *,
    numbers: Sequence[str] = (),
    texts: Sequence[str] = (),
    times: Sequence[str] = (),
    optional: Collection[str] = (),
    blank: Collection[str] = (),
    columns: Mapping[str, str] | None = None,
    either: bool = False,
    header: Sequence[str] | None = None,
) -> Table:
    """Read the named columns of a file or a data frame.

    `times` are numbers that may also be ISO times. `optional` columns may be absent, and they and `blank`
    ones may have empty cells. `columns` gives the source's name for any of ours, and with `either` our own
    name will do too. It is None where --columns does not apply. `header` names the columns of a file that has
    no header.
    """
    import duckdb

    wanted = {name: name for name in (*times, *texts, *numbers)}
    if unknown := sorted((columns or {}).keys() - wanted):
        raise InputError(f"--columns: there is no {unknown[0]!r} to set. Choose from {', '.join(wanted)}.")
    wanted |= columns or {}
    required = [name for name in wanted if name not in optional or name in (columns or {})]
    with _engine(os.getpid()).cursor() as database:
        database.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
        if isinstance(source, str | os.PathLike):
            sheet = Sheet(source, [wanted[name] for name in required], header)
        else:
            sheet = FrameSheet(source, database)
        table = Table(sheet.name, sheet=sheet)
        if either:
            keys = set(map(key, sheet.header))
            wanted = {ours: theirs if key(theirs) in keys else ours for ours, theirs in wanted.items()}
        places = _places(table.name, sheet.header, wanted, required, renamable=columns is not None)
        cells = {
            name: (_text if name in texts else _number)(f"c{place}", sheet.types[place], name in times)
            for name, place in places.items()
        }
        select = [f"{cell} AS v{index}" for index, cell in enumerate(cells.values())]
        if sheet.has_commas:
            select.append(_marks([f"c{places[name]}" for name in places if name not in texts]))
        try:
            database.execute(f"CREATE TEMP TABLE cells AS SELECT {', '.join(select)} FROM {sheet.query()}")
        except duckdb.InterruptException:
            raise KeyboardInterrupt from None
        except duckdb.Error as error:
            raise _unreadable(table, str(error)) from None
        if sheet.has_commas:
            _check_marks(table, _fetch(database, "marks"))
        for index, name in enumerate(cells):
            if name in texts:
                table.texts[name] = _fetch_texts(database, f"v{index}")
                continue
            values = table.numbers[name] = _fetch(database, f"v{index}")
            if (bad := np.isinf(values) if name in (*optional, *blank) else ~np.isfinite(values)).any():
                row = int(bad.argmax())
                cell = "".join(sheet.row(row)[1][places[name] :][:1]).strip()[:40]
                kind = "seconds, or a time like 2026-03-01T12:00:00Z" if name in times else "a number"
                raise table.error(row, f"{name} is {repr(cell) if cell else 'empty'}. It should be {kind}.")
    return table


def write_table(
    path: AnyPath | None, columns: Mapping[str, Floats | Texts], spell: Callable[[str], str] = str
) -> None:
    """Write CSV to a file or standard output. Numbers read back exactly, and NaN is left empty.

    So does text, unless it is for a spreadsheet and `spell` is `spreadsheet.as_text`.
    """
    quoted = {
        name: Texts([_quoted(spell(text)) for text in column.names], column.codes).values()
        if isinstance(column, Texts)
        else column
        for name, column in columns.items()
    }
    with text_output(path) as file:
        file.write(",".join(columns) + "\n")
        for start in range(0, min(map(len, quoted.values())), block := 50_000):
            cells = (_cells(column[start : start + block]) for column in quoted.values())
            file.write("\n".join(map(",".join, zip(*cells, strict=True))) + "\n")


def table_frame(columns: Mapping[str, Floats | Texts]) -> "DataFrame":
    from pandas import DataFrame

    return DataFrame(
        {name: cells.values() if isinstance(cells, Texts) else cells for name, cells in columns.items()}
    )


@cache
def _engine(_process: int) -> "DuckDBPyConnection":
    """It fetches nothing, spills nothing into the working folder, and has no thread for a fork to lose."""
    import duckdb

    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    return duckdb.connect(config={**offline, "temp_directory": "", "threads": 1})


def _places(
    table: str, found: Sequence[str], wanted: Mapping[str, str], required: Sequence[str], *, renamable: bool
) -> dict[str, int]:
    places: dict[str, int] = {}
    for ours, theirs in wanted.items():
        alike = [place for place, name in enumerate(found) if key(name) == key(theirs)]
        matches = [place for place in alike if found[place].strip() == theirs] or alike
        if len(matches) > 1:
            raise InputError(f"{table} has {len(matches)} columns named {theirs!r}. Rename all but one.")
        if matches:
            places[ours] = matches[0]
        elif ours in required:
            header = ", ".join(found)
            if header.startswith("{"):
                raise InputError(
                    f"{table} is JSON, not a table. Pipe a feed into `ospace detect -`, "
                    "and give skeletons to `ospace convert`."
                )
            way_out = (
                f"Name yours with --columns {ours}=NAME, or give the publisher's --format."
                if renamable
                else f"Give a file with the columns {', '.join(required)}."
            )
            raise InputError(f"{table} has no column {theirs!r}: its header is {header[:100]!r}. {way_out}")
    return places


def _text(cell: str, kind: str, _time: bool) -> str:
    if kind in ("DOUBLE", "FLOAT"):  # pandas turns whole numbers into floats when one is missing
        cell = rf"regexp_replace({cell}::VARCHAR, '\.0$', '')"
    return f"coalesce({cell}::VARCHAR, '')"


def _number(cell: str, kind: str, time: bool) -> str:
    """SQL for a cell's number: NaN if it is missing, and infinity if it is something else."""
    if kind.startswith(("TIMESTAMP", "INTERVAL")):
        return f"coalesce(epoch({cell}), 'nan')"
    text = f"trim({cell}::VARCHAR)"
    iso = (
        rf"CASE WHEN regexp_matches({text}, '^\d{{4}}[-/]') THEN epoch(try_cast({text} AS TIMESTAMPTZ)) END,"
    )
    return f"""coalesce(try_cast({cell} AS DOUBLE), CASE WHEN {cell} IS NULL THEN 'nan'::DOUBLE END,
        try_cast(replace(replace({text}, ',', '.'), chr(8722), '-') AS DOUBLE), {iso * time}
        CASE WHEN lower({text}) IN {MISSING} THEN 'nan' ELSE 'inf' END::DOUBLE)"""


def _marks(numbers: Sequence[str]) -> str:
    """SQL for three bits. A number in the row has: a point; a comma; a comma that cannot mark thousands."""
    tests = (
        "contains({0}, '.') AND NOT contains({0}, ':')",
        "contains({0}, ',') AND NOT contains({0}, ':')",
        r"contains({0}, ',') AND NOT regexp_matches({0}, ':|^\D*[1-9]\d?\d?,\d\d\d\s*$')",
    )
    rows = (" OR ".join(["false", *map(test.format, numbers)]) for test in tests)
    bits = (f"CASE WHEN {row} THEN {1 << bit} ELSE 0 END" for bit, row in enumerate(rows))
    return f"({' + '.join(bits)})::UTINYINT AS marks"


def _check_marks(table: Table, marks: NDArray[np.uint8]) -> None:
    point, comma, decimal_comma = (marks & (1 << bit) > 0 for bit in range(3))
    if point.any() or not decimal_comma.any():
        table.refuse(
            comma,
            "a comma in a number could mark decimals or thousands in this file. "
            "Save it with decimal points and no thousands separator.",
        )


def _fetch(database: "DuckDBPyConnection", cell: str) -> NDArray[Any]:
    return np.asarray(database.sql(f"SELECT {cell} AS cell FROM cells").fetchnumpy()["cell"])


def _fetch_texts(database: "DuckDBPyConnection", cell: str) -> Texts:
    """As an enum, so that ten million rows make no ten million strings."""
    database.execute(
        f"CREATE TEMP TYPE {cell}_names AS ENUM (SELECT DISTINCT {cell} FROM cells UNION SELECT '')"
    )
    spelled = [name for (name,) in database.sql(f"SELECT unnest(enum_range(NULL::{cell}_names))").fetchall()]
    codes = _fetch(database, f"enum_code({cell}::{cell}_names)")
    names: dict[str, int] = {}
    merged = np.zeros(len(spelled), np.int32)
    for code in np.flatnonzero(np.bincount(codes)).tolist():
        merged[code] = names.setdefault(spelled[code].strip(), len(names))
    return Texts.sorted(list(names), merged[codes])


def _unreadable(table: Table, reason: str) -> InputError:
    place, line = table.name, re.search(r"on Line: (\d+)", reason)
    if line and isinstance(table.sheet, Sheet):
        place += f", line {int(line[1]) + table.sheet.skipped}"
    if "Expected Number of Columns" in reason:
        return InputError(f"{place}: there are more cells than columns. Quote any that holds the separator.")
    if "unterminated quote" in reason:
        return InputError(f"{place}: a quote is not closed where its cell ends. Close it, or double it.")
    return InputError(
        f"{place}: cannot be read as a table ({reason.splitlines()[0][:120]!r}). Save it as CSV."
    )


def _natural(name: str) -> tuple[str, str]:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name), name


def _quoted(text: str) -> str:
    csv.writer(line := io.StringIO()).writerow([text, ""])
    return line.getvalue().removesuffix(",\r\n")


def _cells(values: NDArray[Any]) -> list[str]:
    if values.dtype == object:
        return values.tolist()
    # msgspec prints the shortest exact digits, several times faster than repr.
    return msgspec.json.encode(values.tolist())[1:-1].replace(b"null", b"").decode().split(",")
