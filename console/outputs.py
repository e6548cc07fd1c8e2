"""What is checked about a command's outputs before its work begins."""

from collections.abc import Iterable
from pathlib import Path

from ..records.errors import InputError
from ..records.files import AnyPath, check_writable


def check_outputs(inputs: Iterable[AnyPath | None], outputs: Iterable[AnyPath | None]) -> None:
    """Refuse an output that cannot be written, or would replace an input or another output."""
    taken = {Path(path).resolve() for path in inputs if path is not None}
    for path in (Path(path) for path in outputs if path not in (None, "-")):
        check_writable(path)
        if path.resolve() in taken and (path.is_file() or not path.exists()):
            raise InputError(
                f"Writing {path} would replace a file that this command uses. Choose another name."
            )
        taken.add(path.resolve())
