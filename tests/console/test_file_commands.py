import json
import os

import click
import pytest
from click.testing import CliRunner
from mime import act, write_k4abt

from ospace.console.commands import convert
from ospace.console.options import layout_options
from ospace.records.layout import Layout


def test_a_scene_scores_perfectly_against_its_own_labels(ospace, tmp_path):
    ospace("scene", "--out", tmp_path / "scene", "--people", 6, "--minutes", 0.1, "--size", 9, "--seed", 1)
    labels = tmp_path / "scene" / "groups.csv"
    assert len(labels.read_text().splitlines()) == 1 + 6 * 30
    assert set(json.loads(ospace("evaluate", labels, labels, "--json").stdout).values()) == {1}


def test_evaluate_explains_each_figure_of_a_run_folder(ospace, tmp_path):
    (tmp_path / "labels.csv").write_text("t,id,group\n0,a,1\n0,b,1\n")
    (tmp_path / "views.jsonl").write_text('{"t": 0, "id": "a", "members": ["a", "b"]}\n')
    lines = ospace("evaluate", tmp_path / "labels.csv", tmp_path, "--settling").stdout.splitlines()
    assert len(lines) == 12
    assert lines[1].split()[:3] == ["f1_exact", "0.0000", "groups"]


def test_evaluate_reads_labels_as_they_are_declared(ospace, tmp_path):
    (tmp_path / "labels.csv").write_text("t,id,party\n0,a,\n0,b,\n25,a,1\n25,b,1\n")
    (tmp_path / "found.csv").write_text("t,id,group\n0,a,\n0,b,\n1,a,7\n1,b,7\n2,a,\n2,b,\n")
    options = ["--columns", "group=party", "--fps", 25, "--json"]
    assert (
        json.loads(ospace("evaluate", "labels.csv", "found.csv", *options, cwd=tmp_path).stdout)["f1_exact"]
        == 1
    )


def test_convert_prints_utf_8_in_any_locale(ospace, tmp_path):
    (path := tmp_path / "export.csv").write_text("Hall 2\nframe;tag;X;Y\n5;Zoë;1200;50,5\n", "utf-8")
    options = ["--columns", "t=frame,id=tag", "--unit", "cm", "--fps", "10"]
    done = ospace("convert", path, *options, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert done.stdout == "t,id,x,y\n0.5,Zoë,12.0,0.505\n"


def test_convert_writes_tracks_and_labels_or_neither(ospace, tmp_path):
    (tmp_path / "walk.txt").write_text("0 1 0 0\n0 2 1 0\n0 3 5 0\n")
    arguments = [
        "convert",
        "walk.txt",
        "--format",
        "eth",
        "-o",
        "t.csv",
        "--labels",
        "g.txt",
        "--labels-out",
        "g.csv",
    ]
    assert "g.txt" in ospace(*arguments, cwd=tmp_path, status=2).stderr
    assert not (tmp_path / "t.csv").exists()
    (tmp_path / "g.txt").write_text(" 2 1\n")
    ospace(*arguments, cwd=tmp_path)
    assert (tmp_path / "g.csv").read_text() == "t,id,group\n0.0,1,g1\n0.0,2,g1\n0.0,3,\n"


def test_convert_never_replaces_its_source(ospace, tmp_path):
    (path := tmp_path / "tracks.csv").write_text(original := "t,id,x,y,note\n0,a,1,2,kept\n")
    assert "would replace" in ospace("convert", path, "-o", path, status=2).stderr
    assert path.read_text() == original


@click.command()
@layout_options
def show(layout):
    print(layout)


def test_the_layout_options_arrive_as_one_value():
    done = CliRunner().invoke(show, ["--columns", "x=a.0, y=a.1", "--columns", "id=tag", "--fps", "1/4"])
    assert done.stdout.strip() == str(Layout(columns={"x": "a.0", "y": "a.1", "id": "tag"}, fps=0.25))


@pytest.mark.parametrize(
    "option", ["--columns=x", "--columns=x=a,x=b", "--fps=1/0", "--fps=fast", "--unit=ft"]
)
def test_a_bad_layout_option_is_a_usage_error(option):
    assert CliRunner().invoke(show, [option]).exit_code == 2


def test_convert_tracks_a_folder_of_depth_images(ospace, data):
    pytest.importorskip("av")
    header, *rows = ospace("convert", data / "depth" / "five_people").stdout.splitlines()
    assert header.startswith("t,id,x,y") and len(rows) == 5


def test_convert_places_a_depth_camera_where_it_is_told(ospace, data):
    pytest.importorskip("av")
    here, moved = (
        [
            float(row.split(",")[2])
            for row in ospace("convert", data / "depth/five_people", *options).stdout.split()[1:]
        ]
        for options in ([], ["--set", "camera_x=10"])
    )
    assert len(here) == 5 and moved == pytest.approx([x + 10 for x in here], abs=0.002)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a.mkv --fps 5", "its own rate"),
        ("a.mkv --set range=3", "camera_height"),
        ("a.csv --set camera_x=1", "is not one"),
    ],
)
def test_convert_refuses_an_option_that_would_do_nothing(arguments, cause):
    done = CliRunner().invoke(convert.command, arguments.split())
    assert done.exit_code == 2 and cause in done.stderr


def test_convert_takes_a_cameras_height_without_its_tilt(ospace, tmp_path):
    write_k4abt(tmp_path / "a.json", *act("none"))
    low, high = (
        float(ospace("convert", tmp_path / "a.json", "--set", f"camera_height={h}").stdout.split(",")[-1])
        for h in (1.2, 1.5)
    )
    assert high - low == pytest.approx(0.3, abs=0.002)


def test_evaluate_knows_a_log_of_views_by_any_name(ospace, tmp_path):
    (tmp_path / "labels.csv").write_text("t,id,group\n1,a,1\n1,b,1\n")
    lines = (json.dumps({"t": "0.5", "id": name, "members": ["a", "b"]}) for name in "ab")
    (tmp_path / "agents.log").write_text("\n".join(lines))
    assert (
        json.loads(ospace("evaluate", "labels.csv", "agents.log", "--json", cwd=tmp_path).stdout)["f1_exact"]
        == 1
    )


def test_ids_match_from_tracks_to_groups_and_are_guarded_in_an_export(ospace, tmp_path):
    (tmp_path / "tracks.csv").write_text("t,id,x,y,heading\n0,=1+1,0,0,0\n0,@bo,0.8,0,3.14\n")
    ospace("detect", "tracks.csv", "-o", "groups.csv", cwd=tmp_path)
    assert (tmp_path / "groups.csv").read_text() == "t,id,group\n0.0,=1+1,1\n0.0,@bo,1\n"
    assert (
        ospace("export", "contacts", "groups.csv", cwd=tmp_path).stdout.split()[1].startswith("'=1+1,'@bo,")
    )
