"""Fits a gesture model to labelled clips, and scores it on clips that it has not seen."""

import logging
from collections.abc import Callable, Sequence
from itertools import compress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...records.errors import InputError
from ...records.files import AnyPath
from .datasets import Clip, folds, load_clips
from .lessons import stage
from .model import GestureModel
from .recordings import AnyModel, judge
from .vocabulary import METHODS

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

LESSONS, STEPS = 24_000, 2_000
"""For each kind of network, from FULL_SET clips up. Fewer clips take less."""
FULL_SET = 200

Fit = Callable[[NDArray[np.bool]], AnyModel]
"""Trains on the clips that are marked, and on no others."""


class Trained(NamedTuple):
    model: AnyModel
    held_out: list[tuple[str, int, str, str]]
    """Each clip's set, fold and label, and what a model that was trained without that fold called it."""

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.held_out, columns=["set", "fold", "label", "gesture"])

    def scores(self) -> list[tuple[str, int, float, float]]:
        """For each set: its clips, accuracy and balanced accuracy."""
        rows: list[tuple[str, int, float, float]] = []
        for source in dict.fromkeys(row[0] for row in self.held_out):
            labels, answers = zip(*(row[2:] for row in self.held_out if row[0] == source), strict=True)
            rows.append((source, len(labels), *accuracies(labels, answers)))
        return rows


def train_gestures(
    *data: AnyPath,
    method: str = "default",
    format: str | None = None,
    fps: float | None = None,
    effort: float = 1.0,
) -> Trained:
    """A model of all the clips, with its cross-validation. `effort` scales the time that is spent."""
    if method not in METHODS:
        raise InputError(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
    if not 0 < effort <= 100:
        raise InputError(f"The effort must be above 0 and at most 100, not {effort}.")
    clips = load_clips(data, format, fps)
    fold_of = np.array(folds(clips))
    if len({clip.gesture for clip in clips}) < 2 or len(set(fold_of.tolist())) < 2:
        raise InputError(
            "Training needs two labels and two performers or more. Lay clips out as GESTURE/PERSON/FILE."
        )
    log.info("Preparing %d clips.", len(clips))
    fit = fitter(clips, method, effort)
    held_out: list[tuple[str, int, str, str]] = []
    for fold in np.unique(fold_of).tolist():
        log.info("Training without fold %d.", fold + 1)
        model = fit(fold_of != fold)
        tested = (clip for clip, its in zip(clips, fold_of, strict=True) if its == fold)
        held_out += [(clip.source, fold + 1, clip.gesture, answer(model, clip)) for clip in tested]
    log.info("Training on every clip.")
    return Trained(fit(fold_of >= 0), held_out)


def fitter(clips: Sequence[Clip], method: str = "default", effort: float = 1.0) -> Fit:
    if method != "default":
        from .deep import EPOCHS, DeepModel

        epochs = max(1, round(EPOCHS * effort))
        return lambda allowed: DeepModel.fit(method, list(compress(clips, allowed)), epochs)
    share = effort * max(0.25, min(1, len(clips) / FULL_SET))
    count, steps = 64 + int(LESSONS * min(share, 4)), max(1, int(STEPS * share))
    staged = [stage(clips, count, paired=paired) for paired in (True, False)]
    if not any(staged):
        raise InputError("No clip shows enough of a body to learn from. Shoulders or hips must be in view.")
    return lambda allowed: GestureModel(*(lessons and lessons.teach(allowed, steps) for lessons in staged))


def answer(model: AnyModel, clip: Clip) -> str:
    return model.classes[int(judge(model, clip.times, clip.joints).probabilities.argmax())]


def accuracies(labels: Sequence[str], answers: Sequence[str]) -> tuple[float, float]:
    """The share of right answers, and its mean over the classes."""
    truth = np.array(labels)
    right = truth == np.array(answers)
    return float(right.mean()), float(np.mean([right[truth == label].mean() for label in set(labels)]))
