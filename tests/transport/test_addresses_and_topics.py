from math import cos, sin

import pytest
from aiomqtt import Topic
from hypothesis import given
from hypothesis import strategies as st

from ospace.agent.positioning import source_address
from ospace.records.errors import InputError
from ospace.transport.address import Address, without_password
from ospace.transport.topics import Topics


@pytest.mark.parametrize(
    ("url", "parts"),
    [
        ("mqtt://pi.local", ("pi.local", 1883, False, None, None, "")),
        ("MQTTS://me:a%20b@10.0.0.1:9/", ("10.0.0.1", 9, True, "me", "a b", "")),
        ("mqtts://me@lab.org:p#/w@[::1]/a/+/#", ("::1", 8883, True, "me@lab.org", "p#/w", "a/+/#")),
        ("mqtt://host:1884/room@2", ("host", 1884, False, None, None, "room@2")),
    ],
)
def test_a_url_is_read_as_people_write_it(url, parts):
    assert tuple(Address.parse(url)) == parts


@pytest.mark.parametrize(
    "url", ["host:1883", "http://me:hunter2@host", "mqtt://me:hunter2@", "mqtt://host:70000", "mqtt://a..b"]
)
def test_a_bad_url_is_refused_without_its_password(url):
    with pytest.raises(InputError, match="mqtt://host") as refusal:
        Address.parse(url)
    assert "hunter2" not in str(refusal.value)


def test_a_password_is_not_shown():
    assert without_password("--set=broker=mqtt://me:p@ss/1@host/t") == "--set=broker=mqtt://me:***@host/t"
    assert f"{Address.parse('mqtt://me:hunter2@host')}" == "mqtt://host:1883"


@pytest.mark.parametrize("topic", ["", "/a/#/b", "/a+", "/tags#"])
def test_a_source_needs_a_valid_topic(topic):
    with pytest.raises(InputError, match="valid topic"):
        source_address(f"mqtt://host{topic}")


@given(
    *[st.floats(-1e4, 1e4)] * 2, st.floats(0, 7), st.floats(0, 0.999), st.sampled_from([3.0, 10.0, 25.0, 1e6])
)
def test_whatever_is_sent_within_reach_matches_exactly_one_subscription(x, y, angle, share, reach):
    hearer, sender = (Topics("site", bytes(32), zone, reach) for zone in ("hall", "garden"))
    (topic,) = sender.to_send([(x + share * reach * cos(angle), y + share * reach * sin(angle))])
    assert sum(Topic(topic).matches(each) for each in hearer.to_hear([(x, y)])) == 1
