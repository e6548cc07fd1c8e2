import json
import random
import runpy
import sys

import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score, rand_score

from ospace.records.errors import InputError
from ospace.records.groups import Groups
from ospace.records.score import evaluate
from ospace.records.views import View, view_line, views_frame


def groups(*frames, period=1.0):
    """A frame is a group's letter, or a dot, for each of the people a, b, c, ..."""
    return Groups.from_frames(
        (k * period, {chr(97 + i): name.strip(".") for i, name in enumerate(frame) if name != " "})
        for k, frame in enumerate(frames)
    )


def test_one_frame_scores_as_by_hand_and_as_scikit_learn():
    truth, found = [0, 0, 0, 1, 1, 2], [0, 0, 2, 1, 1, 3]
    assert evaluate(groups("AAABB."), groups("XX.YY.")) == pytest.approx(
        {
            "f1_loose": 1,
            "f1_exact": 1 / 2,
            "f1_loose_pooled": 1,
            "f1_exact_pooled": 1 / 2,
            "pair_f1": 2 * 2 / (4 + 2),
            "ari": adjusted_rand_score(truth, found),
            "rand": rand_score(truth, found),
            "jaccard": 2 / 4,
            "one_view": 1 / 2,
        },
        abs=1e-4,
    )


def test_a_delay_forgives_a_late_result():
    labels, late = groups("AA.", ".AA", ".AA"), groups("...", "AA.", ".AA")
    assert (evaluate(labels, late)["pair_f1"], evaluate(labels, late, delay=1)["pair_f1"]) == (0.4, 1)


def test_only_removes_the_others_from_every_view():
    views = [View(0, "a", ("a", "b", "c")), View(0, "b", ("a", "b")), View(0, "c", ("c",))]
    assert evaluate(groups("AAA"), views)["one_view"] == 0
    assert set(evaluate(groups("AAA"), views_frame(views), only="ab").values()) == {1}
    assert set(evaluate(groups("AAA"), groups("XX."), only="ab").values()) == {1}


def test_settling_times_the_slowest_member_and_counts_needless_changes():
    together = ("a", "b")
    views = [
        View(10.5, "a", together),
        View(11, "b", together),
        View(30, "b", ("b",)),
        View(31, "b", together),
    ]
    figures = evaluate(groups("..", *["AA"] * 5, period=10), views, settling=True)
    assert (figures["settle_median_s"], figures["settle_p90_s"]) == (1, 1)
    assert figures["spurious_per_agent_min"] == pytest.approx(2 / (2 * 28 / 60), abs=1e-4)


def test_rows_with_their_own_times_are_scored_as_frames():
    def scattered(table):
        return (frame := table.to_frame()).assign(t=frame.t + frame.index % 4 / 8)

    labels, result = groups(*["AABB"] * 5), groups(*["AA.."] * 5)
    assert evaluate(scattered(labels), scattered(result)) == evaluate(labels, result)


def test_degenerate_input_gives_figures_or_a_reason(caplog):
    nothing = pd.DataFrame({"t": [], "id": [], "group": []})
    assert evaluate(groups("."), [], settling=True)["ari"] == 1
    assert (
        evaluate(groups("AA"), nothing)["f1_exact"] == evaluate(groups("AA"), groups("  AA"))["f1_exact"] == 0
    )
    assert "Do ids and clocks match?" in caplog.text
    with pytest.raises(InputError, match="no row"):
        evaluate(nothing, groups("AA"))
    with pytest.raises(InputError, match="needs the agents' views"):
        evaluate(groups("AA"), groups("AA"), settling=True)


@pytest.mark.parametrize("seed", range(8))
def test_every_figure_equals_the_independent_scorers(data, tmp_path, monkeypatch, capsys, seed):
    if not (scorer := data.parent / "score.py").is_file():
        pytest.skip("needs score.py beside the data folder")
    dice = random.Random(seed)

    def frames(count, repeats):
        return [frame for _ in range(count) for frame in ["".join(dice.choices("AAABBC. ", k=7))] * repeats]

    groups(*(truth := frames(12, 8)), period=2.5).write(labels := tmp_path / "labels.csv")
    groups(*(dice.choice([frame, *frames(1, 1)]) for frame in truth), period=2.5).write(
        tmp_path / "result.csv"
    )
    views = [
        View(
            t + dice.choice([0, 0.0005, 0.3, 1.5]),
            person,
            tuple(p for p in frame if p == person or frame[p] == name != "" or dice.random() < 0.01),
        )
        for t, frame in groups(*truth, period=2.5).frames()
        for person, name in frame.items()
    ]
    (tmp_path / "result.jsonl").write_text("\n".join(map(view_line, views)))
    for name, settling in (("result.csv", False), ("result.jsonl", True)):
        arguments = [labels, tmp_path / name, "--delay", delay := dice.choice([0, 0.3, 2.5, -4])]
        monkeypatch.setattr(sys, "argv", ["score", *map(str, arguments), *["--settling"] * settling])
        runpy.run_path(str(scorer), run_name="__main__")
        expected = json.loads(capsys.readouterr().out)
        assert list(evaluate(labels, tmp_path / name, delay, settling).items()) == list(expected.items())
