"""A group model's file: the arrays of one method, checked against the features that they will be given."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from ...records.errors import InputError
from ...records.files import AnyPath
from ..modelfile import SHIPPED, load_model, save_model
from . import context
from .features import PairFeatures, RangeFeatures
from .network import Singles

FEATURES_VERSION = 1
"""Rises whenever a feature changes its meaning, because older models would then be silently wrong."""
FILES = {"learned": SHIPPED / "groups.npz", "gmm": SHIPPED / "groups_gmm.npz"}
PARTS = {"learned": ("first", "second", "ranges"), "gmm": ("together", "apart")}
_INPUTS = {
    "first": PairFeatures.COUNT,
    "second": PairFeatures.COUNT + context.FEATURES,
    "ranges": RangeFeatures.COUNT,
}

Model = Mapping[str, list[Singles]]
"""The matrices of each part."""


def save(path: AnyPath, method: str, model: Model) -> None:
    arrays = {f"{part}_{index}": matrix for part in PARTS[method] for index, matrix in enumerate(model[part])}
    save_model(path, "groups", {"method": method, "features_version": FEATURES_VERSION, **arrays})


def load(path: AnyPath | None, method: str) -> Model:
    """The shipped model if there is no path."""
    return _shipped(method) if path is None else _read(Path(path), method)


@lru_cache
def _shipped(method: str) -> Model:
    return _read(FILES[method], method)


def _read(path: Path, method: str) -> Model:
    arrays = load_model(path, "groups")
    found = str(arrays.get("method"))
    if found != method and found in PARTS:
        raise InputError(f"{path} is a model for the {found} method, not for {method}. Use --method {found}.")
    if str(arrays.get("features_version")) != str(FEATURES_VERSION):
        raise InputError(
            f"{path} is from another version of ospace. Make it again with `ospace train groups`."
        )
    model = {
        part: [arrays[name] for name in sorted(arrays) if name.startswith(part)] for part in PARTS[method]
    }
    if not all(_sound(part, matrices) for part, matrices in model.items()):
        raise InputError(f"{path} is damaged. Make it again with `ospace train groups`.")
    return model


def _sound(part: str, matrices: Sequence[Singles]) -> bool:
    if not all(m.dtype == np.float32 and m.ndim == 2 and np.isfinite(m).all() for m in matrices):
        return False
    if part in _INPUTS:
        given = [_INPUTS[part], *(len(matrix) for matrix in matrices)]
        return given == [*(matrix.shape[1] - 1 for matrix in matrices), 1]
    components = matrices[0].shape[1] if matrices else 0
    return [m.shape for m in matrices] == [(1, components), (components, 3), (components, 3)]
