"""Generated pairs, for when there are only published statistics to score against.

Neither route draws from the default model's likelihood. Both share its premise, that a pair keeps a habit
and wobbles about it, and the constants below are assumptions, since nothing is published on them.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from ...records.pose import Floats, Indices
from .observables import CENTRES, DISTANCE, HEIGHT, HIGH, LOW, SPEED, STEP, VELOCITY_DIFFERENCE, WIDTH
from .summary import Summary, Walk, moments, shares_of

UNPUBLISHED_LASTING = {VELOCITY_DIFFERENCE: 0.2, HEIGHT: 0.85}
"""The share of the variance that lies between pairs, where no spread is published."""
SPELL_SECONDS = (1.0, 6.0)
"""The range, over pairs, of the mean time for which a value lasts."""
MEDIAN_METRES = 20.0
"""How far a pair is followed."""
WOBBLE_IN_MEAN = 0.28
"""The share of the wobble's variance left in the mean of such a walk, and so in a published spread."""
LONGEST = 200
"""Samples in the longest walk."""

Route = Callable[[Summary, int, int, Generator], Floats]
"""Gives `LONGEST` independent values of one observable, for one new pair of one relation."""


def from_histograms(summary: Summary, relation: int, observable: int, rng: Generator) -> Floats:
    """Values follow the histogram bin for bin. The habit is a quantile, blurred by a beta-binomial draw."""
    shares = shares_of(summary.by_sample[relation])
    tie = min(np.sqrt(_lasting(summary, relation, observable)), 0.999)
    trials = int(2 * tie / (1 - tie) + rng.random())  # which makes two values correlate by tie squared
    hits = rng.binomial(trials, rng.random(), LONGEST)
    quantiles = rng.beta(hits + 1, trials - hits + 1)
    edges = [LOW[observable], *(CENTRES[observable] + WIDTH[observable] / 2)]
    values = np.interp(quantiles, [0, *shares[observable].cumsum()], edges)
    return values + summary.centre[relation, observable] - moments(shares)[0][observable]


def from_table(summary: Summary, relation: int, observable: int, rng: Generator) -> Floats:
    """Distance and speed are normal, with the published means and spreads, whatever the histograms' shape."""
    if observable in UNPUBLISHED_LASTING:
        return from_histograms(summary, relation, observable, rng)
    deviation = moments(shares_of(summary.by_sample[relation]))[1][observable]
    lasting = _lasting(summary, relation, observable)
    habit = summary.centre[relation, observable] + deviation * lasting**0.5 * rng.standard_normal()
    return rng.normal(habit, deviation * np.sqrt(1 - lasting), LONGEST)


def generate(
    summary: Summary, seed: int, each: int | None = None, route: Route = from_histograms
) -> list[Walk]:
    """`each` pairs of each relation, or as many as were observed."""
    rng, walks = np.random.default_rng(seed), list[Walk]()
    for relation, observed in enumerate(summary.pairs):
        for _ in range(each or int(observed[DISTANCE])):
            columns = [route(summary, relation, n, rng)[_spells(rng)] for n in range(len(observed))]
            samples = np.where(observed > 0, np.clip(np.column_stack(columns), LOW, HIGH), np.nan)
            # A slow pair stays in view for longer.
            in_view = (samples[:, SPEED] * STEP).cumsum() < MEDIAN_METRES * rng.lognormal(0, 0.5)
            walks.append(Walk(relation, samples[: 1 + in_view.sum()].copy()))
    return walks


def _lasting(summary: Summary, relation: int, observable: int) -> float:
    deviation = max(moments(shares_of(summary.by_sample[relation]))[1][observable], WIDTH[observable])
    between = min(float(summary.spread[relation, observable] / deviation), 1.0) ** 2
    return UNPUBLISHED_LASTING.get(observable, max(between - WOBBLE_IN_MEAN, 0) / (1 - WOBBLE_IN_MEAN))


def _spells(rng: Generator) -> Indices:
    """For each sample, which of the independent values it takes."""
    return np.minimum((rng.random(LONGEST) < STEP / rng.uniform(*SPELL_SECONDS)).cumsum(), LONGEST - 1)
