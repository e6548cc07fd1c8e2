"""No command writes over what it reads, or over a recording that it was not told to replace."""

import os

import pytest
from click.testing import CliRunner

from ospace.console.main import ospace as commands
from ospace.records.errors import InputError

FILES = {
    "day/tracks.csv": "t,id,x,y\n0,a,0,0\n0,b,1,0\n",
    "day/groups.csv": "t,id,group\n0,a,1\n0,b,1\n",
    "day/relations.csv": "a,b,relation\na,b,couple\n",
    "eth/obsmat.txt": "0 1 0 0\n0 2 1 0\n",
    "eth/groups.txt": "1 2\n",
    "salsa/geometryGT/01.csv": "0,0,0,0,0,0,1\n",
    "depth/camera.json": "{}",
    "depth/depth/0.png": "an image",
    "clips/wave/ana/1.txt": "a clip",
    "model.npz": "a model",
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run(line):
    return CliRunner().invoke(commands, line.split(), catch_exceptions=False)


@pytest.mark.parametrize(
    "line",
    [
        "detect eth -o eth/obsmat.txt",
        "relations day/tracks.csv -o day/tracks.csv",
        "relations day/tracks.csv --groups day/groups.csv -o day/../day/groups.csv",
        "relations day/tracks.csv --model model.npz -o model.npz",
        "relations eth -o eth/obsmat.txt",
        "train relations day -o day/relations.csv",
        "train relations . -o day/tracks.csv",
        "gestures clips -o clips/wave/ana/1.txt",
        "train gestures clips -o clips/wave/ana/1.txt",
        "convert eth -o eth/obsmat.txt",
        "convert eth --labels eth --labels-out eth/groups.txt",
        "convert salsa -o salsa/geometryGT/01.csv",
        "convert depth -o depth/camera.json",
        "convert depth/camera.json -o depth/depth/0.png",
        "export contacts eth --format eth -o eth/groups.txt",
        "report day/groups.csv --tracks eth -o eth/obsmat.txt",
        "scene --minutes 0.01 --out day",
    ],
)
def test_an_output_never_replaces_a_recording(folder, line):
    with pytest.raises(InputError, match=r"would (be )?replace"):
        run(line)
    assert {name: (folder / name).read_text() for name in FILES} == FILES


def test_a_stream_never_replaces_the_file_that_feeds_it(ospace, tmp_path):
    (path := tmp_path / "feed.jsonl").write_text(feed := '{"t": 0, "id": "a", "x": 1, "y": 2}\n')
    with path.open() as file:
        ospace("detect", "-", "-o", path, stdin=file, status=2)
    assert path.read_text() == feed


def test_an_earlier_result_inside_a_publishers_folder_is_replaced(folder):
    (folder / "eth/tracks.csv").write_text("earlier")
    run("convert eth -o eth/tracks.csv")
    assert (folder / "eth/tracks.csv").read_text() == "t,id,x,y\n0.0,1,0.0,0.0\n0.0,2,1.0,0.0\n"


def test_a_scene_replaces_an_earlier_one_unless_that_was_edited(folder):
    for people in (2, 3):
        run(f"scene --minutes 0.001 --people {people} --out made")
    assert len((folder / "made/tracks.csv").read_text().splitlines()) == 1 + 3
    (folder / "made/groups.csv").write_text("corrected")
    with pytest.raises(InputError, match=r"groups\.csv"):
        run("scene --minutes 0.001 --out made")


@pytest.mark.parametrize(
    "line",
    [
        "detect absent.csv -o",
        "detect - -o",
        "convert absent.csv -o",
        "convert absent.csv --labels absent.txt --labels-out",
        "relations absent.csv -o",
        "gestures absent.txt -o",
        "report absent.csv -o",
        "export contacts absent.csv -o",
        "train groups absent -o",
        "train relations day -o",
        "train gestures clips -o",
        "scene --people 0 --out",
    ],
)
def test_an_output_that_cannot_be_written_is_refused_before_any_work(folder, line):
    """Each of these inputs is bad too, and would be named if it had been read."""
    with pytest.raises(InputError, match=r"Cannot write model\.npz/new"):
        run(f"{line} model.npz/new")


def test_a_refused_scene_leaves_no_folder(folder):
    with pytest.raises(InputError, match="--people"):
        run("scene --people 0 --out new/scene")
    assert not (folder / "new").exists()


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_a_private_file_stays_private_when_it_is_replaced(folder):
    (folder / "contacts.csv").touch(0o600)
    run("export contacts day/groups.csv -o contacts.csv")
    assert (folder / "contacts.csv").stat().st_mode & 0o777 == 0o600
