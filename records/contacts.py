"""What other tools take from spans: situations, pairwise contacts, and the contact network."""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np
from numpy.typing import NDArray

from .files import AnyPath, text_output
from .pose import Floats
from .spans import Spans, Spell
from .spreadsheet import as_text
from .table import Codes, Texts, table_frame, write_table

if TYPE_CHECKING:
    from pandas import DataFrame

GRAPHML = "http://graphml.graphdrawing.org/xmlns"


@dataclass(frozen=True)
class Situations:
    """A row for each spell, so a situation that gains or loses a member has several."""

    spans: Spans

    def to_frame(self) -> "DataFrame":
        """`members` holds tuples of names."""
        members = np.fromiter(self._members(), object)
        return table_frame(self._columns()).assign(members=members).astype({"size": int})

    def write(self, path: AnyPath | None = None) -> None:
        """CSV. `members` is a JSON array, since a name may hold any separator."""
        lists = [json.dumps(members, ensure_ascii=False) for members in self._members()]
        write_table(path, self._columns() | {"members": Texts.of(lists)}, as_text)

    def _members(self) -> list[tuple[str, ...]]:
        return [tuple(sorted(self.spans.ids[i] for i in spell.members)) for spell in self.spans.spells]

    def _columns(self) -> dict[str, Floats | Texts]:
        spells = self.spans.spells
        return {
            "situation": Texts.of([spell.situation for spell in spells]),
            **_timed(*_bounds(spells)),
            "size": np.array([len(spell.members) for spell in spells]),
        }


@dataclass(frozen=True)
class Contacts:
    """A row for each unbroken stretch that two people spend together, whoever else comes and goes."""

    spans: Spans
    a: Codes
    b: Codes
    start: Floats
    end: Floats

    @classmethod
    def of(cls, spans: Spans) -> "Contacts":
        columns: list[tuple[NDArray[np.int64], Floats, Floats]] = [(np.empty(0, np.int64), *_bounds([]))]
        by_size: dict[int, list[Spell]] = {}
        for spell in spans.spells:
            by_size.setdefault(len(spell.members), []).append(spell)
        for size, spells in by_size.items():
            members, (i, j) = np.array([each.members for each in spells], np.int64), np.triu_indices(size, 1)
            start, end = (bound.repeat(len(i)) for bound in _bounds(spells))
            columns.append(((members[:, i] * len(spans.ids) + members[:, j]).ravel(), start, end))
        pair, start, end = (np.concatenate(column) for column in zip(*columns, strict=True))
        order = np.lexsort((start, pair))
        pair, start, end = pair[order], start[order], end[order]
        first = (np.diff(pair, prepend=-1) != 0) | (start != np.roll(end, 1))
        pair, start, end = pair[first], start[first], end[np.roll(first, -1)]
        order = start.argsort(kind="stable")
        a, b = (side.astype(np.int32) for side in np.divmod(pair[order], max(1, len(spans.ids))))
        return cls(spans, a, b, start[order], end[order])

    def to_frame(self) -> "DataFrame":
        return table_frame(self._columns())

    def write(self, path: AnyPath | None = None) -> None:
        write_table(path, self._columns(), as_text)

    def _columns(self) -> dict[str, Floats | Texts]:
        ids = self.spans.ids
        return {"a": Texts(ids, self.a), "b": Texts(ids, self.b), **_timed(self.start, self.end)}


@dataclass(frozen=True)
class Network:
    """A node for everyone who was present, and an edge for each pair that was ever together."""

    ids: list[str]
    present_s: Floats
    together_s: Floats
    """For each person, the time spent in any situation."""
    a: Codes
    b: Codes
    weight: Floats
    """For each pair, the seconds together."""
    contacts: NDArray[np.intp]

    @classmethod
    def of(cls, contacts: Contacts) -> "Network":
        spans, count = contacts.spans, len(contacts.spans.ids)
        present, together = [0.0] * count, [0.0] * count
        for visit in spans.visits:
            present[visit.person] += visit.end - visit.start
        for _, members, start, end in spans.spells:
            for person in members:
                together[person] += end - start
        keys = contacts.a.astype(np.int64) * count + contacts.b
        _, row, edge, times = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        weight = np.bincount(edge, contacts.end - contacts.start).astype(float).round(6)
        nodes = list(spans.ids), np.round(present, 6), np.round(together, 6)
        return cls(*nodes, contacts.a[row], contacts.b[row], weight, times)

    def to_frame(self) -> "DataFrame":
        """The edges, as `networkx.from_pandas_edgelist` takes them."""
        ends = {"source": Texts(self.ids, self.a), "target": Texts(self.ids, self.b)}
        return table_frame({**ends, "weight": self.weight}).assign(contacts=self.contacts)

    def write(self, path: AnyPath | None = None) -> None:
        """GraphML."""
        root = Element("graphml", xmlns=GRAPHML)
        tables = {
            "node": {"present_s": self.present_s, "together_s": self.together_s},
            "edge": {"weight": self.weight, "contacts": self.contacts},
        }
        for kind, table in tables.items():
            for name, values in table.items():
                of_type = "double" if values.dtype.kind == "f" else "int"
                SubElement(root, "key", {"id": name, "for": kind, "attr.name": name, "attr.type": of_type})
        graph = SubElement(root, "graph", edgedefault="undirected")
        ends = zip(self.a.tolist(), self.b.tolist(), strict=True)
        elements: dict[str, list[dict[str, str]]] = {
            "node": [{"id": name} for name in self.ids],
            "edge": [{"source": self.ids[a], "target": self.ids[b]} for a, b in ends],
        }
        for kind, table in tables.items():
            for row, attributes in enumerate(elements[kind]):
                element = SubElement(graph, kind, attributes)
                for name, values in table.items():
                    SubElement(element, "data", key=name).text = str(values[row])
        indent(root)
        with text_output(path) as file:
            file.write('<?xml version="1.0" encoding="UTF-8"?>\n')
            ElementTree(root).write(file, encoding="unicode")
            file.write("\n")


def _bounds(spells: list[Spell]) -> tuple[Floats, Floats]:
    return np.array([each.start for each in spells], float), np.array([each.end for each in spells], float)


def _timed(start: Floats, end: Floats) -> dict[str, Floats]:
    return {"start": start, "end": end, "duration": (end - start).round(6)}
