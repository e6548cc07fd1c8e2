import asyncio
import socket
import subprocess
from contextlib import AsyncExitStack, asynccontextmanager

import aiomqtt
import pytest
from msgspec.structs import replace
from site_brokers import own_broker  # noqa: F401

from ospace.agent import Agent, Observer, Settings
from ospace.agent.network import make_transport, mqtt_of, site_topics
from ospace.identity.certificate import Role
from ospace.identity.site import Site
from ospace.identity.tls import TlsAuthority
from ospace.testbed.broker import free_port, local_broker
from ospace.transport import mosquitto

SITE = Site.new()
HERE = [(5.0, 5.0)]


async def until(condition, within=20):
    async with asyncio.timeout(within):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


@asynccontextmanager
async def opened(settings, places=HERE, identity=None, ready=True):
    identity = identity or SITE.certify("someone", tls=True)
    chosen = Settings().changed({"interface": "127.0.0.1"} | settings)
    transport = make_transport(identity, chosen, site_topics(identity, chosen))
    transport.got = []
    transport.listen(places)
    task = asyncio.create_task(transport.run(transport.got.append))
    try:
        await asyncio.sleep(0)
        if ready and chosen.network.broker:
            await until(lambda: transport.address)
        yield transport
    finally:
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()


@pytest.fixture
async def site_broker(program, tmp_path):
    program("mosquitto")
    async with local_broker(SITE, tmp_path, port := free_port()):
        yield {"broker": f"mqtts://127.0.0.1:{port}"}


@pytest.fixture(params=["multicast", "automatic", "mqtt"])
def any_transport(request):
    if request.param == "mqtt":
        return request.getfixturevalue("site_broker")
    return {"port": free_port(socket.SOCK_DGRAM), "discover": request.param == "automatic"}


async def test_every_transport_keeps_the_contract(any_transport):
    """Those near hear, as do those who listen everywhere or do not know their place, also after a move."""
    largest = bytes(range(200)) * 7
    async with AsyncExitStack() as stack:
        places = [(14.0, 5.0)], [], None, [(900.0, 900.0)]
        *hearers, walker = [await stack.enter_async_context(opened(any_transport, each)) for each in places]
        async with opened(any_transport) as sender:
            sender.send(largest, HERE)
            sender.send(b"from nowhere", [])
            sender.send(b"to all", None)
            await until(lambda: all({largest, b"from nowhere", b"to all"} <= {*each.got} for each in hearers))
            await until(lambda: {b"from nowhere", b"to all"} <= {*walker.got})
            walker.listen([(-4.0, -4.0)])
            await until(lambda: sender.send(b"moved", HERE) or b"moved" in walker.got)
            sender.send(b"goodbye", HERE)
        await until(lambda: all(b"goodbye" in each.got for each in hearers))


async def test_a_broker_brings_nothing_from_far_cells_other_zones_or_under_another_key(site_broker):
    rekeyed = SITE.rekeyed().certify("later", tls=True)
    async with (
        opened(site_broker | {"zone": "hall"}) as sender,
        opened(site_broker | {"zone": "hall"}, [(26.0, 5.0)]) as far,
        opened(site_broker | {"zone": "garden"}, []) as elsewhere,
        opened(site_broker | {"zone": "garden"}, [(11.0, 5.0)]) as next_door,
        opened(site_broker | {"zone": "hall"}, HERE, rekeyed) as later,
    ):
        sender.send(b"here", HERE)
        sender.send(b"end", None)
        await until(lambda: all(b"end" in each.got for each in (far, elsewhere, next_door, later)))
    assert far.got == elsewhere.got == later.got == [b"end"]
    assert next_door.got == [b"here", b"end"]


@pytest.mark.parametrize("cells", [5, 16])
async def test_an_agent_gets_the_same_traffic_among_a_hundred_as_among_a_thousand(site_broker, cells):
    """At four people to 100 m², the nine cells around an agent hold 36."""
    async with opened(site_broker, [(22.0, 27.0)]) as probe, opened(site_broker, [(-99.0, -99.0)]) as crowd:
        for row in range(2 * cells):
            for column in range(2 * cells):
                crowd.send(b"heartbeat", [(5 * row + 2.5, 5 * column + 2.5)])
            await asyncio.sleep(0.005)
        crowd.send(b"end", None)
        await until(lambda: b"end" in probe.got)
    assert probe.got.count(b"heartbeat") == 36


async def test_the_sites_broker_admits_only_its_own_unrevoked_devices(site_broker, tmp_path):
    device = SITE.certify("ana", serial=7, tls=True)
    for chain in (Site.new().certify("stranger", tls=True).tls_chain, ""):
        async with opened(site_broker, HERE, replace(device, tls_chain=chain), ready=False) as stranger:
            await until(lambda stranger=stranger: stranger.retry.problem or stranger.address)
            assert not stranger.address

    rules = mosquitto.rules(device.site_id, [TlsAuthority(SITE.authority_secret).pseudonym(7)])
    (tmp_path / "acl").write_text(rules)
    async with mosquitto.running(tmp_path, "127.0.0.1", port := free_port()):
        stricter = {"broker": f"mqtts://127.0.0.1:{port}"}
        async with opened(stricter, HERE, device) as revoked, opened(stricter) as member:
            revoked.send(b"from the revoked", None)
            for count in (1, 2, 3):
                member.send(b"from a member", None)
                await until(lambda count=count: len(member.got) >= count)
    assert (revoked.got, member.got) == ([], [b"from a member"] * 3)


async def test_a_device_cannot_pose_as_the_broker(site_broker, tmp_path):
    (tmp_path / "broker.pem").write_text(SITE.certify("thief", tls=True).tls_chain)
    async with (
        mosquitto.running(tmp_path, "127.0.0.1", port := free_port()),
        opened({"broker": f"mqtts://127.0.0.1:{port}"}, ready=False) as device,
    ):
        await until(lambda: device.retry.problem)
        assert "neither this site's" in device.retry.problem


async def test_a_users_broker_with_a_password_and_a_public_certificate_works(
    own_broker,  # noqa: F811
    program,
    tmp_path,
    monkeypatch,
    caplog,
):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    command = [program("openssl"), *request.split(), "-keyout", key, "-out", certificate]
    await asyncio.to_thread(subprocess.run, command, check=True, capture_output=True)
    own_broker.start(
        f"keyfile {key}\ncertfile {certificate}\n{own_broker.password_settings('me', 'p@ss/w#rd')}"
    )

    async def problem(url):
        async with opened({"broker": url.replace("PORT", str(own_broker.port))}, ready=False) as device:
            await until(lambda: device.retry.problem or device.address)
            return device.retry.problem

    assert "SSL_CERT_FILE" in await problem("mqtts://me:p@ss/w#rd@localhost:PORT")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert await problem("mqtts://me:p@ss/w#rd@localhost:PORT") is None
    assert "Check the name" in await problem("mqtts://me:p@ss/w#rd@127.0.0.1:PORT")
    assert "OSPACE_BROKER_PASSWORD" in await problem("mqtts://me:wrong-p@ss@localhost:PORT")
    monkeypatch.setenv("OSPACE_BROKER_PASSWORD", "p@ss/w#rd")
    assert await problem("mqtts://me@localhost:PORT") is None
    assert "p@ss" not in caplog.text


async def test_all_kinds_of_device_meet_through_a_broker_that_learns_nothing(own_broker):  # noqa: F811
    """One with a pose, one who claims a camera's track, one without an agent, and a late observer."""
    settings = Settings().changed({"broker": own_broker.start(), "zone": "ballroom"})
    everyone = ("anastasia", "bonifacio", "track-three")
    poses = [(99.4, 50.0, 0.0), (100.3, 50.5, -2.1), (100.3, 49.5, 2.1)]  # across the corner of four cells
    ana, camera = (
        Agent(SITE.certify("anastasia"), settings),
        Agent(SITE.certify("camera", Role.PROVIDER), settings),
    )
    bo = Agent(SITE.certify("bonifacio"), settings, tag="track-two")
    desk = Observer(SITE.certify("desk", Role.OBSERVER), settings)

    def fed(condition):
        ana.observe(x=99.4, y=50.0, heading=0.0)
        for track, (x, y, heading) in zip(("track-one", "track-two", "track-three"), poses, strict=True):
            camera.observe(id=track, x=x, y=y, heading=heading)
        return condition

    async with aiomqtt.Client("127.0.0.1", own_broker.port) as tap, ana, bo, camera:
        await tap.subscribe("#")
        await until(lambda: fed(ana.situation.members == bo.situation.members == everyone))
        async with desk:
            await until(lambda: fed([each.members for each in desk.picture().situations] == [everyone]))
        seen = [await anext(tap.messages) for _ in range(len(tap.messages))]
    captured = b"".join(each.topic.value.encode() + each.payload for each in seen)
    assert len(seen) > 10 and not any(each.retain for each in seen)
    assert not [word for word in (*everyone, "camera", "ballroom", "cell") if word.encode() in captured]


async def test_a_connection_comes_back_after_its_broker_and_says_so_once(own_broker, caplog):  # noqa: F811
    caplog.set_level("INFO")
    async with opened({"broker": own_broker.start()}) as device:
        own_broker.stop()
        await until(lambda: "refused" in (device.retry.problem or ""))
        device.send(b"late", None)
        own_broker.start()
        await until(lambda: mqtt_of(device).address)
        device.send(b"fresh", None)
        await until(lambda: device.got)
    assert device.got == [b"fresh"]
    assert [record.levelname for record in caplog.records] == ["WARNING", "INFO"]
