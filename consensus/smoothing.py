"""Smoothing happens once, at the sender, and follows the evidence."""

from math import exp

from .opinion import Opinion
from .rules import Rules

INDEPENDENT_AFTER = 0.5
"""Readings closer in time than this share their errors, so each counts for only a part of one."""


def smoothed(held: Opinion, elapsed: float, reading: Opinion, rules: Rules) -> Opinion:
    """One step of a two-state Bayes filter: certain evidence acts at once, and doubtful evidence adds up."""
    prior = 0.5 + (held.expectation - 0.5) * exp(-2 * rules.switch_rate * elapsed)
    weight = max(1e-3, min(1.0, elapsed / INDEPENDENT_AFTER))
    together = prior * max(0.0, reading.expectation) ** weight
    apart = (1 - prior) * max(0.0, 1 - reading.expectation) ** weight
    if together + apart == 0:  # two certainties at one instant: the later one stands
        return reading
    return Opinion.expecting(together / (together + apart), reading.uncertainty)
