"""Brings a site's latest notice to its running devices, which pass it on to those that are off now."""

import asyncio
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from random import SystemRandom
from typing import Any

from msgspec import Struct

from ..identity.catchup import CHANNEL, CatchUp
from ..identity.certificate import Role, handle_of
from ..identity.envelope import Dropped, Envelopes
from ..identity.site import Site, change_settings, revoke
from ..records.errors import InputError, OspaceError
from ..records.files import AnyPath
from ..transport.mqtt import Mqtt
from .broker import renew_rules
from .network import broker_address, make_transport, mqtt_of, site_topics
from .settings import Settings

STAY = 3.0
"""How long the courier answers and listens once it can speak, unless it has heard from everyone."""
CONNECT_WITHIN = 6.0
COPIES = 3
_STEP = 0.1


class Delivery(Struct, frozen=True):
    heard: tuple[str, ...]
    """Those who were heard to use the new key."""
    silent: tuple[str, ...]
    """The other people and providers. Observers take the key without a word."""


async def revoke_identity(folder: AnyPath, name: str, **network: Any) -> Delivery:
    """Shut an identity out of the running site. Keywords are settings, such as `interface="127.0.0.1"`."""
    settings = checked_settings(Site.load(folder).settings | network)
    site = revoke(folder, name)
    renew_rules(folder)
    return await deliver_notice(site, settings)


async def set_site(folder: AnyPath, changes: Mapping[str, Any], **network: Any) -> Delivery:
    """Change the settings of every device, from its next start. An empty value goes back to the default."""
    before = Site.load(folder).settings
    if unknown := [name for name, value in changes.items() if value == "" and name not in before]:
        raise InputError(f"The site does not set {unknown[0]!r}, so there is nothing to take back.")
    checked_settings({name: value for name, value in {**before, **changes}.items() if value != ""})
    settings = checked_settings(before | network)  # the devices are still where the old settings put them
    return await deliver_notice(change_settings(folder, changes), settings)


def checked_settings(changes: Mapping[str, Any]) -> Settings:
    settings = Settings().changed(changes)
    if settings.network.broker:
        broker_address(settings.network.broker)
    return settings


async def deliver_notice(site: Site, settings: Settings) -> Delivery:
    identity, members = site.certify("courier", Role.OBSERVER, tls=True), site.members
    expected = {handle_of(c.name, identity.authority): c.name for c in members if c.role is not Role.OBSERVER}
    catch_up, envelopes = (
        CatchUp(identity, SystemRandom(), time.monotonic()),
        Envelopes(site.epoch, site.site_key),
    )
    heard: set[int] = set()

    def hear(datagram: bytes) -> None:
        with suppress(Dropped):
            if datagram.startswith(CHANNEL):
                catch_up.receive(datagram, time.monotonic())
            else:
                heard.add(envelopes.open(datagram).author)

    proclamation = catch_up.proclaim(members)
    transport = make_transport(identity, settings, site_topics(identity, settings))
    transport.listen(None)
    task, mqtt = asyncio.create_task(transport.run(hear)), mqtt_of(transport)
    began, told, until = time.monotonic(), Counter[object](), None
    try:
        while site.signed_notice and (until is None or time.monotonic() < until):
            await asyncio.wait([task], timeout=_STEP)
            if task.done():
                task.result()
            now, broker = time.monotonic(), mqtt and mqtt.address
            if isinstance(transport, Mqtt) and not broker:
                if now > began + CONNECT_WITHIN:
                    raise OspaceError(
                        f"{transport.retry.problem or 'The broker does not answer.'}\n"
                        "The change is recorded, but no device was told. Run the same command again."
                    )
                continue
            if told[broker] < COPIES:
                told[broker] += 1
                for datagram in proclamation:
                    transport.send(datagram, None)
                    await asyncio.sleep(0.002)  # or a large site's grants overflow the receivers' buffers
                until = time.monotonic() + STAY
            for datagram in catch_up.tick(now):
                transport.send(datagram, None)
            if expected and heard >= expected.keys():
                break
    finally:
        task.cancel()
        await asyncio.wait([task])
    return Delivery(
        tuple(sorted(name for handle, name in expected.items() if handle in heard)),
        tuple(sorted(name for handle, name in expected.items() if handle not in heard)),
    )
