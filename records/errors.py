"""The failures that ospace explains to its user."""


class OspaceError(Exception):
    """Something failed, and the message says what to do about it. Commands exit with 1."""


class InputError(OspaceError, ValueError):
    """Bad input. The message names the file, the line, the cause and the way out. Commands exit with 2."""
