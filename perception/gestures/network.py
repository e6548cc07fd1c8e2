"""A small network of convolutions over time, and its training, in plain numpy."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from .body import Floats

LAYERS = ((48, 2), (64, 2), (64, 1), (64, 1))
"""Each convolution's width and stride. Each looks at three steps of the one before."""

BATCH, LEARNING_RATE, WEIGHT_DECAY, SMOOTHING, DROPOUT = 64, 4e-3, 0.2, 0.03, 0.15


USUAL = 5.0
"""Standard deviations from the mean past which a feature is clipped, and counts as unfamiliar."""


class Scale(NamedTuple):
    mean: Floats
    gain: Floats

    @classmethod
    def of(cls, features: Floats) -> Self:
        """A feature that never varies, such as a joint that no clip has, is ignored from then on."""
        spread = features.std((0, 1), dtype=float)
        gain = (spread > 1e-5) / (spread + 0.02)
        return cls(features.mean((0, 1), dtype=float).astype(np.float32), gain.astype(np.float32))

    def __call__(self, features: Floats) -> Floats:
        return np.clip((features - self.mean) * self.gain, -USUAL, USUAL)


class Network(NamedTuple):
    weights: list[Floats]
    """A matrix and a bias for each convolution, and for the classes."""

    @classmethod
    def untrained(cls, features: int, classes: int, random: "np.random.Generator") -> Self:
        widths = [features, *(width for width, _ in LAYERS)]
        shapes = [*((3 * given, made) for given, made in pairwise(widths)), (2 * widths[-1], classes)]
        weights: list[Floats] = []
        for given, made in shapes:
            weights += [
                random.standard_normal((given, made), np.float32) / given**0.5,
                np.zeros(made, np.float32),
            ]
        return cls(weights)

    def forward(
        self, x: Floats, kept: Floats | float = 1.0
    ) -> tuple[Floats, Callable[[Floats], list[Floats]]]:
        """The probabilities, and a function from the loss's slope in the scores to that in each weight."""
        trail: list[tuple[Floats, Floats]] = []
        for index, (_, stride) in enumerate(LAYERS):
            threes = _threes(x, stride)
            made = np.maximum(threes @ self.weights[2 * index] + self.weights[2 * index + 1], 0)
            trail.append((threes, made))
            made = made.reshape(len(x), -1, made.shape[1])
            x = made + x if made.shape == x.shape else made
        # The strongest response says what happened, wherever in the window. The mean says for how long.
        peak = x.max(1)
        pooled = np.concatenate([peak, x.mean(1)], 1) * kept
        scores = pooled @ self.weights[-2] + self.weights[-1]
        odds = np.exp(scores - scores.max(1, keepdims=True))

        def backward(slope: Floats) -> list[Floats]:
            slopes: list[Floats] = [pooled.T @ slope, slope.sum(0)]
            by_peak, by_mean = np.split((slope @ self.weights[-2].T * kept)[:, None], 2, 2)
            flow = (x == peak[:, None]) * by_peak + by_mean / x.shape[1]
            for index, (threes, made) in reversed(list(enumerate(trail))):
                live = flow.reshape(made.shape) * (made > 0)
                slopes[:0] = [threes.T @ live, live.sum(0)]
                if index:
                    back = _spread(live @ self.weights[2 * index].T, len(x), LAYERS[index][1])
                    flow = back + flow if back.shape == flow.shape else back
            return slopes

        return odds / odds.sum(1, keepdims=True), backward

    @classmethod
    def taught(
        cls,
        batch: Callable[[], tuple[Floats, Floats]],
        steps: int,
        blanked: Floats,
        random: "np.random.Generator",
    ) -> Self:
        """AdamW on batches of scaled features, each with a 1 for every class that would be a right answer."""
        network = cls.untrained(len(blanked), batch()[1].shape[1], random)
        means, squares = ([np.zeros_like(weight) for weight in network.weights] for _ in range(2))
        for step in range(1, steps + 1):
            x, right = batch()
            # Blanking whole features makes it learn every cue, since a tracker can lose any one of them.
            x *= (random.random((len(x), 1, x.shape[2])) > blanked) / (1 - blanked)
            kept = (random.random((len(x), len(network.weights[-2]))) > DROPOUT) / np.float32(1 - DROPOUT)
            probabilities, backward = network.forward(x, kept)
            wanted = (probabilities + 1e-6) * right
            wanted = (1 - SMOOTHING) * wanted / wanted.sum(1, keepdims=True) + SMOOTHING / right.shape[1]
            rate = LEARNING_RATE * min(10 * step / steps, (1 - step / steps) / 0.9) * (1 - 0.99**step) ** 0.5
            slopes = backward((probabilities - wanted) / len(x))
            for weight, slope, mean, square in zip(network.weights, slopes, means, squares, strict=True):
                mean += 0.1 * (slope - mean)
                square += 0.01 * (slope * slope + 1e-16 - square)
                weight -= rate * (mean / np.sqrt(square) + WEIGHT_DECAY * weight)
                mean += 1e-20  # a dead unit's mean would decay into subnormal numbers, which are slow
        return network


def _threes(x: Floats, stride: int) -> Floats:
    """A row for each output step: the step before, that step and the one after."""
    padded = np.concatenate([np.zeros_like(x[:, :1]), x, np.zeros_like(x[:, :1])], 1)
    shifted = [padded[:, shift : shift + x.shape[1] : stride] for shift in range(3)]
    return np.concatenate(shifted, 2).reshape(-1, 3 * x.shape[2])


def _spread(slopes: Floats, windows: int, stride: int) -> Floats:
    """The transpose of `_threes`."""
    parts = slopes.reshape(windows, -1, 3, slopes.shape[1] // 3)
    steps = parts.shape[1] * stride
    padded = np.zeros((windows, steps + 2, parts.shape[3]), slopes.dtype)
    for shift in range(3):
        padded[:, shift : shift + steps : stride] += parts[:, :, shift]
    return padded[:, 1:-1]
