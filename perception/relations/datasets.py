"""Training data: recordings with labelled pairs, or published histograms and means."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from unicodedata import normalize

import numpy as np

from ...records.errors import InputError
from ...records.layout import Layout
from ...records.pose import Floats
from ...records.spreadsheet import as_given
from ...records.table import Source, Table, read_table
from ...records.tracks import Tracks, read_tracks
from ..groups.motion import Motion
from .observables import (
    CENTRES,
    DISTANCE,
    IS_BIN,
    LOW,
    OBSERVABLES,
    RELATIONS,
    SPEED,
    WIDTH,
    Pair,
    Sampler,
    in_order,
    usable,
)
from .summary import Summary, Walk, moments, shares_of

log = logging.getLogger(__name__)

LABELS, TRACKS, MEANS, HISTOGRAMS = "relations.csv", "tracks.csv", "published_means.csv", "histograms.csv"

FAMILIES = {"all": "family", "with-child": "family_with_child", "adults": "family_adults"}
"""Which pairs stand for families, and their label."""
FAMILY_SHARES = {"all": 1.0, "with-child": 57 / 238, "adults": 181 / 238}
"""The paper's counts."""


def read_walks(
    tracks: "Source | Tracks", labels: Source, layout: Layout | None = None, families: str = "all"
) -> list[Walk]:
    """Each labelled pair's samples, from whenever the two walk near each other. `labels` has a,b,relation."""
    recording = read_tracks(tracks, layout)
    labelled = dict(_labels(read_table(labels, texts=["a", "b", "relation"]), set(recording.ids), families))
    led_by: defaultdict[str, list[Pair]] = defaultdict(list)
    for pair in labelled:
        led_by[pair[0]].append(pair)
    motion, sampler, samples = Motion(), Sampler(), defaultdict[Pair, list[Floats]](list)
    for frame in recording.frames():
        pairs = [pair for person in frame.ids for pair in led_by.get(person, ())]
        for pair, sample in sampler.take(motion.follow(frame), pairs):
            samples[pair].append(sample)
    arrays = {pair: np.array(rows) for pair, rows in samples.items()}
    walks = [Walk(labelled[pair], rows[usable(rows)[:, DISTANCE]]) for pair, rows in arrays.items()]
    walks = [walk for walk in walks if len(walk.samples)]
    if idle := len(labelled) - len(walks):
        log.warning("%d of %d labelled pairs never walk together, and are left out.", idle, len(labelled))
    return walks


def _labels(table: Table, people: set[str], families: str) -> Iterator[tuple[Pair, int]]:
    known, given = [*RELATIONS, FAMILIES["with-child"], FAMILIES["adults"]], dict[Pair, str]()
    spelled = {normalize("NFC", name): name for name in sorted(people)}

    def person(name: str) -> str:
        """The labels may be a corrected result of ours, or typed where accents are stored apart."""
        return name if name in people else spelled.get(normalize("NFC", as_given(name)), name)

    for row, (a, b, text) in enumerate(
        zip(*(column.values() for column in table.texts.values()), strict=True)
    ):
        label = text.casefold()
        a, b = person(a), person(b)
        if label not in known:
            raise table.error(row, f"the relation is {text[:40]!r}. Choose from {', '.join(known)}.")
        if a == b or not {a, b} <= people:
            raise table.error(
                row, f"{a[:64]!r} and {b[:64]!r} are not two people of the tracks. Check the ids."
            )
        if given.setdefault(in_order(a, b), label) != label:
            raise table.error(row, f"{a!r} and {b!r} already have another relation. Keep one.")
        relation = label.partition("_")[0]
        if relation != "family" or families == "all" or label == FAMILIES[families]:
            yield in_order(a, b), RELATIONS.index(relation)


def read_published(folder: Path, families: str = "all") -> Summary:
    """Histograms over all samples, and for distance and speed the mean and spread over pairs."""
    histograms = read_table(
        folder / HISTOGRAMS, texts=["relation", "observable"], numbers=["lo", "hi", "density"]
    )
    means = read_table(folder / MEANS, texts=["category", "observable"], numbers=["dyads", "mean", "sd"])
    for table in (histograms, means):
        for name, values in table.numbers.items():
            table.refuse(values < 0, f"{name} is negative. Correct it.")
    shares = np.array([_histograms(histograms, relation) for relation in RELATIONS])
    # Where no spread is published, all of it is taken to lie between pairs: the cautious guess.
    centre, spread = moments(shares)
    pairs = np.zeros_like(centre)
    for r, relation in enumerate(RELATIONS):
        for n in (DISTANCE, SPEED):
            pairs[r], mean, spread[r, n] = _rows(means, relation, OBSERVABLES[n])[0]
            # Slow pairs give more samples, so the pairs' mean speed is above the histogram's. Distance has no
            # such bias, and its histogram has a sharp edge that must stay in place.
            centre[r, n] = mean if n == SPEED else centre[r, n]
    # The table does not split families, so each kind keeps their ratio of spreads and their bias.
    r = RELATIONS.index("family")
    mean, deviation = moments(shares[r])
    shares[r] = _histograms(histograms, FAMILIES[families])
    centre[r] += moments(shares[r])[0] - mean
    spread[r] *= moments(shares[r])[1] / np.maximum(deviation, 1e-9)
    pairs[r] = np.round(pairs[r] * FAMILY_SHARES[families])
    return Summary(pairs, shares * pairs[..., None], shares * pairs[..., None], centre, spread)


def _histograms(table: Table, relation: str) -> Floats:
    """One relation's histograms, moved to the paper's bins."""
    counts = np.zeros(CENTRES.shape)
    for n, observable in enumerate(OBSERVABLES):
        rows = _rows(table, relation, observable)
        low, high, density = rows[rows[:, 0].argsort()].T
        edges = np.append(LOW[n], CENTRES[n] + WIDTH[n] / 2)
        counts[n] = (
            np.diff(np.interp(edges, [low[0], *high], [0, *(density * (high - low)).cumsum()])) * IS_BIN[n]
        )
        if (high <= low).any() or not np.allclose(low[1:], high[:-1], atol=1e-4) or counts[n].sum() < 0.5:
            raise InputError(
                f"{table.name}: the {observable} of {relation} should be bins that follow one another, "
                "in metres and seconds, with an area near 1."
            )
    return shares_of(counts)


def _rows(table: Table, relation: str, observable: str) -> Floats:
    relations, observables = (np.char.lower(column.values().astype(str)) for column in table.texts.values())
    rows = np.column_stack(list(table.numbers.values()))[
        (relations == relation) & (observables == observable)
    ]
    if not len(rows):
        raise InputError(f"{table.name} has no rows for the {observable} of {relation}. Add them.")
    return rows
