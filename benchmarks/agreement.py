"""The protocol beside the paper's, on bad networks and among liars. The reception scene is synthetic.

python benchmarks/agreement.py [SEEDS] [network|liars|recovery|recordings]...
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from statistics import mean

from bench import DATA, needs_data, table

from ospace.perception.groups.detect import detect
from ospace.records.score import evaluate
from ospace.testbed.experiment import Cast, Experiment
from ospace.testbed.simulator import Simulation, simulate

RECEPTION = DATA / "scripted/reception/tracks.csv", DATA / "scripted/reception/groups.csv"
NETWORKS = {
    "clean": {},
    "`--loss 0.3`": {"loss": 0.3},
    "`--loss 0.5 --burst 2`": {"loss": 0.5, "burst": 2},
    "`--loss 0.3 --noise 0.1`": {"loss": 0.3, "noise": 0.1},
}
FIGURES = ["settle_median_s", "settle_p90_s", "one_view", "spurious_per_agent_min", "messages_per_agent_s"]


def reception(options):
    summary = simulate(*RECEPTION, perception="labels", **options).summary
    return summary | summary["scores"]


def means(pool, seeds, names, **options):
    runs = list(pool.map(reception, [options | {"seed": seed} for seed in range(seeds)]))
    return [mean(run[name] for run in runs) for name in names]


def network(pool, seeds):
    rows = (
        (name, protocol, *means(pool, seeds, FIGURES, protocol=protocol, **options))
        for name, options in NETWORKS.items()
        for protocol in ("ospace", "paper")
    )
    table(["network", "protocol", *FIGURES], rows)


def liars(pool, seeds):
    rows = (
        (each, *means(pool, seeds, ["pair_f1"], protocol=each, liars=0.2)) for each in ("ospace", "paper")
    )
    table(["`--liars 0.2`", "pair_f1 among honest agents"], rows)


def outage(case):
    """Stop the largest group's head, and time the others' agreement, then its own return."""
    seed, goodbye, loss = case
    experiment = Experiment(perception="labels", seed=seed, loss=loss, duration=225)
    simulation, marks = Simulation(Cast.of(*RECEPTION, None, experiment)), {}

    def stop():
        views = [
            device.node.view
            for name, device in simulation.devices.items()
            if name in simulation.cast.carriers
        ]
        marks["view"] = view = max(views, key=lambda view: len(view.members))
        simulation.stop(view.head, goodbye=goodbye)
        wait("agreed", tuple(name for name in view.members if name != view.head), simulation.now)

    def wait(mark, members, since):
        views = [simulation.devices[name].node.view for name in members]
        if not all(view.members == members for view in views):
            simulation.at(simulation.now + 0.02, wait, mark, members, since)
            return
        marks[mark] = simulation.now - since
        if mark == "agreed":
            marks["kept"] = {view.situation for view in views} == {marks["view"].situation}
            simulation.restart(marks["view"].head)
            wait("back", marks["view"].members, simulation.now)

    simulation.at(202 + seed % 10 / 10, stop)
    simulation.run()
    return marks.get("agreed", float("inf")), marks.get("kept", False), marks.get("back", float("inf"))


def recovery(pool, seeds):
    def rows():
        for name, goodbye, loss in (
            ("crash", False, 0),
            ("crash, 30% loss", False, 0.3),
            ("clean exit", True, 0),
        ):
            agreed, kept, back = zip(
                *pool.map(outage, [(seed, goodbye, loss) for seed in range(seeds)]), strict=True
            )
            yield name, mean(agreed), max(agreed), f"{sum(kept)} of {seeds}", max(back)

    table(
        ["the head's end", "agreed again (s)", "at worst", "id kept", "back after a restart, at worst (s)"],
        rows(),
        1,
    )


def recording(case):
    name, options = case
    key, delay = ("f1_exact", 2.5) if "standing" in name else ("f1_exact_pooled", 0.3)
    start = time.process_time()
    run = simulate(DATA / name / "tracks.csv", DATA / name / "groups.csv", **options)
    speed = run.summary["duration_s"] / (time.process_time() - start)
    central = evaluate(run.labels, detect(run.tracks, method=options.get("perception", "learned")))[key]
    scores = run.summary["groups_scores"] if "carriers" in options else evaluate(run.labels, run.views, delay)
    told = " ".join(f"--{option} {value}" for option, value in options.items())
    return name.split("/")[1], told, scores[key] - central, scores["one_view"], f"{speed:.0f}"


def recordings(pool, _):
    """Only the gap to `detect` is printed: the shipped model was trained on these sets."""
    salsa = "standing/salsa_poster"
    cases = [(salsa, {}), (salsa, {"perception": "fuzzy"}), (salsa, {"carriers": 0.5, "providers": 1})]
    cases += [("standing/cocktail_party", {}), ("standing/coffeebreak_seq1", {})]
    cases += [(f"walking/{name}", {}) for name in ("eth", "zara01", "zara02", "students03")]
    table(
        ["recording", "options", "F1 less that of `detect`", "one_view", "times real time"],
        pool.map(recording, cases),
    )


if __name__ == "__main__":
    needs_data()
    parts = {part.__name__: part for part in (network, liars, recovery, recordings)}
    with ProcessPoolExecutor() as pool:
        for name in sys.argv[2:] or parts:
            parts[name](pool, int(sys.argv[1]) if sys.argv[1:] else 10)
