"""Your own classifier: python classifier.py tracks.csv groups.csv

`Agent.from_file(path, classifier=Close())` runs the same object live.
"""

import sys

import numpy as np

from ospace.consensus.pairs import PairOpinions
from ospace.perception.groups.detect import detect
from ospace.records.score import evaluate


class Close:
    """People within 1.2 m of each other are together. A pair that is left out counts as apart."""

    def judge(self, frame):
        a, b = np.triu_indices(len(frame.ids), 1)
        near = np.linalg.norm(frame.xy[a] - frame.xy[b], axis=1) < 1.2
        return PairOpinions(frame.ids, a[near], b[near], np.full(near.sum(), 0.7), np.zeros(near.sum()))


tracks, labels = sys.argv[1:]
print(evaluate(labels, detect(tracks, classifier=Close()))["pair_f1"])
