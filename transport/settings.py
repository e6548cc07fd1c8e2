"""Where an agent's datagrams go."""

from typing import Annotated

from msgspec import Meta, Struct


class NetworkSettings(Struct, frozen=True, kw_only=True):
    interface: str | None = None
    """The IPv4 address of the one interface to use. Without it, all that are up."""
    group: str = "239.255.79.83"
    """The multicast group."""
    port: Annotated[int, Meta(ge=1, le=65_535)] = 47_983
    drain_gap: Annotated[float, Meta(ge=0, le=1)] = 0.1
    """On a busy network the socket is read this often. Higher saves wake-ups, and hears later."""
    loss: Annotated[float, Meta(ge=0, lt=1)] = 0.0
    """For experiments: the share of each sender's packets to drop on arrival."""
    burst: Annotated[float, Meta(ge=0, le=3_600)] = 0.0
    """For experiments: drop them in outages of this mean length, in seconds."""
