"""Files are written whole or not at all, and one that cannot be read or written is explained."""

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
    if not (draft := _draft(path, private)):
        yield Path(path)
        return
    target = Path(path).resolve()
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


def check_writable(path: AnyPath) -> None:
    """Refuse before the work what `whole` would refuse after it."""
    if draft := _draft(path, private=True):
        draft.unlink()


def make_folder(path: AnyPath) -> Path:
    """A folder that exists and can be written to."""
    folder = Path(path)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {path}: {error.strerror}. Choose another --out.") from error
    check_writable(folder / "a file")
    return folder


@contextmanager
def reading(path: AnyPath) -> Generator[None]:
    """Explain a file that cannot be opened, or is not UTF-8."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeError:
        raise InputError(
            f"{path} is not UTF-8 text. Save it as UTF-8 (from a spreadsheet, CSV UTF-8), or check --format."
        ) from None


def _draft(path: AnyPath, private: bool) -> Path | None:
    """An empty file beside `path`. A pipe or a device, such as /dev/null, has none: it is never replaced."""
    target = Path(path)
    try:
        if target.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file to write.")
        if target.exists() and not target.is_file():
            return None
        draft = target.resolve().with_name(f".{os.urandom(6).hex()}.draft{target.suffix}")
        # What replaces a file is open to nobody who could not read that one.
        mode = 0o600 if private else (target.stat().st_mode | 0o600) & 0o666 if target.exists() else 0o666
        draft.touch(mode, exist_ok=False)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
    return draft


def _flush(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
