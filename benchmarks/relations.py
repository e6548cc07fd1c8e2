"""The default relation model beside the paper's methods. Every accuracy here is on synthetic pairs."""

import time
from functools import partial

import bench
import numpy as np
import pandas as pd

from ospace.perception.relations.datasets import read_published
from ospace.perception.relations.evaluation import (
    balanced_accuracy,
    calibration_error,
    cross_validate,
    replay,
)
from ospace.perception.relations.judge import RELATIONS, RelationJudge
from ospace.perception.relations.model import TWO_STAGES, Model
from ospace.perception.relations.observables import STEP
from ospace.perception.relations.recording import relations
from ospace.perception.relations.summary import FOUR_RELATIONS, WORK_OR_LEISURE, Walk
from ospace.perception.relations.synthetic import from_histograms, from_table, generate
from ospace.records.pose import Frame

METHODS = {
    "habits (default)": {"method": "habits"},
    "bayes, alpha 1": {"method": "bayes"},
    "bayes, alpha 0.5": {"method": "bayes", "alpha": 0.5},
    "bayes, alpha 0": {"method": "bayes", "alpha": 0.0},
    "bayes, two stages": {"method": "bayes", "stages": TWO_STAGES},
    "emd": {"method": "emd"},
    "kl": {"method": "kl"},
    "js": {"method": "js"},
}
SEED = 2019


def truth_of(walks):
    return np.array([walk.relation for walk in walks])


def opinions_of(model, walks):
    return [model.opinion(state) for state in replay(model, walks)]


def scored(probabilities, truth):
    """Every relation has as many pairs, so accuracy is balanced accuracy."""
    return f"{np.mean(probabilities.argmax(1) == truth):.3f} / {calibration_error(probabilities, truth):.3f}"


def as_recording(walks, rng, rate=10, noise=0.02):
    """Tracks and groups in which each pair crosses its own lane, with tracking noise. The third observable
    is not imposed: it is whatever the changes of distance and the noise make it."""
    tables = []
    for n, walk in enumerate(walks):
        clock = np.arange(len(walk.samples)) * STEP
        t = np.arange(round(clock[-1] * rate) + rate) / rate
        distance, speed, _, height = (np.interp(t, clock, column) for column in walk.samples.T)
        angle = rng.normal(0, 0.4)
        for side, tall in ((-1, 1.75 - height), (1, 1.75)):
            x = speed.cumsum() / rate + side * distance / 2 * np.sin(angle) + rng.normal(0, noise, len(t))
            y = 10 * n + side * distance / 2 * np.cos(angle) + rng.normal(0, noise, len(t))
            tables.append(pd.DataFrame({"t": t, "id": 2 * n + (side > 0), "x": x, "y": y, "height": tall}))
    tracks = pd.concat(tables, ignore_index=True)
    return tracks, tracks[["t", "id"]].assign(group=tracks.id // 2)


def fitted_to_the_publications(published, walks):
    blind = [Walk(walk.relation, walk.samples * [1, 1, 1, np.nan]) for walk in walks]
    sets = (walks, generate(published, SEED + 1, 2000, from_table), blind)
    moving = generate(published, SEED + 2, 500)
    tracks, groups = as_recording(moving, np.random.default_rng(SEED))
    for name, options in METHODS.items():
        model = Model.load() if options["method"] == "habits" else Model.fit(published, **options)
        chances = [np.array([each.expectations for each in opinions_of(model, pairs)]) for pairs in sets]
        judged = relations(tracks, groups, model=model).to_frame()
        through = scored(judged[list(RELATIONS)].to_numpy(), truth_of(moving)[judged.a.astype(int) // 2])
        yield name, *map(scored, chances, map(truth_of, sets)), through


def trained_on_30_percent(published):
    walks = generate(published, SEED + 3)
    for name, options in METHODS.items():
        four = cross_validate(walks, partial(Model.fit, **options), FOUR_RELATIONS)
        first_stage = partial(Model.fit, **options | {"stages": (WORK_OR_LEISURE,)})
        two = cross_validate(walks, first_stage, WORK_OR_LEISURE)
        by_sample = "" if four.by_sample is None else balanced_accuracy(four.by_sample)
        yield name, by_sample, balanced_accuracy(four.by_trajectory), balanced_accuracy(two.by_trajectory)


def by_length_of_look(published, walks):
    bayes, default = Model.fit(published, "bayes"), Model.load()
    for seconds in (1, 4, 16):
        cut = [Walk(walk.relation, walk.samples[: round(seconds / STEP)]) for walk in walks]
        opinions, posterior = opinions_of(default, cut), bayes.latest(replay(bayes, cut))
        ours = np.array([opinion.expectations for opinion in opinions])
        cells = [(p.max(1).mean(), np.mean(p.argmax(1) == truth_of(cut))) for p in (ours, posterior)]
        yield seconds, *cells[0], np.mean([opinion.uncertainty for opinion in opinions]), *cells[1]


def real_pairs():
    for folder in sorted((bench.DATA / "walking").iterdir()):
        judged = relations(folder / "tracks.csv", folder / "groups.csv")
        members = pd.read_csv(folder / "groups.csv", dtype=str).groupby("group").id.agg(frozenset)
        pairs = {each for each in members if len(each) == 2}
        covered = pairs & set(map(frozenset, judged.opinions))
        yield folder.name, len(pairs), len(covered), judged.to_frame().uncertainty.median()


def microseconds(calls=3000):
    judge, still = RelationJudge(), Frame.of(0.0, ["a", "b"], np.array([[0, 0], [0, 0.7]]))
    still.velocity[:] = [1.2, 0]
    frames = [Frame(n / 30, *(getattr(still, f) for f in Frame.__struct_fields__[1:])) for n in range(calls)]
    for name, call in (
        ("see", lambda f: judge.see(f, [("a", "b")])),
        ("opinion", lambda _: judge.opinion(*"ab")),
    ):
        start = time.process_time()
        for frame in frames:
            call(frame)
        yield name, round((time.process_time() - start) / calls * 1e6)


def main():
    bench.needs_data()
    published = read_published(bench.DATA / "relations" / "atc_by_relation")
    walks = generate(published, SEED, 2000, from_histograms)
    print(
        "Synthetic pairs, models fitted to the published statistics: balanced accuracy / calibration error."
    )
    header = ["method", "from histograms", "from the table", "no heights", "as noisy tracks"]
    bench.table(header, fitted_to_the_publications(published, walks))
    print("\nSynthetic pairs, the paper's evaluation: balanced accuracy.")
    bench.table(["method", "by sample", "by trajectory", "work or leisure"], trained_on_30_percent(published))
    print("\nSynthetic pairs, cut short: the likeliest class's probability, and how often it is right.")
    header = ["seconds", "habits says", "is right", "uncertainty", "bayes posterior says", "is right"]
    bench.table(header, by_length_of_look(published, walks))
    print("\nReal pairs, whose relations are not known.")
    bench.table(["recording", "groups of two", "with an opinion", "median uncertainty"], real_pairs())
    bench.table(["call, for one pair at 30 Hz", "CPU microseconds"], microseconds())


if __name__ == "__main__":
    main()
