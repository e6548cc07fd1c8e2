"""What a group classifier is, and the choice among ours."""

from collections.abc import Callable
from typing import Protocol

from ...consensus.pairs import PairOpinions
from ...records.pose import Frame
from .fuzzy import Fuzzy
from .gmm import Gmm
from .learned import Learned
from .model import Model, load
from .settings import GroupSettings


class Classifier(Protocol):
    def judge(self, frame: Frame) -> PairOpinions:
        """Opinions on the frame's pairs. A pair that is left out is `consensus.pairs.APART`.

        Frames come in time order, at any intervals, after `Motion` has followed them.
        """
        ...


CLASSIFIERS: dict[str, Callable[[Model], Classifier]] = {"learned": Learned, "gmm": Gmm}
"""The methods that have a model."""


def make_classifier(settings: GroupSettings) -> Classifier:
    if settings.method == "fuzzy":
        return Fuzzy(settings)
    return CLASSIFIERS[settings.method](load(settings.model, settings.method))
