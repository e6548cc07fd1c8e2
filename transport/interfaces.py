"""This machine's IPv4 interfaces."""

from typing import NamedTuple

LOOPBACK = "127.0.0.1"


class Interface(NamedTuple):
    address: str
    prefix: int
    name: str
    number: int | None
    """It changes when an adapter is plugged in again, even if the address does not."""


def interfaces(chosen: str | None) -> list[Interface]:
    """The chosen address, or else one of each adapter. With no network, agents still meet on loopback."""
    if chosen == LOOPBACK:
        return [Interface(LOOPBACK, 8, "loopback", 0)]
    import ifaddr

    found: list[Interface] = []
    for adapter in ifaddr.get_adapters():
        found += [
            Interface(ip.ip, ip.network_prefix, adapter.nice_name, adapter.index)
            for ip in adapter.ips
            if isinstance(ip.ip, str) and (ip.ip == chosen if chosen else not ip.ip.startswith("127."))
        ][:1]
    return sorted(found) if found or chosen else interfaces(LOOPBACK)
