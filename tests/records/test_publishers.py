import numpy as np
import pytest
from scipy.io import savemat

from ospace.records.errors import InputError
from ospace.records.groups import read_groups
from ospace.records.layout import Layout
from ospace.records.tracks import read_tracks


def parties(groups):
    return [
        sorted({tuple(p for p in frame if frame[p] == name) for name in frame.values() if name})
        for _, frame in groups.frames()
    ]


def cells(*entries):
    array = np.empty((1, len(entries)), object)
    for index, entry in enumerate(entries):
        array[0, index] = entry
    return array


@pytest.mark.parametrize(
    ("original", "labels", "layout", "converted"),
    [
        ("eth_obsmat/obsmat.txt", "eth_obsmat/groups.txt", Layout("eth"), "walking/eth"),
        ("salsa", "salsa/fformationGT.csv", Layout(), "standing/salsa_poster"),
        ("verona_mat/features.mat", "verona_mat", Layout(fps=1 / 3), "standing/coffeebreak_seq1"),
    ],
)
def test_a_publishers_files_match_an_independent_conversion(data, original, labels, layout, converted):
    found = read_tracks(data / "formats" / original, layout)
    expected = read_tracks(data / converted / "tracks.csv")
    assert (found.ids, found.person.tolist()) == (expected.ids, expected.person.tolist())
    np.testing.assert_allclose(np.c_[found.t, found.xy], np.c_[expected.t, expected.xy], atol=1e-3)
    for name in ("heading", "head_heading"):
        ours, theirs = getattr(found, name), getattr(expected, name)
        np.testing.assert_allclose(np.cos([ours, ours + 1]), np.cos([theirs, theirs + 1]), atol=1e-3)
    groups = read_groups(data / "formats" / labels, layout, found)
    assert parties(groups) == parties(read_groups(data / converted / "groups.csv"))


def test_atc_gives_metres_and_the_bodys_direction(tmp_path):
    (path := tmp_path / "person.csv").write_text(
        "1351039728.980,9471001,-22366,2452,1261.5,780.7,-2.415,-2.441\n"
    )
    row = read_tracks(path, Layout("atc")).to_frame().iloc[0].tolist()
    assert row == [1351039728.98, "9471001", -22.366, 2.452, -2.441, 1.2615]


def test_atc_labels_pass_over_prams_and_join_broken_tracks(tmp_path):
    people = "".join(f"1351039728.5,{n},{900 * n},0,0,0,0,0\n" for n in range(1, 10))
    (tmp_path / "person.csv").write_text(people)
    lines = ["1 3 2 -1 1 2", "-1 3 1 2 0", "3 0 2 4 2 5 1 5", "-20 -2 3 6 7 0", "8 2 -1 0", "-30 2 9 0"]
    (labels := tmp_path / "groups.dat").write_text("\n".join(lines))
    tracks = read_tracks(tmp_path / "person.csv", Layout("atc"))
    assert parties(read_groups(labels, Layout("atc"), tracks)) == [[("1", "2"), ("3", "4", "5"), ("6", "7")]]
    assert np.isnan(tracks.height).all()
    read_groups(labels, Layout("atc"), tracks).write(ours := tmp_path / "groups.csv")
    assert parties(read_groups(ours, Layout("atc")))[0][0] == ("1", "2")
    labels.write_text("1 2 2 0\n3 5 4\n")
    with pytest.raises(InputError, match="line 2"):
        read_groups(labels, Layout("atc"), tracks)


def test_the_four_column_form_of_eth_has_a_frame_every_0_4_s(tmp_path):
    (path := tmp_path / "zara.txt").write_text("780.0\t1.0\t8.5\t3.5\n790.0\t1.0\t9.0\t3.6\n")
    assert read_tracks(path, Layout("eth")).to_frame().to_numpy().tolist() == [
        [0, "1", 8.5, 3.5],
        [0.4, "1", 9, 3.6],
    ]
    assert read_tracks(path, Layout("eth", fps=20)).times.tolist() == [0, 0.5]


@pytest.mark.parametrize("stamps", [[1e9, 1e9 + 0.25, 1e9 + 0.5], [1e15, 1e15 + 250_000, 1e15 + 500_000]])
def test_verona_stamps_count_from_the_first_frame_even_if_it_is_empty(tmp_path, stamps):
    pair = np.array([[1, 100, 0, 0], [2, 200, 0, 3.0]])
    savemat(tmp_path / "features.mat", {"features": cells(np.empty((0, 0)), pair, pair), "timestamp": stamps})
    groups = cells(np.empty((0, 0)), cells(np.array([1, 2, 3])))
    savemat(tmp_path / "groundtruth.mat", {"GTgroups": groups, "GTtimestamp": stamps[1:]})
    tracks = read_tracks(tmp_path)
    assert (tracks.times.tolist(), tracks.xy[:2, 0].tolist()) == ([0.25, 0.5], [1, 2])
    assert parties(read_groups(tmp_path / "groundtruth.mat")) == [[], [("1", "2")]]


def test_verona_frame_numbers_need_a_rate(tmp_path):
    alone = np.array([[1, 100, 0, 0]])
    savemat(tmp_path / "features.mat", {"features": cells(alone, alone), "timestamp": [1, 2]})
    with pytest.raises(InputError, match="--fps"):
        read_tracks(tmp_path)


@pytest.mark.parametrize("name", ["atc", "eth", "salsa", "verona"])
@pytest.mark.parametrize("content", [b"", b"t,id,x,y\n0,a,1,2\n", b"1,2,3\n", bytes(range(256))], ids=len)
def test_a_file_of_another_kind_is_refused_by_name(tmp_path, name, content):
    (path := tmp_path / "other").write_bytes(content)
    with pytest.raises(InputError, match="other"):
        read_tracks(path, Layout(name))


def test_eth_labels_are_known_by_the_tracks_beside_them(tmp_path):
    (tmp_path / "obsmat.txt").write_text("0 1 0 0\n0 2 1 0\n0 3 5 0\n")
    (tmp_path / "groups.txt").write_text(" 2 1\n")
    assert parties(read_groups(tmp_path / "groups.txt")) == [[("1", "2")]]


def test_an_atc_id_that_was_saved_as_a_float_is_the_same_person(tmp_path):
    (path := tmp_path / "person.csv").write_text("1351039728.980,9471001.0,-22366,2452,,780.7,-2.415,\n")
    assert read_tracks(path, Layout("atc")).ids == ["9471001"]


@pytest.mark.parametrize("line", ["0.2, 1, 2", "0,2;1;2;;", '"0.2","1","2",""', "0,2\t1\t2\t\r\n,,"])
def test_salsa_labels_read_as_a_spreadsheet_saves_them(tmp_path, line):
    for person in (1, 2, 3):
        (tmp_path / f"0{person}.csv").write_text(f"0.2,{person},0,0,0,0,1\n")
    (labels := tmp_path / "fformationGT.csv").write_text(line)
    assert parties(read_groups(labels)) == [[("1", "2")]]
    labels.write_text("0.2,1,2\n,2,3\n")
    with pytest.raises(InputError, match="line 2"):
        read_groups(labels)
