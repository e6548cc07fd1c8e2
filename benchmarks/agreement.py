"""The protocol beside the paper's, on bad networks and among liars. The reception scene is synthetic.

python benchmarks/agreement.py [SEEDS] [network|liars|recovery|recordings]...
"""

import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from signal import SIGKILL, SIGTERM
from statistics import mean

from bench import DATA, needs_data, table
from devices import Device, eventually, free_port
from scripted import circle

from ospace.identity.site import Site
from ospace.perception.groups.detect import detect
from ospace.records.score import evaluate
from ospace.testbed.simulator import simulate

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


def outage(number, how, loss):
    """Five real processes stand together. Stop their head, and time the others' agreement and its return."""
    site, port, poses = Site.new(), free_port(), circle(list("abcde"))
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        agents = {}

        def start(name):
            agents[name] = Device("run", f"{folder}/{name}", port, "--source", "-", "--set", f"loss={loss}")
            stack.callback(agents[name].close)

        def feed():
            for name, agent in agents.items():
                agent.feed(**poses[name])

        def agreed():
            views = [agent.lines[-1] for agent in agents.values() if agent.members == sorted(agents)]
            same = len(views) == len(agents) and len({(v["head"], v["situation"]) for v in views}) == 1
            return same and max(views, key=lambda view: view["t"])

        time.sleep(1.3 * number)  # or the trials would all start and stop their processes at once
        for name in poses:
            site.certify(name).save(f"{folder}/{name}")
            start(name)
        settled = time.monotonic() + (60 if loss else 20)  # the lease has to follow the link first
        before = eventually(lambda: time.monotonic() > settled and agreed(), 120, feed)
        stopped = time.time()
        agents.pop(before["head"]).process.send_signal(how)
        after = eventually(agreed, meanwhile=feed)
        restarted = time.time()
        start(before["head"])
        back = eventually(agreed, meanwhile=feed)
    return after["t"] - stopped, after["situation"] == before["situation"], back["t"] - restarted


def recovery(_, trials):
    def row(name, how, loss):
        with ThreadPoolExecutor(trials) as pool:
            found = pool.map(partial(outage, how=how, loss=loss), range(trials))
            agreed, kept, back = zip(*found, strict=True)
        return name, mean(agreed), max(agreed), f"{sum(kept)} of {trials}", mean(back), max(back)

    cases = ("`kill -9`", SIGKILL, 0), ("`kill -9`, 30% loss", SIGKILL, 0.3), ("clean exit", SIGTERM, 0)
    header = [
        "the head's end",
        "agreed again (s)",
        "at worst",
        "id kept",
        "restarted (s)",
        "at worst",
    ]
    table(header, (row(*case) for case in cases), 1)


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
