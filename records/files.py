"""Files are written whole or not at all."""

import os
import sys
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from .errors import InputError

AnyPath = str | os.PathLike[str]


@contextmanager
def whole(path: AnyPath, *, private: bool = False, overwrite: bool = True) -> Generator[Path]:
    """Give a draft to write to, which becomes `path` once it is complete and on the disk."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if target.exists() and not target.is_file():
        yield target  # a pipe or a device, such as /dev/null, must not be replaced
        return
    target = target.resolve()
    draft = target.with_name(f".{os.urandom(6).hex()}.draft{target.suffix}")
    try:
        draft.touch(0o600 if private else 0o666, exist_ok=False)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
    try:
        yield draft
        _flush(draft, os.O_RDWR)
        if overwrite:
            draft.replace(target)
        else:
            try:
                target.hardlink_to(draft)
            except FileExistsError:
                raise InputError(f"{path} already exists, and was left as it is.") from None
        if os.name == "posix":
            _flush(target.parent, os.O_RDONLY)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def text_output(path: AnyPath | None) -> Generator[TextIO]:
    """A whole UTF-8 file, or standard output when there is no path."""
    if path is None or path == "-":
        yield sys.stdout
        return
    with whole(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        yield file


def _flush(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
