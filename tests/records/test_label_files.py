import gzip
import json
import re
from base64 import b64decode

import pandas as pd
import pytest

from ospace.console.web.report import report
from ospace.records.errors import InputError
from ospace.records.feed import check_id
from ospace.records.groups import read_groups
from ospace.records.layout import Layout
from ospace.records.results import read_result
from ospace.records.score import evaluate
from ospace.records.tracks import read_tracks


def pair(times):
    return pd.DataFrame([(t, name, "g") for t in times for name in "ab"], columns=["t", "id", "group"])


@pytest.mark.parametrize(
    ("given", "seconds"),
    [
        ([0, 10, 20], [0, 0.4, 0.8]),
        ([0, 0.4, 0.8], [0, 0.4, 0.8]),
        ([5, 15], [0.2, 0.6]),
        ([2.5, 17.5], [0.1, 0.7]),
    ],
    ids=["frames", "seconds", "other frames", "between frames"],
)
def test_groups_in_seconds_stay_so_beside_tracks_that_count_frames(given, seconds):
    layout = Layout(fps=25)
    tracks = read_tracks(pair([0, 10, 20]).assign(x=[0, 0, 0.5, 0.5, 1, 1], y=[0, 1] * 3), layout)
    assert read_groups(pair(given), layout, tracks).times.tolist() == seconds


def test_a_missing_column_is_met_with_advice_that_applies():
    labels = pair([0]).rename(columns={"group": "party"})
    with pytest.raises(InputError, match=r"with the columns t, id, group\.$"):
        evaluate(labels, pair([0]))
    with pytest.raises(InputError, match="--columns group=NAME"):
        read_groups(labels, Layout())
    with pytest.raises(InputError, match="--columns x=NAME"):
        read_tracks(labels)


def test_a_feed_that_is_given_as_a_table_is_named(tmp_path):
    (path := tmp_path / "feed.jsonl").write_text('{"t": 0, "id": "a", "x": 1, "y": 2}\n')
    with pytest.raises(InputError, match="is JSON"):
        read_tracks(path)


def test_labels_that_reach_far_past_the_result_draw_a_warning(caplog):
    evaluate(pair(range(100)), pair(range(98)))
    assert not caplog.text
    evaluate(pair(range(100)), pair(range(45)))
    assert "spans 0.0 to 44.0 s, and 50% of the labels" in caplog.text


def test_so_do_labels_past_the_end_of_a_run(tmp_path, caplog):
    (tmp_path / "views.jsonl").write_text('{"t": 0, "id": "a", "members": ["a", "b"]}\n')
    pair(range(45)).to_csv(tmp_path / "groups.csv", index=False)
    evaluate(pair(range(100)), tmp_path)
    assert "50% of the labels" in caplog.text


def test_a_depth_recording_that_is_given_as_tracks_is_sent_to_convert(tmp_path):
    (tmp_path / "camera.json").write_text("{}")
    with pytest.raises(InputError, match="ospace convert"):
        read_tracks(tmp_path)


@pytest.mark.parametrize("name", ["a\ufffe", "a\uffff"])
def test_an_id_that_xml_cannot_hold_is_refused(name):
    with pytest.raises(InputError):
        check_id(name)


FRAMES, SECONDS = range(0, 200, 10), [n * 0.4 for n in range(20)]


def walk(times):
    return pair(times).assign(x=[n // 2 * 0.5 for n in range(40)], y=[0, 1] * 20)


def test_groups_whose_times_rise_in_large_whole_steps_need_a_rate():
    groups = pair(range(0, 800, 40))
    with pytest.raises(InputError, match="--fps"):
        read_result(groups)
    assert read_result(groups, Layout(fps=1000)).network().weight.tolist() == [0.8]
    assert read_result(groups, Layout(fps=1)).network().weight.tolist() == [800]
    assert read_result(pair(range(20))).network().weight.tolist() == [20]


def test_frame_numbers_are_told_beside_the_same_rows_in_seconds():
    with pytest.raises(InputError, match=r"Add --fps 25\.$"):
        evaluate(pair(FRAMES), pair(SECONDS))
    with pytest.raises(InputError, match="t in the result counts frames, 25 to"):
        evaluate(pair(SECONDS), pair(FRAMES))
    with pytest.raises(InputError, match="25 to each second in the tracks"):
        read_groups(pair(FRAMES), None, read_tracks(walk(SECONDS)))
    with pytest.raises(InputError, match=r"Add --fps 0\.33333\.$"):
        evaluate(pair(range(20)), pair(range(0, 60, 3)))
    assert evaluate(pair(FRAMES), pair(FRAMES))["f1_exact"] == 1


@pytest.mark.parametrize("times", [FRAMES, SECONDS, [t + 0.01 for t in SECONDS]])
def test_a_report_beside_tracks_that_count_frames_is_in_seconds(tmp_path, times):
    report(pair(times), tmp_path / "r.html", tracks=walk(FRAMES), layout=Layout(fps=25))
    packed = re.search(r"H4sI[\w+/=]+", (tmp_path / "r.html").read_text("utf-8"))[0]
    assert json.loads(gzip.decompress(b64decode(packed)))["length"] == pytest.approx(8)
