"""The feed: JSON lines that tell an agent what its device senses."""

from msgspec import Struct


class Observation(Struct, frozen=True, kw_only=True):
    """One line of the feed, in SI units. Without an `id` it is about the agent's own person."""

    t: float | None = None
    id: str | None = None
    x: float | None = None
    y: float | None = None
    heading: float | None = None
    head_heading: float | None = None
    height: float | None = None
    distance: float | None = None
    belief: float | None = None
    disbelief: float | None = None
    joints: list[list[float | None] | None] | None = None
    """A skeleton in metres: `[x, y, z]` or `[x, y, z, confidence]` for each joint, null where it is hidden."""
    withdrawn: bool = False
    """The line said `"x": null`: this person's pose is no longer known."""
