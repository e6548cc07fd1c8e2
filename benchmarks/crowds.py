"""Many agents, and long runs, on synthetic scenes at the density of 100 people in 50 by 50 m.

python benchmarks/crowds.py [simulated|processes|packed|day]...
"""

import asyncio
import gc
import os
import sys
import time
from random import Random

import pandas as pd
from bench import table

from ospace.records.feed import Observation
from ospace.records.score import evaluate
from ospace.testbed.experiment import Cast, Experiment
from ospace.testbed.processes import run_testbed
from ospace.testbed.scene import generate
from ospace.testbed.simulator import Simulation, simulate


def scene(people, seconds, size=None):
    made = generate(people, seconds / 60, size or 5 * people**0.5, seed=903, rate=2)
    return made.tracks, made.groups


def simulated():
    def rows():
        for people in (100, 1000):
            recording, start = scene(people, 20), time.process_time()
            summary = simulate(*recording).summary
            cost = 1000 * (time.process_time() - start) / people / summary["duration_s"]
            yield people, cost, summary["messages_per_agent_s"]

    table(["simulated agents", "CPU ms per agent per second", "messages per agent per second"], rows(), 2)


def processes():
    def rows():
        for people in (100, 200):
            recording = scene(people, 60)
            real, virtual = asyncio.run(run_testbed(*recording)).summary, simulate(*recording).summary
            scores = real["scores"]["pair_f1"], virtual["scores"]["pair_f1"]
            yield people, *scores, real["cpu_cores"], real["late_s"]
            if 2 * real["cpu_cores"] > os.cpu_count():
                break  # twice as many would fall ever further behind

    table(["processes in real time", "pair_f1", "in the simulator", "cores", "latest frame (s)"], rows())


def packed():
    tracks, groups = scene(300, 6, size=18)
    run = simulate(tracks, groups, perception="labels")
    scores = evaluate(run.labels.take(run.labels.t > 3), run.views, delay=0.45)
    table(["people in 18 by 18 m", "pair_f1 after 3 s, from labels"], [(300, scores["pair_f1"])])


def day():
    """Two agents and a provider stay. Every minute a new person with an agent, and one without, call by."""
    first = pd.DataFrame({"t": [0, 0, 1, 1], "id": ["a", "b"] * 2, "x": [0, 1] * 2, "y": 0})
    cast = Cast.of(first, None, None, Experiment(providers=1, settings={"share_relations": True}))
    simulation, random = Simulation(cast), Random(0)
    hosts = {"a": (0.0, 0.0, 0.0), "b": (1.0, 0.0, 3.1)}
    for name in hosts:
        simulation.boot(name)

    def minute(number):
        guest = f"guest {number}"
        simulation.enroll(guest)
        simulation.boot(guest)
        for second in range(0, 60, 5):
            poses = hosts | {guest: (0.5, 0.8, -1.6), f"passer {number}": (random.uniform(0, 4), -0.8, 1.6)}
            for name, (x, y, heading) in poses.items():
                seen = Observation(id=name, x=x + random.gauss(0, 0.03), y=y, heading=heading)
                simulation.feed(name, [seen])
                simulation.feed(cast.providers[0], [seen])
            simulation.run_until(60 * number + second + 5)
        simulation.stop(guest, goodbye=number % 2 == 0)
        simulation.devices[cast.observer].node.picture(simulation.now)
        del simulation.identities[guest], simulation.views[:]

    def rows():
        for hour in range(24):
            for number in range(60 * hour, 60 * hour + 60):
                minute(number)
            if hour in (0, 5, 11, 17, 23):
                simulation.memo.clear()
                gc.collect()
                yield hour + 1, sys.getallocatedblocks()

    table(["simulated hours", "Python memory blocks in use"], rows())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (simulated, processes, packed, day)}
    for name in sys.argv[1:] or parts:
        parts[name]()
