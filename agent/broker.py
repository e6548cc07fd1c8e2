"""A site's own broker: the folder that its host needs, and serving from it. The folder holds no site key."""

import asyncio
import logging
import signal
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from ..identity.site import Site, locked
from ..records.errors import InputError, OspaceError
from ..records.files import AnyPath, whole
from ..transport import mosquitto
from ..transport.address import PORTS, Address
from ..transport.discovery import announce, look_up
from ..transport.settings import NetworkSettings

log = logging.getLogger(__name__)

BROKER_FOLDER = "broker"


def make_broker(folder: AnyPath, port: int = PORTS["mqtts"]) -> Path:
    """Write the broker's certificate, settings and access rules into the site's folder."""
    home = Path(folder, BROKER_FOLDER)
    with locked(folder) as site:
        if (home / mosquitto.SETTINGS_FILE).exists():
            raise InputError(f"{home} already exists, and was left as it is. Remove it to start again.")
        write_broker(site, home, port)
    return home


def write_broker(site: Site, home: Path, port: int) -> None:
    from ..identity.tls import TlsAuthority

    authority = TlsAuthority(site.authority_secret)
    home.mkdir(mode=0o700, exist_ok=True)
    _write(home / mosquitto.AUTHORITY_FILE, authority.certificate)
    _write(home / mosquitto.CHAIN_FILE, authority.for_broker())
    _write_rules(site, home)
    _write(home / mosquitto.SETTINGS_FILE, mosquitto.settings(port))


def renew_rules(folder: AnyPath) -> None:
    if (home := Path(folder, BROKER_FOLDER)).is_dir():
        with locked(folder) as site:
            _write_rules(site, home)


def _write_rules(site: Site, home: Path) -> None:
    from ..identity.tls import TlsAuthority

    revoked = map(TlsAuthority(site.authority_secret).pseudonym, site.revoked)
    _write(home / mosquitto.RULES_FILE, mosquitto.rules(site.certify("broker").site_id, revoked))


def _write(path: Path, text: str) -> None:
    with whole(path, private=True) as draft:
        draft.write_text(text)


async def serve_broker(folder: AnyPath, interface: str | None = None, *, announce_only: bool = False) -> None:
    """Run Mosquitto from a broker's folder and announce it, until cancelled. Changed rules apply at once."""
    home = Path(folder)
    try:
        NetworkSettings(interface=interface)
    except ValueError as error:
        raise InputError(f"--interface cannot be {interface!r}: {error}.") from None
    rules = mosquitto.read(home / mosquitto.RULES_FILE)
    listener = mosquitto.LISTENER.search(mosquitto.read(home / mosquitto.SETTINGS_FILE))
    if not (listener and (site := mosquitto.SITE_RULE.search(rules))):
        raise InputError(f"{home} is damaged. Remove it, and write it again with `ospace site broker DIR`.")
    port = int(listener[1])
    async with AsyncExitStack() as stack:
        child = None
        if not announce_only:
            await _refuse_a_second(home, site[1], interface)
            child = await stack.enter_async_context(mosquitto.running(home, interface, port))
        herald = asyncio.create_task(
            announce(site[1], port, interface, lambda: log.info("Announcing the broker on port %d.", port))
        )
        try:
            while not (await asyncio.wait([herald], timeout=0.5))[0]:
                if child and child.poll() is not None:
                    raise OspaceError(f"Mosquitto stopped with status {child.returncode}.")
                with suppress(InputError):
                    if child and rules != (rules := mosquitto.read(home / mosquitto.RULES_FILE)):
                        child.send_signal(signal.SIGHUP)
                        log.info("The access rules changed, and were loaded again.")
            herald.result()
        finally:
            herald.cancel()
            await asyncio.wait([herald])


async def _refuse_a_second(home: Path, site_id: str, interface: str | None) -> None:
    """Agents on two brokers would not hear each other."""
    from ..transport.connection import site_context

    context = site_context(mosquitto.read(home / mosquitto.AUTHORITY_FILE), "")

    async def check(hint: Address) -> Address | None:
        with suppress(OSError):
            async with asyncio.timeout(2):
                _, writer = await asyncio.open_connection(hint.host, hint.port, ssl=context)
            writer.transport.abort()
            return hint
        return None

    for hint in filter(None, await asyncio.gather(*map(check, await look_up(site_id, interface)))):
        raise OspaceError(f"This site's broker already runs at {hint}. Stop that one first.")
