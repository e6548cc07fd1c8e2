"""The protocol paper's classifier: Gaussian mixtures over distance and shoulder angles, frame by frame."""

import numpy as np

from ...consensus.pairs import PairOpinions
from ...records.pose import Floats, Frame
from .features import REACH
from .model import Model
from .neighbours import Neighbours, neighbours, points
from .network import Singles
from .opinions import pair_opinions


def geometry(frame: Frame, near: Neighbours) -> Floats:
    """For each pair: its distance, and how far each would turn to face the other, the smaller first."""
    z, (a, b) = points(frame.xy), near.ends
    heading = np.where(np.isnan(frame.heading), frame.head_heading, frame.heading)
    turns = np.abs(np.angle(np.array([z[b] - z[a], z[a] - z[b]]) * np.exp(-1j * heading[near.ends])))
    return np.column_stack([near.distance, turns.min(axis=0), turns.max(axis=0)])


def log_density(mixture: list[Singles], x: Floats) -> Floats:
    """`mixture` is its components' weights, means and variances. What is NaN in `x` is integrated out."""
    weights, means, variances = mixture
    terms = (x[:, None] - means) ** 2 / variances + np.log(2 * np.pi * variances)
    return np.logaddexp.reduce(np.log(weights) - np.nansum(terms, axis=2) / 2, axis=1)


class Gmm:
    def __init__(self, model: Model) -> None:
        self._model = model

    def judge(self, frame: Frame) -> PairOpinions:
        near = neighbours(points(frame.xy), REACH)
        x = geometry(frame, near)
        odds = log_density(self._model["together"], x) - log_density(self._model["apart"], x)
        return pair_opinions(frame, near.ends, 0.5 + 0.5 * np.tanh(odds / 2), np.isnan(frame.heading))
