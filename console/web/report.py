"""One self-contained page on a result: a replay, the timeline, sizes, durations, the network and scores."""

import gzip
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...records.contacts import Network
from ...records.errors import InputError
from ...records.files import AnyPath, text_output
from ...records.groups import Groups, read_groups
from ...records.layout import Layout
from ...records.pose import Floats
from ...records.results import Result, read_result
from ...records.score import MEANINGS, evaluate
from ...records.spans import Spans
from ...records.table import Source
from ...records.tracks import Tracks, read_tracks
from ...records.views import View
from ...testbed.experiment import Experiment
from .page import page

MAX_POSES = 2_000_000
"""A longer replay is thinned in time to about this many. Each costs the page 3 to 7 bytes."""
MAX_NODES = 200
STRONGEST_OF_ALL = 60
STRONGEST_OF_EACH = 2
"""The edges that are drawn. Everyone meets nearly everyone in the end, and all edges would show nothing."""
TOP_PAIRS = 10
DURATION_EDGES = (5, 15, 30, 60, 120, 300, 900, 3600)
LARGEST_SIZE = 8
UNKNOWN = 999
"""In place of a heading. One more stands for a position that is not known."""
RUN_FIGURES = (
    "agents",
    "providers",
    "messages_per_agent_s",
    "bytes_per_agent_s",
    "peak_rss_mib",
    "cpu_share",
)


def report(
    result: "Source | Groups | Result",
    output: AnyPath | None = None,
    *,
    tracks: "Source | Tracks | None" = None,
    labels: "Source | Groups | None" = None,
    layout: Layout | None = None,
) -> None:
    """Write the page. `layout` describes every file, but beside `labels` alone the result is in seconds."""
    poses = None if tracks is None else read_tracks(tracks, layout)
    as_it_is = Layout(fps=1) if layout and layout.fps else None
    found = read_result(result, as_it_is if tracks is None and labels is not None else layout, poses)
    poses = found.tracks() if poses is None else poses
    truth = found.labels() if labels is None else read_groups(labels, layout, poses)
    for name, given, rows in (("tracks", tracks, poses), ("labels", labels, truth)):
        if given is not None and not (rows and _overlaps(rows, found.spans)):
            raise InputError(f"The {name} share no person, or no time, with {found.name}. Check --{name}.")
    spans = found.spans
    labelled = Spans.of_groups(truth) if truth else None
    codes = {
        name: code for code, name in enumerate(dict.fromkeys([*spans.ids, *(truth.ids if truth else ())]))
    }
    visits = np.array(spans.visits, float).reshape(-1, 3)
    network = found.network()
    content = {
        "name": found.name,
        "start": spans.start,
        "length": spans.end - spans.start,
        "ids": list(codes),
        "visits": {"person": visits[:, 0].astype(int), **_timed(visits[:, 1], visits[:, 2], spans.start)},
        "spells": _spells(spans, codes, spans.start, found.unagreed),
        "truth": labelled and _spells(labelled, codes, spans.start, frozenset()),
        "poses": _poses(poses, codes, spans) if poses else None,
        "figures": _figures(spans, network),
        "network": _drawn(network),
        "scores": _scores(found, truth, given=labels is not None),
        "meanings": MEANINGS,
        "run": _conditions(found.summary),
    }
    packed = gzip.compress(msgspec.json.encode(content, enc_hook=lambda array: array.tolist()), 4, mtime=0)
    with text_output(output) as file:
        file.write(page("report", found.name, b64encode(packed).decode()).html)


def _overlaps(rows: Tracks | Groups, spans: Spans) -> bool:
    return rows.t[0] <= spans.end and rows.t[-1] >= spans.start and not set(rows.ids).isdisjoint(spans.ids)


def _steps(values: Floats) -> NDArray[np.int64]:
    """Whole numbers, each as its difference from the last, which compresses well."""
    return np.diff(values.round().astype(np.int64), prepend=0)


def _timed(start: Floats, end: Floats, origin: float) -> dict[str, object]:
    """Milliseconds."""
    first, last = ((1000 * (times - origin)).round() for times in (start, end))
    return {"start": _steps(first), "length": (last - first).astype(np.int64)}


def _spells(
    spans: Spans, codes: dict[str, int], origin: float, unagreed: frozenset[str]
) -> dict[str, object]:
    ours, numbers = [codes[name] for name in spans.ids], dict[str, int]()
    bounds = np.array([(spell.start, spell.end) for spell in spans.spells], float).reshape(-1, 2)
    situation = [numbers.setdefault(spell.situation, len(numbers)) for spell in spans.spells]
    return {
        "situation": _steps(np.array(situation, float)),
        "members": [[ours[person] for person in spell.members] for spell in spans.spells],
        "unagreed": [number for name, number in numbers.items() if name in unagreed],
        **_timed(bounds[:, 0], bounds[:, 1], origin),
    }


def _poses(tracks: Tracks, codes: dict[str, int], spans: Spans) -> dict[str, object] | None:
    """Person by person, in hundredths of a second, centimetres and degrees."""
    person = np.array([codes.get(name, -1) for name in tracks.ids])[tracks.person]
    rows = np.flatnonzero((person >= 0) & (tracks.t <= spans.end))
    if np.isnan(tracks.xy[rows]).all():
        return None
    rows = rows[person[rows].argsort(kind="stable")]
    t, who = tracks.t[rows] - spans.start, person[rows]
    other, gaps = np.diff(who, prepend=-1) != 0, np.diff(t, append=np.inf)
    own_gaps = gaps[~np.roll(other, -1)]
    step = float(np.quantile(own_gaps, 0.25)) if len(own_gaps) else 1.0
    keep, period = np.ones(len(rows), bool), step
    while keep.sum() > MAX_POSES + 2 * other.sum():
        step = period * np.ceil(step / period * keep.sum() / MAX_POSES)
        # The first pose in each step, and the one at which someone comes to rest or leaves.
        keep = other | (np.diff((t + period / 2) // step, prepend=-1) != 0) | (gaps > 2 * step)
    rows = rows[keep]
    xy, heading = np.nan_to_num(100 * tracks.xy[rows]), np.degrees(tracks.heading[rows])
    heading = np.where(np.isnan(tracks.xy[rows, 0]), UNKNOWN + 1, np.nan_to_num(heading, nan=UNKNOWN))
    return {
        "step": step,
        "thinned": step > period,
        "counts": np.bincount(who[keep], minlength=len(codes)),
        "extent": np.nanquantile(tracks.xy[rows], [0.0005, 0.9995], axis=0).ravel(),
        "t": _steps(100 * t[keep]),
        "x": _steps(xy[:, 0]),
        "y": _steps(xy[:, 1]),
        "heading": _steps(heading),
    }


def _figures(spans: Spans, network: Network) -> dict[str, object]:
    lasted: dict[str, float] = {}
    by_size = [0.0] * (LARGEST_SIZE + 1)
    for situation, members, start, end in spans.spells:
        lasted[situation] = lasted.get(situation, 0.0) + end - start
        by_size[min(len(members), LARGEST_SIZE)] += len(members) * (end - start)
    by_size[1] = max(0.0, float(network.present_s.sum()) - sum(by_size))
    durations = np.round(list(lasted.values()), 6)
    return {
        "people": len(spans.ids),
        "situations": len(lasted),
        "median": float(np.median(durations)) if lasted else None,
        "pairs": len(network.weight),
        "sizes": by_size[1:],
        "edges": DURATION_EDGES,
        "durations": np.bincount(np.digitize(durations, DURATION_EDGES), minlength=len(DURATION_EDGES) + 1),
    }


def _drawn(network: Network) -> dict[str, object]:
    """As much of the network as a drawing can show."""
    nodes = set(np.argsort(-network.together_s, kind="stable")[:MAX_NODES].tolist())
    order = np.argsort(-network.weight, kind="stable")
    columns = (column[order].tolist() for column in (network.a, network.b, network.weight, network.contacts))
    edges: Sequence[tuple[int, int, float, int]] = list(zip(*columns, strict=True))
    seen, drawn = Counter[int](), list[object]()
    for edge in (edge for edge in edges if nodes.issuperset(edge[:2])):
        seen.update(edge[:2])
        if len(drawn) < STRONGEST_OF_ALL or min(seen[edge[0]], seen[edge[1]]) <= STRONGEST_OF_EACH:
            drawn.append(edge)
    return {
        "nodes": [(node, network.together_s[node]) for node in sorted(nodes)],
        "edges": drawn,
        "top": edges[:TOP_PAIRS],
    }


def _scores(found: Result, truth: Groups | None, *, given: bool) -> dict[str, dict[str, Any]]:
    """A run has scored itself, on its honest agents, unless other labels are given."""
    if not given:
        titles = {"groups_scores": "Observer", "scores": "Agents"}
        return {title: found.summary[name] for name, title in titles.items() if name in found.summary}
    return {"Score": evaluate(truth, found.groups or _views(found.spans))} if truth else {}


def _conditions(summary: dict[str, Any]) -> dict[str, object]:
    """A run's costs, and whichever of its options were not the default."""
    usual, chosen = msgspec.structs.asdict(Experiment()), summary.get("experiment", {})
    costs = {name: summary[name] for name in RUN_FIGURES if name in summary}
    return costs | {name: value for name, value in chosen.items() if value != usual.get(name)}


def _views(spans: Spans) -> Iterator[View]:
    for spell in spans.spells:
        members = tuple(spans.ids[person] for person in spell.members)
        yield from (View(spell.start, name, members) for name in members)
        yield from (View(spell.end, name, (name,)) for name in members)
