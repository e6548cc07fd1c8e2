import csv
import io

import numpy as np
import pytest
from mime import act, write_duet, write_k4abt, write_sbu

from ospace.perception.gestures.recordings import find_gestures
from ospace.perception.modelfile import SHIPPED, load_model, save_model
from ospace.records.errors import InputError


def rows(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


def test_a_folder_gives_a_row_for_each_clip_in_any_format(ospace, tmp_path):
    write_sbu(tmp_path / "=1+1/a.txt", act("kicking")[1])
    write_duet(tmp_path / "b.csv", *act("shaking_hands", fps=30))
    write_k4abt(tmp_path / "c.json", *act("approaching", before=9, after=6))
    write_sbu(tmp_path / "d.txt", act("none")[1])
    (tmp_path / "README.txt").write_text("Notes")
    (tmp_path / "._d.txt").write_bytes(b"\0\5\x16\7")
    done = ospace("gestures", ".", cwd=tmp_path)
    assert done.stdout.splitlines()[0] == "clip,start,end,a,b,gesture,probability,uncertainty"
    assert [(row["clip"], row["gesture"]) for row in rows(done)] == [
        ("'=1+1/a.txt", "kicking"),
        ("b.csv", "shaking_hands"),
        ("c.json", "approaching"),
        ("d.txt", "none"),
    ]


def test_a_recording_gives_each_gesture_on_its_own_clock(tmp_path):
    joints = np.concatenate([act("shaking_hands", before=2, after=3.6)[1], act("kicking")[1]])
    frame = find_gestures(
        write_k4abt(tmp_path / "a.json", 100 + np.arange(len(joints)) / 15, joints)
    ).to_frame()
    assert frame[["a", "b", "gesture"]].to_numpy().tolist() == [
        ["1", "2", "shaking_hands"],
        ["1", "2", "kicking"],
    ]
    assert frame.start.tolist() == pytest.approx([102, 108.4], abs=0.7)


def test_a_recording_in_which_nothing_happens_is_one_row_of_none(tmp_path):
    (row,) = find_gestures(write_sbu(tmp_path / "a.txt", act("none", seconds=12)[1]))
    assert (row.gesture, row.start, round(row.end)) == ("none", 0, 12)
    assert row.probability > 0.7


def test_a_body_that_comes_back_under_a_new_id_is_the_same_person(tmp_path):
    write_k4abt(tmp_path / "a.json", *act("shaking_hands"), name=lambda t, person: 5 * person * (1 + (t > 1)))
    assert [(row.a, row.b, row.gesture) for row in find_gestures(tmp_path)] == [("0", "5", "shaking_hands")]


def test_a_bad_clip_is_named_and_nothing_is_written(ospace, tmp_path):
    write_sbu(tmp_path / "a.txt", act("kicking")[1])
    (tmp_path / "b.txt").write_text("1,2,3")
    assert "b.txt, line 1" in ospace("gestures", tmp_path, "-o", tmp_path / "out", status=2).stderr
    assert not (tmp_path / "out").exists()


def test_the_result_never_replaces_the_recording(ospace, tmp_path):
    clip = write_duet(tmp_path / "a.csv", *act("kicking"))
    before = clip.read_bytes()
    ospace("gestures", clip, "-o", clip, status=2)
    assert clip.read_bytes() == before


def test_a_result_that_was_saved_among_the_clips_is_no_clip(tmp_path):
    write_sbu(tmp_path / "a.txt", act("kicking")[1])
    find_gestures(tmp_path).write(tmp_path / "gestures.csv")
    assert [row.gesture for row in find_gestures(tmp_path)] == ["kicking"]


@pytest.mark.parametrize("damage", [{"version": 2}, {"pair.2": np.zeros((2, 3, 3))}, {"method": "guess"}])
def test_a_damaged_model_is_refused(tmp_path, damage):
    if "method" in damage:
        pytest.importorskip("torch")
    save_model(tmp_path / "m.npz", "gestures", load_model(SHIPPED / "gestures.npz", "gestures") | damage)
    with pytest.raises(InputError, match="not a usable gesture model"):
        find_gestures(write_sbu(tmp_path / "a.txt", act("kicking")[1]), model=tmp_path / "m.npz")


def test_a_users_own_gestures_are_learned_and_then_found(ospace, tmp_path):
    for label, gesture in (("greeting", "shaking_hands"), ("football", "kicking")):
        for seed in (0, 1):
            write_sbu(tmp_path / f"mine/{label}/person{seed}/1.txt", act(gesture, seed=seed)[1])
    done = ospace("train", "gestures", tmp_path / "mine", "-o", tmp_path / "m.npz", "--effort", 0.15)
    assert "4 held-out clips, accuracy 1.000" in done.stdout
    new = write_sbu(tmp_path / "new.txt", act("kicking", seconds=2, seed=5)[1])
    assert [row.gesture for row in find_gestures(new, model=tmp_path / "m.npz")] == ["football"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("frames", "people"), [(1, 2), (30, 0), (200, 0)])
def test_a_recording_with_next_to_nothing_in_it_is_an_uncertain_none(tmp_path, frames, people):
    times, joints = act("none", seconds=14)
    file = write_k4abt(tmp_path / "a.json", times[:frames], joints[:frames, :people])
    for (row,) in (find_gestures(file), find_gestures(tmp_path)):
        assert row.gesture == "none"
        assert row.uncertainty > 0.8
