"""How groups are perceived."""

from typing import Literal, get_args

from msgspec import Struct

from ...records.errors import InputError

Method = Literal["learned", "fuzzy", "gmm"]
METHODS: tuple[Method, ...] = get_args(Method)


class GroupSettings(Struct, frozen=True, kw_only=True):
    method: Method = "learned"
    model: str | None = None
    """A file from `ospace train groups`, in place of the shipped model."""
    alpha: float = 0.55
    """The fuzzy method's cut. Higher asks people to face each other more squarely, and splits more groups."""
    window: float = 8.0
    """Seconds for which the fuzzy method holds a link. Higher bridges more glances, and lets go later."""

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"There is no method {self.method!r}. Choose one of {', '.join(METHODS)}.")
        if self.method == "fuzzy" and self.model is not None:
            raise InputError("The fuzzy method takes no model. Leave it out, or choose learned or gmm.")
        if not (0 < self.alpha <= 1 and self.window >= 0):
            raise InputError("alpha must be above 0 and at most 1, and window at least 0 seconds.")
