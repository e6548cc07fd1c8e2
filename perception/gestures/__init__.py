"""Gestures from skeletons.

`spotter.Spotter` finds them in a stream, and `recordings.find_gestures` in files. `training.train_gestures`
fits a model. `vocabulary` names them. Only `deep` and `architectures`, the paper's networks, need PyTorch.
"""
