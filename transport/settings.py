"""Where an agent's datagrams go."""

from ipaddress import IPv4Address
from typing import Annotated

from msgspec import Meta, Struct


class NetworkSettings(Struct, frozen=True, kw_only=True):
    interface: str | None = None
    """The IPv4 address of the one interface to use. Without it, all that are up."""
    broker: str | None = None
    """An MQTT broker's URL. With it, neither multicast nor discovery is used."""
    discover: bool = True
    """Look for a broker that the site announces. Turn this off to stay on multicast."""
    zone: Annotated[str, Meta(max_length=64)] = "site"
    """Through a broker, a device that does not know its place hears its whole zone. Smaller saves traffic."""
    group: str = "239.255.79.83"
    """The multicast group."""
    port: Annotated[int, Meta(ge=1, le=65_535)] = 47_983
    drain_gap: Annotated[float, Meta(ge=0, le=1)] = 0.1
    """On a busy network the socket is read this often. Higher saves wake-ups, and hears later."""
    loss: Annotated[float, Meta(ge=0, lt=1)] = 0.0
    """For experiments: the share of each sender's packets to drop on arrival."""
    burst: Annotated[float, Meta(ge=0, le=3_600)] = 0.0
    """For experiments: drop them in outages of this mean length, in seconds."""

    def __post_init__(self) -> None:
        try:
            IPv4Address(self.interface or 0)
        except ValueError:
            raise ValueError("give the interface's IPv4 address, such as 127.0.0.1") from None
        if not IPv4Address(self.group).is_multicast:
            raise ValueError("give a multicast group, such as 239.255.79.83")
