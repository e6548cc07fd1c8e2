"""The paper's evaluation: train on 30% of the pairs, test on the rest, and repeat."""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec import Struct

from ...records.pose import Floats, Indices
from .model import Model
from .observables import RELATIONS
from .summary import Classes, Summary, Walk, shares_of

TRAINING_SHARE = 0.3
REPEATS = 50


class Confusion(Struct, frozen=True):
    """Rows are the true classes and sum to 1. Methods that judge only whole walks have no `by_sample`."""

    by_sample: Floats | None
    by_trajectory: Floats


def balanced_accuracy(confusion: Floats) -> float:
    return float(confusion.diagonal().mean())


def calibration_error(probabilities: Floats, truth: Indices, bins: int = 10) -> float:
    """The mean gap between the likeliest class's probability and how often that class is right."""
    confidence, right = probabilities.max(-1), probabilities.argmax(-1) == truth
    gaps = np.bincount(np.minimum(confidence * bins, bins - 1).astype(np.intp), confidence - right)
    return float(np.abs(gaps).sum() / len(truth))


def replay(
    model: Model, walks: Sequence[Walk], each_step: Callable[[Indices, Floats], None] | None = None
) -> Floats:
    """Every walk's final state. All advance together, and `each_step` sees which did and their states."""
    lengths = np.array([len(walk.samples) for walk in walks])
    order = np.argsort(-lengths, kind="stable")  # so that those still walking are always the first rows
    samples, starts = np.concatenate([walk.samples for walk in walks]), (lengths.cumsum() - lengths)[order]
    states = np.tile(model.start(), (len(walks), 1))
    for step in range(lengths.max()):
        walking = np.count_nonzero(lengths > step)
        model.update(states[:walking], samples[starts[:walking] + step])
        if each_step:
            each_step(order[:walking], states[:walking])
    return states[np.argsort(order)]


def confusion(model: Model, walks: Sequence[Walk], classes: Classes) -> Confusion:
    """Equations 12 and 14. Walks of relations outside `classes` are left out."""
    class_of = {relation: n for n, relations in enumerate(classes) for relation in relations}
    walks = [walk for walk in walks if walk.relation in class_of]
    truth = np.array([class_of[walk.relation] for walk in walks])
    by_sample, by_trajectory = np.zeros((2, len(classes), len(classes)))

    def count(rows: Indices, states: Floats) -> None:
        if (verdicts := model.latest(states)) is not None:
            np.add.at(by_sample, (truth[rows], verdicts.argmax(-1)), 1)

    np.add.at(by_trajectory, (truth, model.weigh(replay(model, walks, count)).argmax(-1)), 1)
    return Confusion(shares_of(by_sample) if by_sample.any() else None, shares_of(by_trajectory))


def cross_validate(
    walks: Sequence[Walk], fit: Callable[[Summary], Model], classes: Classes, repeats: int = REPEATS
) -> Confusion:
    """The mean confusion over random splits, which are the same for every method and never part a walk."""
    relations, counts = (
        np.array([walk.relation for walk in walks]),
        np.array([walk.counts() for walk in walks]),
    )
    rng, scores = np.random.default_rng(0), list[Confusion]()
    for _ in range(repeats):
        training = np.zeros(len(walks), bool)
        for relation in range(len(RELATIONS)):
            rows = np.flatnonzero(relations == relation)
            training[rng.choice(rows, round(TRAINING_SHARE * len(rows)), replace=False)] = True
        model = fit(Summary.of(relations[training], counts[training]))
        scores.append(confusion(model, [walks[row] for row in np.flatnonzero(~training).tolist()], classes))
    by_sample = [score.by_sample for score in scores if score.by_sample is not None]
    by_trajectory = np.mean([score.by_trajectory for score in scores], axis=0)
    return Confusion(np.mean(by_sample, axis=0) if by_sample else None, by_trajectory)
