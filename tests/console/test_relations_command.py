import csv
import io
import shutil

import pandas as pd
import pytest
from walking_pairs import GAITS, labelled_folder, recording

from ospace.perception.relations.datasets import read_walks
from ospace.perception.relations.recording import relations
from ospace.perception.relations.training import train
from ospace.records.errors import InputError

COUPLE = (0.53, 1.05, 0.18)


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_the_command_detects_a_pair_and_keeps_its_ids_as_text(ospace, tmp_path):
    recording([COUPLE], ids=["=1+1", "bo, jr"])[0].to_csv(tmp_path / "tracks.csv", index=False)
    [row] = rows_of(ospace("relations", tmp_path / "tracks.csv").stdout)
    assert ",".join(row) == "a,b,relation,colleagues,family,couple,friends,uncertainty"
    assert (row["a"], row["b"], row["relation"]) == ("'=1+1", "bo, jr", "couple")
    assert sum(float(row[relation]) for relation in GAITS) == pytest.approx(1, abs=1e-9)


def test_every_labelled_pair_of_eth_gets_an_opinion(data):
    folder = data / "walking" / "eth"
    members = pd.read_csv(folder / "groups.csv", dtype=str).groupby("group").id.agg(frozenset)
    pairs = {each for each in members if len(each) == 2}
    judged = relations(folder / "tracks.csv", folder / "groups.csv")
    assert len(pairs) == 37
    assert pairs <= set(map(frozenset, judged.opinions))


def test_people_who_stand_or_walk_in_a_larger_group_get_no_row():
    tracks, groups = recording([COUPLE, (0.7, 0.0, 0.1), COUPLE, COUPLE])
    judged = relations(tracks, groups.replace({"g3": "g2"})).to_frame()
    assert judged[["a", "b"]].to_numpy().tolist() == [["0", "1"]]


def test_with_no_pair_the_result_is_empty_and_says_why(caplog):
    tracks, groups = recording([COUPLE])
    assert relations(tracks, groups.assign(group="")).to_frame().shape == (0, 8)
    assert "No group of two walks" in caplog.text


def test_groups_may_be_at_a_lower_rate_than_the_tracks():
    tracks, groups = recording([COUPLE], seconds=8.25)
    assert relations(tracks, groups[groups.t % 2 == 0]) == relations(tracks, groups)


def test_people_sampled_at_different_instants_are_judged_as_if_sampled_together():
    tracks, groups = recording([COUPLE], seconds=20)
    late = 0.12 * (tracks.id == "1")
    staggered = relations(tracks.assign(t=tracks.t + late, x=tracks.x + late * COUPLE[1]), groups)
    expected = relations(tracks, groups).opinions["0", "1"].expectations
    assert staggered.opinions["0", "1"].expectations == pytest.approx(expected, abs=0.02)


def test_groups_of_another_recording_are_refused():
    tracks, groups = recording([COUPLE])
    with pytest.raises(InputError, match="name nobody"):
        relations(tracks, groups.assign(id="p" + groups.id))
    with pytest.raises(InputError, match="one clock"):
        relations(tracks, groups.assign(t=groups.t + 1000))


def test_a_model_trained_on_labelled_pairs_is_scored_and_can_be_used(ospace, tmp_path):
    labelled_folder(tmp_path)
    done = ospace("train", "relations", tmp_path, "-o", tmp_path / "mine.npz", "--repeats", 2)
    assert "32 labelled pairs" in done.stdout
    assert "by trajectory" in done.stdout
    judged = relations(*recording(list(GAITS.values())[::-1]), model=tmp_path / "mine.npz")
    assert judged.to_frame().relation.tolist() == list(GAITS)[::-1]


def test_scores_from_published_statistics_are_called_synthetic(data):
    result = train(data / "relations", repeats=2)
    assert "synthetic" in str(result)
    # The paper has 0.47 for four relations and 0.72 for the first stage. Chance is 0.25 and 0.5.
    assert result.to_frame().by_trajectory.tolist()[:2] == pytest.approx([0.47, 0.72], abs=0.09)


def test_a_result_can_be_read_back_as_labels(tmp_path):
    tracks, groups = recording([COUPLE], ids=["=1+1", "bo"])
    relations(tracks, groups).write(tmp_path / "relations.csv")
    assert "'=1+1,bo,couple" in (tmp_path / "relations.csv").read_text()
    assert [walk.relation for walk in read_walks(tracks, tmp_path / "relations.csv")] == [2]


def test_labels_find_a_name_however_its_accent_is_stored():
    tracks, _ = recording([COUPLE], ids=["Zo\u00eb", "bo"])
    labels = pd.DataFrame({"a": ["Zoe\u0308"], "b": "bo", "relation": "couple"})
    assert [walk.relation for walk in read_walks(tracks, labels)] == [2]


def test_families_can_be_narrowed_to_those_with_a_child():
    tracks, _ = recording([COUPLE] * 4)
    kinds = ["Family", "family_with_child", "family_adults", "couple"]
    labels = pd.DataFrame({"a": list("0246"), "b": list("1357"), "relation": kinds})
    assert [walk.relation for walk in read_walks(tracks, labels)] == [1, 1, 1, 2]
    assert [walk.relation for walk in read_walks(tracks, labels, families="with-child")] == [1, 2]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0,3,cousins", "line 6: the relation is 'cousins'"),
        ("0,99,couple", "line 6: '0' and '99' are not two people"),
        ("1,0,couple", "line 6: '1' and '0' already have another relation"),
        ("", "found 1 colleagues, 1 family"),
    ],
)
def test_bad_labels_are_refused_with_their_cause(line, cause, tmp_path):
    labelled_folder(tmp_path, each=1)
    with (tmp_path / "relations.csv").open("a") as labels:
        labels.write(line)
    with pytest.raises(InputError, match=cause):
        train(tmp_path)


def test_histograms_with_a_missing_bin_are_refused(data, tmp_path):
    source = data / "relations" / "atc_by_relation"
    shutil.copyfile(source / "published_means.csv", tmp_path / "published_means.csv")
    pd.read_csv(source / "histograms.csv").drop(index=30).to_csv(tmp_path / "histograms.csv", index=False)
    with pytest.raises(InputError, match="distance of colleagues should be bins that follow one another"):
        train(tmp_path)


def test_a_folder_without_data_is_refused_and_writes_no_model(ospace, tmp_path):
    done = ospace("train", "relations", tmp_path, "-o", tmp_path / "mine.npz", status=2)
    assert "relations.csv" in done.stderr
    assert not list(tmp_path.iterdir())
