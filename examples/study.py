"""A study in pandas: what packet loss costs, and who spends most time together. The scene is synthetic."""

import pandas as pd

from ospace.records.results import read_result
from ospace.testbed.scene import generate
from ospace.testbed.simulator import simulate

scene = generate(people=8, minutes=0.5, seed=2)
runs = {loss: simulate(scene.tracks, scene.groups, loss=loss) for loss in (0.0, 0.3, 0.6)}
print(pd.DataFrame({loss: run.summary["scores"] for loss, run in runs.items()}).loc[["pair_f1", "one_view"]])

contacts = read_result(runs[0.0].groups).contacts().to_frame()
print(contacts.groupby(["a", "b"]).duration.sum().nlargest(3))
