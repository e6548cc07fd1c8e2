"""What a group classifier is, and the choice among ours."""

from typing import Protocol

from ...consensus.pairs import PairOpinions
from ...records.pose import Frame
from .fuzzy import Fuzzy
from .settings import GroupSettings


class Classifier(Protocol):
    def judge(self, frame: Frame) -> PairOpinions:
        """Opinions on the frame's pairs. A pair that is left out is `consensus.pairs.APART`.

        Frames come in time order, at any intervals, after `Motion` has followed them.
        """
        ...


def make_classifier(settings: GroupSettings) -> Classifier:
    return Fuzzy(settings)
