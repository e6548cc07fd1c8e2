# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false, reportUnknownArgumentType=false
"""Fits a group model to labelled recordings, and scores it on stretches that it was not fitted to."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...records.errors import InputError
from ...records.files import AnyPath
from ...records.groups import Groups
from ...records.layout import Layout
from ...records.pose import Floats
from ...records.score import SLACK_S, evaluate
from .classifier import CLASSIFIERS
from .context import context
from .detect import detect
from .examples import VARIATIONS, Examples, Recording, examples
from .learned import pair_odds
from .model import Model, load, save
from .network import Singles, fit, log_odds, probability

if TYPE_CHECKING:
    from pandas import DataFrame

HIDDEN = {"first": (32, 16), "second": (32, 16), "ranges": (16,)}
STEPS, ADAPTING_STEPS = 8000, 2000
PARTED = 3.5
"""How much a pair counts just after it has parted. Higher lets go sooner, and splits more groups."""
AS_IT_IS = 3
"""How many variations a recording counts for as it is, since that is what the user's own sensor gives."""
SHARES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
"""How far a model may go from its start towards the adapted one. Few labels are soon learned by heart."""
COMPONENTS = 8
MIN_PAIRS = 40
FOLDS = 5
MARGIN_S = 15.0
"""Labels this close to a held-out block are left out too, because neighbouring frames are near copies."""
WARM_UP_S = 30.0

Weighted = Sequence[tuple[Examples, Floats]]
"""Examples, and how much each pair counts. One that counts for nothing is held out."""


class Trained(NamedTuple):
    method: str
    model: Model
    scores: dict[str, dict[str, float]]
    """For each recording, `evaluate`'s figures for its held-out blocks."""

    def save(self, path: AnyPath) -> None:
        save(path, self.method, self.model)

    def to_frame(self) -> "DataFrame":
        from pandas import DataFrame

        return DataFrame([{"recording": name, **scores} for name, scores in self.scores.items()])


def train(
    data: Sequence[AnyPath | Recording],
    method: str = "learned",
    adapt: bool | Model = True,
    layout: Layout | None = None,
    seed: int = 0,
    progress: Callable[[range], Iterable[int]] = iter,
) -> Trained:
    """Fit to folders of `tracks.csv` and `groups.csv`, each of which counts alike.

    `learned` starts from the shipped model, from the model `adapt`, or from nothing if that is False.
    """
    if method not in CLASSIFIERS or not data:
        raise InputError(f"Training needs a recording, and one of the methods {', '.join(CLASSIFIERS)}.")
    recordings = [each if isinstance(each, Recording) else Recording.read(each, layout) for each in data]
    start = None if method == "gmm" else load(None, method) if adapt is True else adapt or None
    rng = np.random.default_rng(seed)
    variations = VARIATIONS if method == "learned" else VARIATIONS[:1]
    cases = [(recording, variation) for recording in recordings for variation in variations]
    sets = [examples(*cases[index], rng) for index in progress(range(len(cases)))]

    def fitted(held_out: int | None) -> Model:
        weighted: list[tuple[Examples, Floats]] = []
        for each, (recording, variation) in zip(sets, cases, strict=True):
            weight = (AS_IT_IS if variation is variations[0] else 1) / max(len(each.t), 1)
            left_out = _within(each.t, recording, held_out, MARGIN_S)
            weighted.append((each, np.where(left_out, 0, weight)))
        return fit_gmm(weighted, rng) if method == "gmm" else fit_learned(weighted, rng, start)

    model = fitted(None)
    folds = [fitted(fold) for fold in progress(range(FOLDS))]
    if start:
        plain = list(zip(sets[:: len(variations)], recordings, strict=True))
        losses = np.array(
            [
                [_loss(_blend(start, each, share), plain, fold) for share in SHARES]
                for fold, each in enumerate(folds)
            ]
        )
        total = losses.sum(axis=0)
        model = _blend(start, model, SHARES[total.argmin()])
        # A block has no say in the share that it is scored with.
        folds = [
            _blend(start, each, SHARES[(total - own).argmin()])
            for each, own in zip(folds, losses, strict=True)
        ]
    return Trained(method, model, {each.name: _held_out_scores(each, method, folds) for each in recordings})


def _blend(start: Model, adapted: Model, share: float) -> Model:
    pairs = {part: zip(start[part], adapted[part], strict=True) for part in start}
    return {
        part: [(old + share * (new - old)).astype(np.float32) for old, new in pairs[part]] for part in start
    }


def _loss(model: Model, plain: Sequence[tuple[Examples, Recording]], fold: int) -> float:
    """The squared error of the probabilities in this block of each recording."""
    loss = 0.0
    for each, recording in plain:
        p = probability(pair_odds(model, each.features.T, each.ends.T, each.people))
        loss += np.sum((p - each.together) ** 2 * _within(each.t, recording, fold)) / max(len(p), 1)
    return float(loss)


def _within(t: Floats, recording: Recording, fold: int | None, margin: float = 0.0) -> NDArray[np.bool_]:
    if fold is None:
        return np.zeros(len(t), bool)
    first, last = _block(recording, fold)[[0, -1]]
    margin = min(margin, (last - first) / 4) + SLACK_S
    return (t > first - margin) & (t < last + margin)


def _block(recording: Recording, fold: int) -> Floats:
    if len(recording.labels) < FOLDS:
        raise InputError(f"{recording.name} has fewer than {FOLDS} labelled frames. Label more.")
    return np.array_split(recording.labels.times, FOLDS)[fold]


def _held_out_scores(recording: Recording, method: str, folds: Sequence[Model]) -> dict[str, float]:
    frames: list[tuple[float, dict[str, str]]] = []
    tracks, before = recording.tracks, -np.inf
    for fold, model in enumerate(folds):
        first, last = _block(recording, fold)[[0, -1]] + SLACK_S
        stretch = tracks.take((tracks.t > first - WARM_UP_S) & (tracks.t <= last))
        found = detect(stretch, classifier=CLASSIFIERS[method](model))
        frames += [frame for frame in found.frames() if frame[0] > before]
        before = last
    return evaluate(recording.labels, Groups.from_frames(frames))


def fit_learned(weighted: Weighted, rng: np.random.Generator, start: Model | None = None) -> Model:
    sets = [each for each, _ in weighted]
    together, weights = _labels(weighted)
    weights = weights * np.where(np.concatenate([each.parted for each in sets]), PARTED, 1)

    def fitted(part: str, samples: Singles, copies: int = 1) -> list[Singles]:
        origin, steps = (start[part], ADAPTING_STEPS) if start else (HIDDEN[part], STEPS)
        return fit(samples, together.repeat(copies), weights.repeat(copies), origin, steps, rng)

    features = np.concatenate([each.features for each in sets])
    first = fitted("first", features)
    around = [context(e.ends.T, log_odds(first, e.features.T), e.people).T for e in sets]
    second = fitted("second", np.hstack([features, np.concatenate(around)]))
    ranges = np.concatenate([each.ranges for each in sets])
    return {
        "first": first,
        "second": second,
        "ranges": fitted("ranges", ranges.reshape(2 * len(ranges), -1), 2),
    }


def fit_gmm(weighted: Weighted, rng: np.random.Generator) -> Model:
    from sklearn.mixture import GaussianMixture

    together, weights = _labels(weighted)
    x = np.concatenate([each.geometry for each, _ in weighted])
    weights = weights * ~np.isnan(x[:, 1])
    model: dict[str, list[Singles]] = {}
    for part, rows in ("together", together == 1), ("apart", together == 0):
        if np.count_nonzero(weights[rows]) < MIN_PAIRS:
            raise InputError(
                "The gmm method needs headings, and too few labelled pairs have them. Use learned."
            )
        samples = rng.choice(x[rows], 10_000, p=weights[rows] / weights[rows].sum())
        mixture = GaussianMixture(COMPONENTS, covariance_type="diag", reg_covar=0.01, random_state=0).fit(
            samples
        )
        prior = weights[rows].sum() / weights.sum()
        arrays = (
            prior * np.array([mixture.weights_]),
            np.array(mixture.means_),
            np.array(mixture.covariances_),
        )
        model[part] = [np.asarray(array, np.float32) for array in arrays]
    return model


def _labels(weighted: Weighted) -> tuple[Singles, Floats]:
    together = np.concatenate([each.together for each, _ in weighted])
    weights = np.concatenate([weight for _, weight in weighted])
    if min(np.count_nonzero(weights[together == kind]) for kind in (0, 1)) < MIN_PAIRS:
        raise InputError(
            "The labels show too few nearby pairs who are together, or too few who are apart. "
            "Label more, throughout the recording, with the ids and times of the tracks."
        )
    return together, weights
