# pyright: reportUnknownMemberType=false
"""Trains and runs the gesture paper's networks. They judge whole two-person clips, and need PyTorch."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from ...records.errors import InputError
from ...records.files import AnyPath
from ..modelfile import Arrays, save_model
from .body import Floats
from .datasets import Clip
from .paper import descriptor_image, feature_array, graph_nodes

try:
    import torch

    from .architectures import build
except ModuleNotFoundError as error:
    raise InputError("The paper's networks need PyTorch. Run: pip install 'ospace[deep]'") from error

EPOCHS, BATCH, LEARNING_RATE = 40, 16, 2e-3


class DeepModel:
    def __init__(self, method: str, classes: Sequence[str], mean: Floats, spread: Floats) -> None:
        self.method, self.classes, self.mean, self.spread = method, tuple(classes), mean, spread
        self.network = build(method, len(classes)).eval()

    @classmethod
    def fit(cls, method: str, clips: Sequence[Clip], epochs: int = EPOCHS, seed: int = 0) -> Self:
        if any(clip.joints.shape[1] != 2 for clip in clips):
            raise InputError(f"{method} learns from two-person clips only. Leave out the one-person clips.")
        torch.manual_seed(seed)
        random = np.random.default_rng(seed)
        classes = sorted({clip.gesture for clip in clips})
        sample = np.concatenate(
            [_varied(clips[int(index)], random) for index in random.permutation(len(clips))[:500]]
        )
        model = cls(method, classes, sample.mean(0), sample.std(0) + 0.02)
        labels = torch.tensor([classes.index(clip.gesture) for clip in clips])
        batches = -(-len(clips) // BATCH)
        optimiser = torch.optim.AdamW(model.network.train().parameters(), weight_decay=0.05)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, epochs * batches + 1)
        for _ in range(epochs):
            for batch in np.array_split(random.permutation(len(clips)), batches):
                scores = model._scores(np.stack([_varied(clips[int(index)], random) for index in batch]))
                optimiser.zero_grad()
                torch.nn.functional.cross_entropy(scores, labels[batch], label_smoothing=0.05).backward()
                optimiser.step()
                schedule.step()
        model.network.eval()
        return model

    @classmethod
    def of(cls, arrays: Arrays) -> Self:
        model = cls(str(arrays["method"]), arrays["classes"].tolist(), arrays["mean"], arrays["spread"])
        weights = {name: torch.tensor(arrays[f"weight.{name}"]) for name in model.network.state_dict()}
        model.network.load_state_dict(weights)
        return model

    def save(self, path: AnyPath) -> None:
        weights = {f"weight.{name}": value.numpy() for name, value in self.network.state_dict().items()}
        about = {"method": self.method, "classes": self.classes, "mean": self.mean, "spread": self.spread}
        save_model(path, "gestures", about | weights)

    def judge(self, times: Floats, pair: Floats) -> tuple[Floats, float]:
        """Each class's probability, and the share of frames that were occluded."""
        array = feature_array(times, pair)
        with torch.inference_mode():
            return self._scores(array[None]).softmax(1)[0].numpy(), float(1 - array.any(1).mean())

    def _scores(self, arrays: Floats) -> torch.Tensor:
        scaled = (
            (arrays - self.mean) / self.spread * arrays.any(-1, keepdims=True)
        )  # occluded frames stay zero
        form = {"cnn": descriptor_image, "stgcn": graph_nodes}.get(self.method)
        return self.network(torch.from_numpy(form(scaled) if form else scaled))


def _varied(clip: Clip, random: np.random.Generator) -> Floats:
    """The clip with either person first, a little trimmed, turned and resized."""
    first, last = random.integers(0, len(clip.times) // 8 + 1, 2)
    kept = slice(first, len(clip.times) - last)
    angle = random.normal(0, 0.15)
    turn = np.array([[np.cos(angle), 0, np.sin(angle)], [0, 1, 0], [-np.sin(angle), 0, np.cos(angle)]])
    joints = clip.joints[kept, random.permutation(2)] @ (turn * random.uniform(0.9, 1.1))
    return feature_array(clip.times[kept], joints)
