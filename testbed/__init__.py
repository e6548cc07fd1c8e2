"""Experiments: generated scenes, and one agent for each person of a recording.

`simulator.simulate` runs them in one process on virtual time, and `processes.run_testbed` as real processes.
Both take an `experiment.Experiment` and give a `run.Run`.
"""
