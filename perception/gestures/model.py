"""The default model: one network for what two people do together, and one for what a person does alone."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ...consensus.opinion import Multinomial
from ...records.errors import InputError
from ...records.files import AnyPath
from ..modelfile import SHIPPED, Arrays, load_model, save_model
from .body import MAIN, Floats
from .features import PAIR_FEATURES, SOLO_FEATURES, pair_features, solo_features
from .network import LAYERS, USUAL, Network, Scale
from .vocabulary import NONE
from .windows import STEPS

VERSION = 1
"""Of the features and the network's shape."""

LEAST_DOUBT = 0.03

UNFAMILIAR = 0.1
"""When this share of a window's features lies outside the training range, the model knows nothing."""


class Expert(NamedTuple):
    classes: Sequence[str]
    """`none` comes first."""
    scale: Scale
    networks: list[Network]


class GestureModel:
    def __init__(self, pair: Expert | None, solo: Expert | None) -> None:
        self.experts = {people: expert for people, expert in ((2, pair), (1, solo)) if expert}
        self.classes = tuple(
            dict.fromkeys([NONE, *(c for each in self.experts.values() for c in each.classes)])
        )

    @classmethod
    def load(cls, path: AnyPath | None = None) -> Self:
        """A model that `ospace train gestures` wrote, or the shipped one."""
        path = path or SHIPPED / "gestures.npz"
        arrays = load_model(path, "gestures")
        if str(arrays.get("method", "default")) != "default":
            raise InputError(f"{path} judges whole clips only. For a stream, train with --method default.")
        try:
            if arrays["version"] != VERSION:
                raise ValueError("another version of ospace wrote it")
            return cls(_expert(arrays, "pair", PAIR_FEATURES), _expert(arrays, "solo", SOLO_FEATURES))
        except (KeyError, ValueError, TypeError) as error:
            raise InputError(f"{path} is not a usable gesture model ({error}). Train it again.") from error

    def save(self, path: AnyPath) -> None:
        arrays: dict[str, object] = {"method": "default", "version": VERSION}
        for people, (classes, scale, networks) in self.experts.items():
            name = "pair" if people == 2 else "solo"
            arrays |= {f"{name}.classes": classes, f"{name}.mean": scale.mean, f"{name}.gain": scale.gain}
            for index, weights in enumerate(zip(*(network.weights for network in networks), strict=True)):
                arrays[f"{name}.{index}"] = np.stack(weights).astype(np.float16)
        save_model(path, "gestures", arrays)

    def judge(self, windows: Floats) -> tuple[Floats, Floats]:
        """For windows of one or of two people: each class's probability, and how familiar each window is."""
        probabilities, familiar = np.zeros((len(windows), len(self.classes))), np.zeros(len(windows))
        probabilities[:, 0] = 1
        people = windows.shape[2]
        usable = np.flatnonzero(np.isfinite(windows[:, 0][:, :, MAIN]).all((1, 2, 3)))
        if people not in self.experts or not len(usable):
            return probabilities, familiar
        classes, scale, networks = self.experts[people]
        features = (pair_features if people == 2 else solo_features)(windows[usable])
        if people == 2:  # either person may come first
            features = np.concatenate([features, np.roll(features, PAIR_FEATURES // 2, 2)])
        scaled = scale(features)
        votes = np.stack([network.forward(scaled)[0] for network in networks]).reshape(
            -1, len(usable), len(classes)
        )
        found = votes.mean(0)
        probabilities[usable[:, None], [self.classes.index(name) for name in classes]] = found
        strange = (np.abs(scaled) >= USUAL).reshape(people, len(usable), -1).mean((0, 2))
        discord = np.abs(votes - found).sum(2).mean(0) / 2  # networks agree on what they were taught
        familiar[usable] = np.maximum(0, 1 - strange / UNFAMILIAR) * (1 - discord)
        return probabilities, familiar


def opinion(probabilities: Floats, support: float) -> Multinomial:
    """Belief in proportion to the probabilities, as far as the evidence goes: `support` is from 0 to 1."""
    beliefs = probabilities / probabilities.sum(dtype=float) * support * (1 - LEAST_DOUBT)
    return Multinomial.of(beliefs.tolist(), [1 / len(beliefs)] * len(beliefs))


def _expert(arrays: Arrays, name: str, features: int) -> Expert | None:
    if f"{name}.classes" not in arrays:
        return None
    keys = ["mean", "gain", *range(2 * len(LAYERS) + 2)]
    mean, gain, *weights = (arrays[f"{name}.{key}"].astype(np.float32) for key in keys)
    classes, scale = arrays[f"{name}.classes"].astype(str).tolist(), Scale(mean, gain)
    networks = [Network(list(member)) for member in zip(*weights, strict=True)]
    tried = np.stack(
        [each.forward(scale(np.zeros((1, STEPS, features), np.float32)))[0] for each in networks]
    )
    if tried.shape[1:] != (1, len(classes)) or classes[0] != NONE or not np.isfinite(tried).all():
        raise ValueError("its weights are damaged")
    return Expert(classes, scale, networks)
