"""Fit a relation model, and score its method as the paper does."""

from collections.abc import Iterator, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct

from ...records.errors import InputError
from ...records.files import AnyPath
from ...records.layout import Layout
from .datasets import FAMILIES, HISTOGRAMS, LABELS, MEANS, TRACKS, read_published, read_walks
from .evaluation import REPEATS, TRAINING_SHARE, Confusion, balanced_accuracy, cross_validate
from .model import METHODS, TWO_STAGES, Model
from .observables import DISTANCE, RELATIONS
from .summary import FOUR_RELATIONS, WITHIN_LEISURE, WORK_OR_LEISURE, Classes, Summary, Walk
from .synthetic import generate

if TYPE_CHECKING:
    from pandas import DataFrame

MIN_PAIRS = 5
"""Of each relation, so that 30% of them have a spread."""
TASKS = {
    "four relations": FOUR_RELATIONS,
    "work or leisure": WORK_OR_LEISURE,
    "within leisure": WITHIN_LEISURE,
}


class Training(Struct, frozen=True):
    """A model fitted to all the data, and how its method scored on pairs that it was not fitted to."""

    model: Model
    scores: dict[str, Confusion]
    pairs: int
    repeats: int
    synthetic: bool

    def to_frame(self) -> "DataFrame":
        """Balanced accuracies, a row for each task."""
        from pandas import DataFrame

        return DataFrame(list(self._accuracies()), columns=["task", "by_sample", "by_trajectory"])

    def __str__(self) -> str:
        source = (
            "synthetic pairs, generated from the published statistics" if self.synthetic else "labelled pairs"
        )
        lines = [
            f"Method {self.model.method}, on {self.pairs} {source}.",
            f"Means of {self.repeats} splits, each training on {TRAINING_SHARE:.0%} of the pairs.\n",
            _line("balanced accuracy", ["by sample", "by trajectory"]),
            *(_line(task, scores) for task, *scores in self._accuracies()),
            "\n" + _line("truth \\ verdict", RELATIONS),
            *map(_line, RELATIONS, self.scores["four relations"].by_trajectory.tolist()),
        ]
        return "\n".join(lines)

    def _accuracies(self) -> Iterator[tuple[str, float | None, float]]:
        for task, score in self.scores.items():
            by_sample = None if score.by_sample is None else balanced_accuracy(score.by_sample)
            yield task, by_sample, balanced_accuracy(score.by_trajectory)


def train(
    *data: AnyPath | Sequence[Walk],
    method: str = "habits",
    alpha: float = 1.0,
    two_stage: bool = False,
    families: str = "all",
    repeats: int = REPEATS,
    layout: Layout | None = None,
) -> Training:
    """`data` is labelled folders or results of `read_walks`, or else one folder of published statistics."""
    if method not in METHODS or families not in FAMILIES or not 0 <= alpha <= 1 or repeats < 1:
        raise InputError(
            f"The method is one of {', '.join(METHODS)}, families one of {', '.join(FAMILIES)}, "
            "alpha from 0 to 1, and repeats at least 1."
        )
    walks = [walk for each in data if not isinstance(each, str | PathLike) for walk in each]
    folders = list(
        dict.fromkeys(found for each in data if isinstance(each, str | PathLike) for found in _folders(each))
    )
    published = [folder for folder in folders if not (folder / LABELS).exists()]
    if published and (walks or len(folders) > 1):
        raise InputError(
            f"{published[0]} holds published statistics, which mix with no other data. Give it alone."
        )
    summary = read_published(published[0], families) if published else None
    if summary is None:
        walks += [
            w for folder in folders for w in read_walks(folder / TRACKS, folder / LABELS, layout, families)
        ]
        _need_enough(
            np.bincount(np.array([w.relation for w in walks], int), minlength=len(RELATIONS)).tolist()
        )
        summary = Summary.of(np.array([w.relation for w in walks]), np.array([w.counts() for w in walks]))
    else:
        _need_enough(summary.pairs[:, DISTANCE].astype(int).tolist())
        walks = generate(summary, seed=0)
    fit = partial(Model.fit, method=method, alpha=alpha)
    stages: dict[str, tuple[Classes, ...]] = {task: (classes,) for task, classes in TASKS.items()}
    if two_stage:
        stages["four relations"] = TWO_STAGES
    scores = {
        task: cross_validate(walks, partial(fit, stages=stages[task]), TASKS[task], repeats) for task in TASKS
    }
    return Training(
        fit(summary, stages=stages["four relations"]), scores, len(walks), repeats, bool(published)
    )


def data_files(*data: AnyPath) -> list[Path]:
    """The files that `train` may read."""
    folders = (folder for each in data for folder in _folders(each))
    return [folder / name for folder in folders for name in (TRACKS, LABELS, HISTOGRAMS, MEANS)]


def _folders(path: AnyPath) -> list[Path]:
    """The folder itself if it holds data, or else those in it that do."""
    for pattern in ("", "*/"):
        if found := {
            file.parent.resolve() for name in (LABELS, MEANS) for file in Path(path).glob(pattern + name)
        }:
            return sorted(found)
    raise InputError(
        f"{path} is not a folder with {TRACKS} and {LABELS}, nor with {HISTOGRAMS} and {MEANS}. Give one."
    )


def _need_enough(counts: list[int]) -> None:
    if min(counts) < MIN_PAIRS:
        found = ", ".join(f"{count} {relation}" for count, relation in zip(counts, RELATIONS, strict=True))
        raise InputError(
            f"Training needs {MIN_PAIRS} walking pairs of each relation, and found {found}. Label more."
        )


def _line(title: str, cells: Sequence[str | float | None]) -> str:
    texts = (f"{cell:.3f}" if isinstance(cell, float) else cell or "-" for cell in cells)
    return f"{title:18}" + "".join(f"{text:>15}" for text in texts)
