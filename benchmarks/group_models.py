"""The recipe of the shipped group models. Run this file to rebuild them."""

from functools import cache

import numpy as np
from bench import DATA, needs_data
from parties import Party

from ospace.perception.groups.examples import EPISODE_S, VARIATIONS, Recording, examples
from ospace.perception.groups.model import FILES, save
from ospace.perception.groups.training import fit_gmm, fit_learned
from ospace.records.groups import Groups
from ospace.records.pose import Frame
from ospace.records.tracks import Tracks
from ospace.testbed.scene import generate

STANDING = ["salsa_poster", "cocktail_party", "coffeebreak_seq1"]
WALKING = ["eth", "zara01", "zara02", "students03"]
# coffeebreak_seq1 has only eight distinct groups.
WEIGHTS = (
    dict(zip(STANDING, [2, 2, 1], strict=True)) | dict.fromkeys(WALKING, 2) | {"parties": 8, "scenes": 2}
)


def joined(name, episodes):
    """One recording from short ones, each of other people and in an episode of its own."""
    frames, labels = [], []
    for number, episode in enumerate(episodes):
        for frame, groups in episode:
            t, ids = number * EPISODE_S + frame.t, [f"{number}.{person}" for person in frame.ids]
            frames.append(Frame.of(t, ids, frame.xy, frame.heading))
            if groups:
                labels.append((t, {new: groups[old] for new, old in zip(ids, frame.ids, strict=True)}))
    return Recording(name, Tracks.from_frames(frames), Groups.from_frames(labels))


def scene(seed):
    people, size = [(20, None), (20, 10), (30, 50), (12, 8), (30, 25), (20, 50)][seed % 6]
    made = generate(people, 1.5, size, seed=1000 + seed, moving_share=0.4, rate=2.5)
    return zip(made.tracks.frames(), (groups for _, groups in made.groups.frames()), strict=True)


@cache
def recording(name):
    if name == "parties":
        rng = np.random.default_rng(0)
        # Many short parties: from a few long ones, a model learns the habits that those happened to draw.
        return joined(name, (Party(rng).frames(45) for _ in range(1500)))
    if name == "scenes":
        return joined(name, map(scene, range(18)))
    return Recording.read(DATA / ("standing" if name in STANDING else "walking") / name)


@cache
def varied(name):
    rng = np.random.default_rng(1)
    return [examples(recording(name), variation, rng) for variation in VARIATIONS]


def build(method, without=(), seed=0):
    """The shipped recipe, less some recordings. `gmm` sees only the standing ones, as they are."""
    names = [name for name in (WEIGHTS if method == "learned" else STANDING) if name not in without]
    sets = [
        (each, WEIGHTS[name]) for name in names for each in varied(name)[: None if method == "learned" else 1]
    ]
    weighted = [(each, np.full(len(each.t), weight / len(each.t))) for each, weight in sets]
    return (fit_learned if method == "learned" else fit_gmm)(weighted, np.random.default_rng(seed))


if __name__ == "__main__":
    needs_data()
    for method, path in FILES.items():
        save(path, method, build(method))
        print(path)
