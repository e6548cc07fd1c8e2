"""Joins perception, consensus and identity into a node, and runs it under asyncio.

`Agent` runs a person's agent or a provider, and `Observer` watches a whole site. The nodes behind them
(`person`, `provider`, `observer`) have no I/O, so the simulator drives the very same objects.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .agent import Agent, Observer
    from .settings import Settings

__all__ = ["Agent", "Observer", "Settings"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module(".settings" if name == "Settings" else ".agent", __name__), name)
