"""A small neural network that gives log-odds, and its fitting by Adam."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ...records.pose import Floats

Singles = NDArray[np.float32]
Network = list[Singles]
"""A matrix for each layer, whose last column is the bias."""

BATCH = 512
RATE = 0.01
DECAY, ADAPTING_DECAY = 0.25, 0.1
"""How hard weights are pulled to zero, or to the model that is being adapted. Higher fits less closely."""


def log_odds(network: Network, *rows: Singles) -> Singles:
    """The input is the blocks of `rows`, one under the other. Each column is a sample."""
    return np.dot(network[-1][0], _layers(network, rows)[-1])


def probability(odds: Singles) -> Singles:
    return np.add(0.5, 0.5 * np.tanh(0.5 * odds), dtype=np.float32)


def _layers(network: Network, rows: tuple[Singles, ...]) -> list[Singles]:
    """What each matrix multiplies, with a last row of ones for the bias."""
    samples = rows[0].shape[1]
    layers = [np.concatenate([*rows, np.ones((1, samples), np.float32)])]
    for matrix in network[:-1]:
        layer = np.empty((len(matrix) + 1, samples), np.float32)
        np.matmul(matrix, layers[-1], out=layer[:-1])
        layer[-1] = 1
        # Against a plain 0, numpy's maximum is several times slower.
        layers.append(np.maximum(layer, np.zeros(layer.shape, np.float32), out=layer))
    return layers


def gradients(network: Network, x: Singles, y: Singles) -> Network:
    """Of the mean cross-entropy."""
    layers = _layers(network, (x,))
    error: Singles = (probability(np.dot(network[-1], layers[-1])) - y) / np.float32(len(y))
    found: Network = [np.dot(error, layers[-1].T)]
    for index in range(len(network) - 1, 0, -1):
        error = np.dot(network[index][:, :-1].T, error) * (layers[index][:-1] > 0)
        found.insert(0, np.dot(error, layers[index - 1].T))
    return found


def fit(
    samples: Singles,
    labels: Singles,
    weights: Floats,
    start: Network | tuple[int, ...],
    steps: int,
    rng: "np.random.Generator",  # quoted, or every agent would load numpy.random
) -> Network:
    """Fit to `samples`, one in each row, from a trained network or from the sizes of new hidden layers."""
    drawn = np.arange(len(weights)).repeat(rng.multinomial(steps * BATCH, weights / weights.sum()))
    batches = rng.permutation(drawn).reshape(steps, BATCH)
    some = samples[batches[:40].ravel()]
    mean, spread = some.mean(axis=0), some.std(axis=0) + np.float32(0.05)
    if isinstance(start, tuple):
        sizes = pairwise([samples.shape[1], *start, 1])
        network = [rng.normal(0, n**-0.5, (m, n + 1)).astype(np.float32) for n, m in sizes]
        anchor, decay = [np.zeros_like(matrix) for matrix in network], DECAY
    else:
        anchor, decay = _rescaled(start, -mean / spread, 1 / spread), ADAPTING_DECAY
        network = [matrix.copy() for matrix in anchor]
    moments = [(np.zeros_like(matrix), np.zeros_like(matrix)) for matrix in network]
    for step, batch in enumerate(batches):
        pace = RATE * min((step + 1) / 100, 1 - step / steps)
        x = (samples.take(batch, axis=0) - mean) / spread
        found = gradients(network, x.T, labels[batch])
        for matrix, home, gradient, (first, second) in zip(network, anchor, found, moments, strict=True):
            first += 0.1 * (gradient - first)
            second += max(0.01, 1 / (step + 1)) * (gradient**2 - second)
            matrix -= pace * (first / (np.sqrt(second) + 1e-6) + decay * (matrix - home))
    return _rescaled(network, mean, spread)


def _rescaled(network: Network, mean: Singles, spread: Singles) -> Network:
    """The network that gives for `x` what this one gives for `(x - mean) / spread`."""
    weights = network[0][:, :-1] / spread
    return [np.column_stack([weights, network[0][:, -1] - weights @ mean]), *network[1:]]
