"""Models are saved as plain arrays with a kind and a format version, and never as pickles."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..records.errors import InputError
from ..records.files import AnyPath, whole

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "models"

Arrays = dict[str, NDArray[Any]]


def save_model(path: AnyPath, kind: str, arrays: Mapping[str, Any]) -> None:
    """`kind` is what the model judges: groups, relations or gestures."""
    with whole(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, kind=kind, format_version=FORMAT_VERSION, **arrays)


def load_model(path: AnyPath, kind: str) -> Arrays:
    remedy = f"Make one with `ospace train {kind}`."
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays: Arrays = dict(file)
        found, version = str(arrays.pop("kind")), int(arrays.pop("format_version"))
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}. {remedy}") from error
    except Exception as error:  # numpy, zipfile and zlib each have their own ways to refuse a file
        raise InputError(f"{path} is not an ospace model, or is damaged. {remedy}") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has model format {version}, from a newer ospace. Upgrade ospace.")
    if found != kind:
        raise InputError(f"{path} is a model of {found}, not of {kind}. {remedy}")
    return arrays
