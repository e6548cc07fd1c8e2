"""Situations, contacts and the network, against counts made frame by frame."""

import json
import re
from collections import Counter
from itertools import combinations
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from staged_site import FORMULA, MARKUP, SCRIPT, plain

from ospace.console.web.report import report
from ospace.records.errors import InputError
from ospace.records.groups import Groups
from ospace.records.recorder import Recorder
from ospace.records.results import Result, read_result
from ospace.records.spans import Spans


def groups_of(*frames, times=None):
    """Each frame is text such as "x:ab y:cd :e", with a letter for each person."""
    parts = [[part.split(":") for part in frame.split()] for frame in frames]
    rows = [{person: name for name, people in frame for person in people} for frame in parts]
    return Groups.from_frames(zip(times or range(len(rows)), rows, strict=True))


def spells(source):
    frame = read_result(source).situations().to_frame()
    return [(row.situation, "".join(row.members), row.start, row.end) for row in frame.itertuples()]


def test_situations_follow_their_members_when_names_mean_nothing():
    found = spells(groups_of("1:ab 2:cd", "2:ab 1:cd", "5:abe 2:cd", "1:abecd", "1:ac :bde"))
    assert found == [
        ("1", "ab", 0, 2),
        ("2", "cd", 0, 3),
        ("1", "abe", 2, 3),
        ("1", "abcde", 3, 4),
        ("1", "ac", 4, 5),
    ]


def test_a_name_that_strangers_take_up_is_another_situation_and_names_break_a_tie():
    found = spells(groups_of("1:ab :cd", "1:cd :ab", "1:cd 7:ab", "7:abcd"))
    assert found == [("1", "ab", 0, 1), ("1#2", "cd", 1, 3), ("7", "ab", 2, 3), ("7", "abcd", 3, 4)]


def test_a_pause_in_the_recording_is_not_time_together():
    found = spells(groups_of(*["g:ab"] * 5, times=[0, 1, 3, 4, 600]))
    assert [(start, end) for _, _, start, end in found] == [(0, 5.5), (600, 601.5)]


def test_a_contact_goes_on_while_others_come_and_go():
    frame = read_result(groups_of("x:ab :c", "y:abc", "x:ab :c", "x:bc :a")).contacts().to_frame()
    assert frame.to_numpy().tolist() == [
        ["a", "b", 0, 3, 3],
        ["a", "c", 1, 2, 1],
        ["b", "c", 1, 2, 1],
        ["b", "c", 3, 4, 1],
    ]


def test_people_who_each_report_at_their_own_instants_are_still_together():
    rows = [
        (second + offset, name, "g")
        for second in range(20)
        for name, offset in (("a", 0), ("b", 0.3), ("c", 0.6))
    ]
    weights = read_result(pd.DataFrame(rows, columns=["t", "id", "group"])).network().weight
    assert weights.tolist() == pytest.approx([20] * 3, abs=1)


FRAMES = st.lists(
    st.dictionaries(st.sampled_from("abcdefg"), st.sampled_from(["", *"xyz"]), min_size=1), min_size=1
)


@given(FRAMES, st.booleans())
def test_totals_match_the_frames_and_stays_say_the_same(frames, lasting):
    pairs = Counter(
        (a, b)
        for frame in frames
        for a, b in combinations(sorted(frame), 2)
        if frame[a] and frame[a] == frame[b]
    )
    groups = Groups.from_frames(enumerate(frames))
    assume(groups.sampling.synchronous)  # else those who seem to have a clock of their own are held
    spans = Spans.of_groups(groups, lasting=lasting)
    result = Result("", spans)
    network = result.network()
    assert {(a, b): weight for a, b, weight, _ in network.to_frame().itertuples(index=False)} == pairs
    assert dict(zip(network.ids, network.present_s, strict=True)) == Counter(
        who for each in frames for who in each
    )
    sizes = result.situations().to_frame()
    assert (sizes["duration"] * sizes["size"] * (sizes["size"] - 1) / 2).sum() == pairs.total()
    assert Spans.of_stays(spans.ids, list(spans.stays())) == spans


def test_the_exports_of_real_labels_open_in_pandas_and_networkx_with_the_same_totals(data, tmp_path, ospace):
    source = data / "standing" / "salsa_poster" / "groups.csv"
    for what in ("situations", "contacts", "network"):
        ospace("export", what, source, "-o", tmp_path / what)
    labels = pd.read_csv(source)
    times = labels.t.drop_duplicates()
    lasts = pd.Series(times.diff().shift(-1).fillna(3.0).to_numpy(), times)
    sizes = labels.groupby(["t", "group"]).size().loc[lambda size: size > 1]
    together, paired = (count.mul(lasts, level="t").sum() for count in (sizes, sizes * (sizes - 1) / 2))
    situations, graph = pd.read_csv(tmp_path / "situations"), nx.read_graphml(tmp_path / "network")
    assert (situations["duration"] * situations["size"]).sum() == pytest.approx(together)
    assert sum(seconds for _, seconds in graph.nodes(data="together_s")) == pytest.approx(together)
    assert pd.read_csv(tmp_path / "contacts").duration.sum() == pytest.approx(paired)
    assert graph.size("weight") == pytest.approx(paired)


def test_names_stay_text_in_every_export(tmp_path):
    names = [SCRIPT, FORMULA, MARKUP, "Zoë"]
    result = read_result(pd.DataFrame({"t": 0, "id": names, "group": "@sum"}))
    result.situations().write(tmp_path / "s.csv")
    result.contacts().write(tmp_path / "c.csv")
    result.network().write(tmp_path / "n.graphml")
    [row] = pd.read_csv(tmp_path / "s.csv").itertuples()
    assert (row.situation, json.loads(row.members), row.size) == ("'@sum", sorted(names), 4)
    assert {*pd.read_csv(tmp_path / "c.csv")[["a", "b"]].stack()} == {SCRIPT, "'=1+1", MARKUP, "Zoë"}
    assert (
        set(nx.read_graphml(tmp_path / "n.graphml"))
        == set(result.contacts().to_frame()[["a", "b"]].stack())
        == {*names}
    )


def test_a_run_keeps_its_situations_ids_and_no_output_replaces_its_files(tmp_path, ospace):
    groups_of("s:ab", ":ab", "s:ab").write(tmp_path / "groups.csv")
    (tmp_path / "views.jsonl").touch()
    (tmp_path / "summary.json").write_text('{"format_version": 1}')
    assert spells(tmp_path) == [("s", "ab", 0, 1), ("s", "ab", 2, 3)]
    for words in (["export", "contacts"], ["report"]):
        assert "would replace" in ospace(*words, tmp_path, "-o", tmp_path / "groups.csv", status=2).stderr
    (tmp_path / "summary.json").write_text('{"format_version": 2}')
    with pytest.raises(InputError, match="format 2"):
        read_result(tmp_path)


def test_what_is_no_result_or_past_a_limit_or_from_another_day_is_refused(tmp_path):
    with pytest.raises(InputError, match="is not a result"):
        read_result(tmp_path)
    with pytest.raises(InputError, match="65 people"):
        read_result(pd.DataFrame({"t": 0, "id": range(65), "group": 0}))
    with Recorder(tmp_path / "h.db") as recorder:
        recorder.add(plain(5000, s="a b"))
        recorder.add(plain(5001, s="a b"))
    with pytest.raises(InputError, match="labels share no person, or no time"):
        report(tmp_path / "h.db", tmp_path / "r.html", labels=groups_of("g:ab"))


def test_the_manuals_commands_and_example_run_as_written(tmp_path, ospace, monkeypatch, capsys):
    manual = (Path(__file__).parents[2] / "docs" / "watching.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    with Recorder("history.db") as recorder:
        recorder.add(plain(0.5, s="ana bo cy"))
        recorder.add(plain(7.5))
    groups_of("g:ab", "g:ab").write("groups.csv")
    groups_of("g:ab", ":ab").write("labels.csv")
    Path("tracks.csv").write_text("t,id,x,y\n0,a,0,0\n0,b,1,0\n")
    for line in re.findall(r"^ospace ((?:forget|report|export) .*)", manual, re.MULTILINE):
        ospace(*line.split())
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])
    assert re.search(r"bo +cy +7\.0", capsys.readouterr().out)
    assert list(nx.read_graphml("network.graphml")) == ["bo", "cy"]
