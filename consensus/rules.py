"""The numbers that agreement runs on. Each says what raising it costs."""

from msgspec import Struct


class Rules(Struct, frozen=True, kw_only=True):
    max_margin: float = 0.2
    """How much one pair can count for or against a group. Higher lets a single pair decide."""
    hysteresis: float = 0.08
    """The head start of things as they are. Higher is steadier, and slower to follow a change."""
