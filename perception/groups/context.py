"""A pair's place among the pairs around it, given first odds on them all."""

import numpy as np

from ...records.pose import Indices
from .network import Singles, probability

FEATURES = 7
WEAK = 0.05
"""A less likely link counts for nothing."""
_SMALL_CROWD = 100


def context(ends: Indices, odds: Singles, people: int) -> Singles:
    """For each pair: its own odds, the friends its two have in common, and each one's best link and total."""
    p = probability(odds)
    p *= p > WEAK
    each, common = (_by_matrix if people <= _SMALL_CROWD else _by_lists)(ends, p, people)
    each = each.take(ends, axis=1)
    found = np.empty((FEATURES, len(p)), np.float32)
    np.minimum(each[:, 0], each[:, 1], out=found[:2])
    np.maximum(each[:, 0], each[:, 1], out=found[2:4])
    np.divide(common + p, 0.5 * (found[1] + found[3]) + 0.25, out=found[4])
    found[5] = common
    np.log1p(found[1::2], out=found[1::2])
    np.minimum(np.maximum(odds, -6), 6, out=found[6])
    return found


def _by_matrix(ends: Indices, p: Singles, people: int) -> tuple[Singles, Singles]:
    """Each person's best link and total, and each pair's entry in the square of the matrix of links."""
    cells: Indices = ends[0] * people + ends[1]
    links = np.zeros((people, people), np.float32)
    links.put(cells, p)
    links = links + links.T
    return np.array([np.maximum.reduce(links, initial=0), np.add.reduce(links)]), np.dot(links, links).take(
        cells
    )


def _by_lists(ends: Indices, p: Singles, people: int) -> tuple[Singles, Singles]:
    """The same for a crowd whose matrix would not fit."""
    (strong,) = p.nonzero()
    cells = (ends[:, strong] * people + ends[::-1, strong]).ravel()
    order = cells.argsort()
    cells, link = cells[order], np.tile(p[strong], 2)[order]
    owner, friend = np.divmod(cells, people)
    each = np.zeros((2, people), np.float32)
    np.maximum.at(each[0], owner, link)
    np.add.at(each[1], owner, link)
    # Look each link of a pair's first person up among those of its second.
    count = np.bincount(owner, minlength=people)
    tries = count[ends[0]]
    pair = np.arange(len(p)).repeat(tries)
    first = np.arange(len(pair)) + (count.cumsum()[ends[0]] - tries.cumsum())[pair]
    wanted: Indices = ends[1][pair] * people + friend[first]
    second: Indices = np.searchsorted(cells[:-1], wanted)
    return each, np.bincount(pair, link[first] * link[second] * (cells[second] == wanted), len(p)).astype(
        np.float32
    )
