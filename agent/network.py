"""The transport that an identity and its settings ask for."""

from ..identity.credentials import Identity
from ..records.errors import InputError
from ..transport.address import Address
from ..transport.automatic import Automatic
from ..transport.discovery import Finder
from ..transport.mqtt import Mqtt
from ..transport.multicast import Multicast
from ..transport.topics import Topics
from .settings import Settings


def site_topics(identity: Identity, settings: Settings) -> Topics:
    return Topics(identity.site_id, identity.site_key, settings.network.zone, settings.node.range)


def broker_address(url: str) -> Address:
    address = Address.parse(url)
    if address.topic:
        raise InputError(f"A site chooses its own topics. Give the broker as {address}, with no path.")
    return address


def make_transport(identity: Identity, settings: Settings, topics: Topics) -> Multicast | Mqtt | Automatic:
    network = settings.network

    def mqtt(broker: Address | Finder) -> Mqtt:
        authority, chain = identity.tls_authority, identity.tls_chain
        return Mqtt(broker, topics, interface=network.interface, tls_authority=authority, tls_chain=chain)

    if network.broker:
        return mqtt(broker_address(network.broker))
    multicast = Multicast(network, settings.node.speed)
    if not (network.discover and identity.tls_authority):
        return multicast
    finder = Finder(identity.site_id, network.interface)
    return Automatic(multicast, mqtt(finder), finder)


def mqtt_of(transport: object) -> Mqtt | None:
    return (
        transport.mqtt
        if isinstance(transport, Automatic)
        else transport
        if isinstance(transport, Mqtt)
        else None
    )
