"""A small neural network that gives log-odds, and its fitting by Adam. Samples are columns."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ...records.pose import Floats

Singles = NDArray[np.float32]
Network = list[Singles]
"""A matrix for each layer, whose last column is the bias."""

BATCH = 512


def log_odds(network: Network, x: Singles) -> Singles:
    return _activations(network, x)[-1][0]


def probability(odds: Singles) -> Singles:
    return 0.5 + 0.5 * np.tanh(0.5 * odds)


def _activations(network: Network, x: Singles) -> list[Singles]:
    layers = [x]
    for matrix in network:
        x = matrix[:, :-1] @ x
        x += matrix[:, -1:]
        layers.append(x if matrix is network[-1] else np.maximum(x, 0, out=x))
    return layers


def gradients(network: Network, x: Singles, y: Singles) -> Network:
    """Of the mean cross-entropy."""
    *inputs, odds = _activations(network, x)
    error = (probability(odds) - y) / len(y)
    found: Network = []
    for matrix, given in zip(network[::-1], inputs[::-1], strict=True):
        found.insert(0, np.concatenate([error @ given.T, error.sum(axis=1, keepdims=True)], axis=1))
        if given is not x:
            error = np.dot(matrix[:, :-1].T, error) * (given > 0)
    return found


def fit(
    samples: Singles,
    labels: Singles,
    weights: Floats,
    start: Network | tuple[int, ...],
    steps: int,
    rng: np.random.Generator,
    rate=0.01,
    decay=0.5,
) -> Network:
    """Fit to `samples`, one in each row, from a trained network or from the sizes of new hidden layers."""
    drawn = np.cumsum(weights / weights.sum()).searchsorted(np.sort(rng.random(steps * BATCH)) * (1 - 1e-9))
    batches = rng.permutation(drawn).reshape(steps, BATCH)
    some = samples[batches[:40].ravel()]
    mean, spread = some.mean(axis=0), some.std(axis=0) + np.float32(0.05)
    if isinstance(start, tuple):
        sizes = pairwise([samples.shape[1], *start, 1])
        network = [rng.normal(0, n**-0.5, (m, n + 1)).astype(np.float32) for n, m in sizes]
        anchor = [np.zeros_like(matrix) for matrix in network]
    else:
        anchor = _rescaled(start, -mean / spread, 1 / spread)
        network = [matrix.copy() for matrix in anchor]
    moments = [(np.zeros_like(matrix), np.zeros_like(matrix)) for matrix in network]
    for step, batch in enumerate(batches):
        pace = rate * min((step + 1) / 100, 1 - step / steps)
        x = ((samples[batch] - mean) / spread).T
        found = gradients(network, x, labels[batch])
        for matrix, home, gradient, (first, second) in zip(network, anchor, found, moments, strict=True):
            first += 0.1 * (gradient - first)
            second += max(0.01, 1 / (step + 1)) * (gradient**2 - second)
            matrix -= pace * (first / (np.sqrt(second) + 1e-6) + decay * (matrix - home))
    return _rescaled(network, mean, spread)


def _rescaled(network: Network, mean: Singles, spread: Singles) -> Network:
    """The network that gives for `x` what this one gives for `(x - mean) / spread`."""
    weights = network[0][:, :-1] / spread
    return [np.column_stack([weights, network[0][:, -1] - weights @ mean]), *network[1:]]
