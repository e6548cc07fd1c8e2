import contextlib
import io
import json
import math
import subprocess
import sys

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ospace.records.errors import InputError
from ospace.records.feed import Feed, Observation, checked, lines
from ospace.records.layout import Layout
from ospace.records.stream import feed_frames
from ospace.records.views import Gesture, Relation, View, read_views, view_line, views_frame

QORVO = Layout(columns={"id": "topic.2", "x": "position.x", "y": "position.y"})
POZYX = Layout(columns={"id": "tagId", "x": "data.coordinates.x", "y": "data.coordinates.y"}, unit="mm")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (b'{"x": 1.0, "y": 2.5, "heading": 0.3, "battery": 80}', Observation(x=1, y=2.5, heading=0.3)),
        (b'{"x": null}', Observation(withdrawn=True)),
        (b'\xef\xbb\xbf{"id": 7, "x": 0, "y": "2.5"}\r\n', Observation(id="7", x=0, y=2.5)),
        (b'{"id": "007", "distance": "0.9"}', Observation(id="007", distance=0.9)),
        (b'{"id": "bo", "belief": 0.7, "disbelief": 0.3}', Observation(id="bo", belief=0.7, disbelief=0.3)),
        (b'{"t": "2001-09-09T03:46:40+02:00", "x": 0, "y": 0}', Observation(t=1e9, x=0, y=0)),
        (b'{"t": "2001-09-09 01:46:40.5", "x": 0, "y": 0}', Observation(t=1e9 + 0.5, x=0, y=0)),
        (b'{"joints": [[1, 2, 3, 0.5], null]}', Observation(joints=[[1, 2, 3, 0.5], None])),
    ],
)
def test_a_line_says_what_it_says(line, expected):
    assert Feed().parse(line) == [expected]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b'{"x": 1', "Not JSON"),
        (b'{"x": NaN, "y": 0}', "NaN"),
        (b'{"id": "\xff", "x": 0, "y": 0}', "Not JSON"),
        (b"[" * 60_000, "Not JSON"),
        (b"7", "JSON object"),
        (b'{"x": "nan", "y": 0}', "x cannot be nan"),
        (b'{"x": 1e999, "y": 0}', "wrong type or size"),
        (b'{"x": 1e30, "y": 0}', "x cannot be"),
        (b'{"x": true, "y": 0}', r"\$.x"),
        (b'{"x": 1, "y": 0, "id": ["a"]}', r"\$.id"),
        (b'{"x": 1}', "both x and y"),
        (b'{"y": 1}', "both x and y"),
        (b'{"id": "bo", "belief": 0.7, "disbelief": 0.4}', "at most 1"),
        (b'{"id": "bo", "distance": -1}', "distance cannot be"),
        (b'{"distance": 1}', "needs the id"),
        (b'{"id": "%s", "distance": 1}' % (b"a" * 65), "1 to 64"),
        (b'{"id": "a\\u001b[2J", "distance": 1}', "control character"),
        (b'{"pos_x": 1, "pos_y": 2}', "--columns"),
        (b'{"x": 1, "y": 2, "heading": 90}', "--angles"),
        (b'{"x": 1200, "y": 2500}', "--unit"),
        (b'{"x": 1, "y": 2, "height": 175}', "--unit"),
        (b'{"x": 1, "y": 2, "t": 1700000000000}', "--fps 1000"),
        (b'{"x": 1, "y": 2, "t": "noon"}', "t is 'noon'"),
        (b'{"joints": [[1, 2]]}', "A joint is"),
        (b" " * 70_000, "64 KiB"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_bad_line_is_refused_with_its_cause(line, message):
    with pytest.raises(InputError, match=message):
        Feed().parse(line)


def test_declared_units_become_si():
    feed = Feed(Layout(unit="cm", angles="compass", fps=1000, columns={"x": "at.0", "y": "at.1"}))
    (seen,) = feed.parse(b'{"t": 1500, "at": [120, -50], "heading": 180, "joints": [[10, 20, 30, 2]]}')
    assert seen == Observation(t=1.5, x=1.2, y=-0.5, heading=-math.pi / 2, joints=[[0.1, 0.2, 0.3, 2]])


def test_a_source_in_metres_may_go_far():
    walked_off = Feed().parse(b'[{"x": 1, "y": 2}, {"x": 900, "y": 2}]')[1]
    assert [walked_off] == Feed(Layout(unit="m")).parse(b'{"x": 900, "y": 2}') == [Observation(x=900, y=2)]


def test_a_qorvo_gateway_names_the_tag_in_the_topic():
    def parse(x, y):
        payload = {"position": {"x": x, "y": y, "z": 0.4, "quality": 60}, "superFrameNumber": 9}
        return Feed(QORVO).parse(json.dumps(payload, indent=1).encode(), "dwm/node/0e10/uplink/location")

    assert parse(3.25, -0.5) == parse("3.25", "-0.5") == [Observation(id="0e10", x=3.25, y=-0.5)]
    assert parse("NaN", "NaN") == []
    with pytest.raises(InputError, match=r"no 'position\.x'"):
        Feed(QORVO).parse(b'{"present": true}', "dwm/node/0e10/uplink/status")


def test_a_pozyx_batch_keeps_the_tags_with_a_fix():
    batch = [
        {"tagId": "24576", "success": False, "data": {"metrics": {}}},
        {"tagId": "24577", "success": True, "data": {"coordinates": {"x": 1200, "y": -50, "z": 1000}}},
    ]
    assert Feed(POZYX).parse(json.dumps(batch).encode(), "tags") == [Observation(id="24577", x=1.2, y=-0.05)]


@pytest.mark.parametrize(
    "fields", [{"x": math.nan, "y": 0}, {"x": "1", "y": 0}, {"id": 7, "distance": 1}, {}]
)
def test_an_observation_made_in_python_is_checked_too(fields):
    with pytest.raises(InputError):
        checked(Observation(**fields))


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.floats()
    | st.floats(0, 1)
    | st.integers()
    | st.sampled_from(["nan", "inf"])
    | st.text(max_size=5),
    lambda values: st.lists(values, max_size=4),
    max_leaves=6,
)


@settings(max_examples=200)
@given(
    st.dictionaries(st.sampled_from(Observation.__struct_fields__), VALUES, max_size=2), st.binary(max_size=9)
)
def test_any_line_gives_finite_observations_or_an_input_error(fields, noise):
    line = json.dumps({"id": "a", "x": 1, "y": 2} | fields).encode()
    for layout in (Layout(), Layout(columns={"t": "t.0"}, unit="mm", angles="degrees", fps=0.5)):
        for payload in (line, noise, line[:9] + noise + line[9:]):
            with contextlib.suppress(InputError):
                json.dumps(msgspec.to_builtins(Feed(layout).parse(payload)), allow_nan=False)


def test_lines_are_numbered_and_an_endless_one_is_never_held():
    full = b"x" * 65_536
    found = list(lines(io.BytesIO(b"a\r\n\n" + full + b"\r\n" + full * 9 + b"\nb")))
    assert [(number, len(line)) for number, line in found] == [(1, 1), (3, 65_536), (4, 65_538), (5, 1)]


def test_what_an_agent_imports_is_light():
    code = (
        "import sys, ospace.records.feed, ospace.records.views, ospace.console.options; print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True, check=True)
    assert not {"numpy", "duckdb", "pandas", "rich"} & set(loaded.stdout.split())


def streamed(*reports):
    frames = feed_frames(Observation(t=t, id=name, x=0.0, y=0.0) for t, names in reports for name in names)
    return [(frame.t, "".join(sorted(frame.ids))) for frame in frames]


def test_a_synchronous_stream_gives_its_own_frames():
    frames = [(0, "ab"), (0.25, "cab"), (0.5, "ac"), (0.75, "a"), (1, "ba"), (1.25, "d"), (9, "d")]
    assert streamed(*frames) == [(t, "".join(sorted(names))) for t, names in frames]


def test_tags_that_report_in_turn_share_frames():
    assert streamed(*((k / 8, "abc"[k % 3]) for k in range(9))) == [(0.25, "abc"), (0.625, "abc"), (1, "abc")]


def test_slow_tags_are_held_once_their_pace_is_known_and_not_for_ever():
    frames = streamed(*((5.0 * k, "ab"[k % 2]) for k in range(8)), (40, "a"), (50, "a"), (60, "a"))
    assert [names for _, names in frames[5:]] == ["ab"] * 5 + ["a"]


def test_a_withdrawn_pose_leaves_the_frame():
    seen = Feed().parse(
        b'[{"t": 0, "x": 0, "y": 0}, {"t": 0, "id": "b", "x": 1, "y": 0}, {"t": 0, "x": null}]'
    )
    assert [frame.ids for frame in feed_frames(seen)] == [["b"]]


def test_a_line_that_lacks_its_time_joins_the_frame_that_is_being_gathered(monkeypatch):
    monkeypatch.setattr("ospace.records.stream.time.monotonic", lambda: 7.0)
    assert streamed((0, "a"), (None, "b"), (1, "ab"), (2, "ab")) == [(0, "ab"), (1, "ab"), (2, "ab")]


def test_a_stream_whose_clock_went_back_is_stopped():
    assert streamed((100, "a"), (0, "b"), (101, "a")) == [(100, "a"), (101, "a")]
    with pytest.raises(InputError, match="time order"):
        streamed((1000, "a"), *((t, "b") for t in range(100)))


def test_views_survive_a_log_of_printable_ascii(tmp_path):
    relation = Relation("Zoë", "bo", "friends", {"friends": 1.0}, 0.25)
    gesture = Gesture(1.0, "Zoë", "", "waving", 0.5, 0.25)
    view = View(2.5, "Zoë", ("Zoë", "bo\x7f"), "Zoë", "s1", 1.0, (0.5, 1.5), 0.75, (relation,), (gesture,))
    line = view_line(view)
    assert line.isascii() and line.isprintable() and json.loads(line)["members"] == ["Zoë", "bo\x7f"]
    (tmp_path / "views.jsonl").write_text(f'{line}\n\n{{"t": 1, "id": "a", "members": ["a"], "new": 1}}\n')
    assert read_views(tmp_path) == [View(1, "a", ("a",)), view]
    assert views_frame([view]).loc[0, "situation"] == "s1"


def test_a_damaged_log_is_refused_with_its_line(tmp_path):
    (tmp_path / "views.jsonl").write_text('{"t": 1, "id": "a", "members": ["a"]}\n{"t": 2, "id": "a"}\n')
    with pytest.raises(InputError, match=r"line 2.*members"):
        read_views(tmp_path)
