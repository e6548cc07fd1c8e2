"""Every user of a machine can read a command line, so a password in a URL is taken off it."""

import json
import os
import sys

from ..transport.address import without_password

_VARIABLE = "OSPACE_ARGUMENTS"


def private_arguments() -> list[str]:
    """The command's arguments. If one holds a password, the process first starts afresh to hide it."""
    if hidden := os.environ.pop(_VARIABLE, None):
        return json.loads(hidden)
    shown = list(map(without_password, sys.orig_argv))
    if shown != sys.orig_argv and os.name == "posix":
        os.execve(
            sys.executable, [sys.executable, *shown[1:]], os.environ | {_VARIABLE: json.dumps(sys.argv[1:])}
        )
    return sys.argv[1:]
