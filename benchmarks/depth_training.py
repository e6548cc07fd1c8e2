"""Rebuilds perception/models/depth.npz from rendered rooms alone. Needs PyTorch, and no recording.

python benchmarks/depth_training.py [--rooms N] [--epochs N] [--cache FOLDER]
"""

import argparse
import sys
from pathlib import Path

from bench import ROOT

sys.path.insert(0, str(ROOT / "tests" / "support"))

import depth_renderer as render
import depth_shapes as shapes
import numpy as np
from scipy import ndimage

from ospace.perception.depth import finder
from ospace.perception.depth.floor import Floor
from ospace.perception.depth.lens import Lens, Pinhole, Shot
from ospace.perception.modelfile import SHIPPED, save_model

FIRST_SEED = 1_000_000
"""The benchmark and the tests use seeds below this."""
ROOMS_IN_A_BATCH = 250


def random_room(rng):
    u = rng.uniform
    z = u(0.9, 1.7) if rng.random() < 0.25 else u(1.8, 3.1)
    tilt = np.clip(np.arctan2(z - 1, u(1.5, 4)) + rng.normal(0.05, 0.13), -0.1, 1.15)
    focal, slope = 140 if rng.random() < 0.75 else u(70, 140), u(0.52, 0.75)
    size = int(2 * focal * slope), int(2 * focal * slope * u(0.72, 0.9))
    place = {"z": z, "tilt": tilt, "roll": rng.normal(0, 0.07), "reach": u(4.5, 9)}
    camera = render.pinhole(*size, focal, hexagon=rng.random() < 0.3, **place)
    if rng.random() < 0.4:  # the blank border of a registered image
        camera.lit[: rng.integers(1, 10)] = camera.lit[:, -rng.integers(1, 10) :] = False
    spots = [(x, x * u(-slope, slope)) for x in u(1.6, 8, rng.integers(2, 16))]
    pieces = [shapes.furniture(rng, *spot) for spot in spots]
    for bearing in (u(-0.6, 0.6), u(0.9, 1.7), -u(0.9, 1.7)):
        if rng.random() < 0.6:
            reach = u(3.5, 8) if abs(bearing) < 0.7 else u(1, 4)
            pieces.append(
                [shapes.box(shapes.rotation(2, bearing) @ [reach, 0, 1.5], (0.1, u(1, 12), 3), bearing)]
            )
    return camera, render.empty_room(camera, pieces), spots, slope


def random_crowd(rng, spots, slope):
    people = []
    for _ in range(rng.integers(2, 10)):
        x = rng.uniform(0.5, 3.5) if rng.random() < 0.5 else rng.uniform(2, 6.5)
        y = (x * slope + 0.4) * rng.uniform(-1, 1)
        if people and rng.random() < 0.5:
            x, y = np.add(people[-1][1:3], rng.normal(0, 0.45, 2))
        others = spots + [person[1:3] for person in people]
        if x > 0.4 and min(np.hypot(x - a, y - b) for a, b in others) > 0.4:
            kind = rng.choice(["adult", "child", "seated", "plain"], p=[0.79, 0.03, 0.06, 0.12])
            height = rng.uniform(1.15, 1.5) if kind == "child" else None
            body = shapes.Body(rng, height, seated=kind == "seated", plain=kind == "plain")
            body.stride = rng.uniform(0, 0.45) * rng.integers(2) * (kind != "seated")
            people.append((body, x, y, rng.uniform(-np.pi, np.pi)))
    return people


def roughened(rng, exact, owner):
    """Folds of cloth, ragged and swollen outlines, and the shadows and lost regions of structured light."""

    def blotches(size):
        field = ndimage.gaussian_filter(rng.standard_normal(exact.shape, "f4"), size, truncate=2)
        return field / field.std()

    rows, columns = np.indices(exact.shape)
    ragged = rng.uniform(0, 0.7)
    rows = np.clip(np.rint(rows + ragged * blotches(1)), 0, exact.shape[0] - 1).astype(int)
    columns = np.clip(np.rint(columns + ragged * blotches(1)), 0, exact.shape[1] - 1).astype(int)
    if rng.random() < 0.3:
        columns = np.where(exact[rows, columns - 1] < exact[rows, columns] - 0.2, columns - 1, columns)
    depth, owner = np.minimum(exact[rows, columns], 50), owner[rows, columns]
    depth += blotches(rng.uniform(1, 4)) * rng.uniform(0, 0.018)
    if rng.random() < 0.5:
        depth += blotches(1) * depth**2 * rng.uniform(0, 0.003)
        shifted = np.arange(depth.shape[1]) + 10 / depth
        depth[shifted < np.maximum.accumulate(shifted, axis=1) - 0.5] = np.inf
    sturdiness = np.where(
        owner < 0, rng.uniform(0.3, 3) - np.clip(depth / 3 - 1, 0, 0.7), rng.uniform(1.6, 4)
    )
    depth[blotches(rng.uniform(1, 5)) > sturdiness] = np.inf
    return depth, owner


def examples(seed):
    """Patches, their context, and the targets: person or not, three offsets in metres, and the heading."""
    rng = np.random.default_rng(seed)
    camera, room, spots, slope = random_room(rng)
    lens = Lens(**camera.lens)
    pinhole = Pinhole(lens)
    for _ in range(4):
        people = random_crowd(rng, spots, slope)
        exact, owner = render.with_people(camera, room, [body.at(0, *pose) for body, *pose in people])
        for index, (body, *_) in enumerate(people):
            if rng.random() < 0.1:  # dark hair gives no reading
                mine = np.flatnonzero(owner == index)
                heights = camera.origin[2] + camera.rays[..., 2].take(mine) * exact.take(mine)
                exact.flat[mine[heights > body.top - rng.uniform(0.03, 0.2)]] = np.inf
        exact, owner = roughened(rng, exact, owner)
        sensor = render.Sensor(*rng.uniform(0, [0.005, 0.04, 0.04, 0.7]))
        depth = pinhole.resample(Shot(0, sensor.read(camera, exact, rng), lens))
        owner = pinhole.resample(Shot(0, owner, lens, unit=1)).astype(int)
        floor = Floor(camera.to_room[2] + rng.normal(0, 0.012, 3), camera.origin[2] + rng.normal(0, 0.02))
        summits = finder.find_summits(depth, pinhole, floor)
        targets = np.zeros((len(summits.pixels), 5), "f4")
        whose, (x, y, z) = owner.take(summits.pixels), summits.points.T
        wanted = (whose >= 0) | (rng.random(len(z)) < 0.3)
        for index, (body, *pose) in enumerate(people):
            top = floor.to_floor((np.array([*pose[:2], body.top]) - camera.origin) @ camera.to_room)
            bearing = np.arctan2(y, x)
            offset = (top[0] - x + 1j * (top[1] - y)) * np.exp(-1j * bearing)
            own = (whose == index) & (abs(offset) < 0.35)
            highest = own & (z > z[own].max(initial=0) - 0.08)
            truth = np.c_[np.ones(len(z)), offset.real, offset.imag, top[2] - z, pose[2] - bearing]
            targets[highest] = truth[highest]
            # A sliver of a person is neither an example nor a counter-example.
            if np.sum((owner == index) * depth**2) / pinhole.focal**2 < 0.03:
                wanted &= ~highest
        yield summits.patches[wanted].astype("f2"), summits.context[wanted], targets[wanted]


def batch(number, cache):
    path = cache and cache / f"{number}.npz"
    if path and path.exists():
        return list(np.load(path).values())
    seeds = FIRST_SEED + number * ROOMS_IN_A_BATCH + np.arange(ROOMS_IN_A_BATCH)
    parts = [np.concatenate(part) for part in zip(*(e for s in seeds for e in examples(s)), strict=True)]
    if path:
        np.savez(path, *parts)
    return parts


def train(patches, context, targets, epochs):
    import torch
    from torch import nn
    from torch.nn import functional

    torch.manual_seed(0)
    rng, size, directions = (
        np.random.default_rng(0),
        256,
        torch.tensor(finder.DIRECTIONS, dtype=torch.float32),
    )
    layers = {"conv1": nn.Conv2d(3, 32, 4, 2), "conv2": nn.Conv2d(32, 48, 3, 2)}
    layers |= {"dense1": nn.Linear(48 * 6 * 4 + 3, 160), "dense2": nn.Linear(160, 128)}
    net = nn.ModuleDict(layers | {"output": nn.Linear(128, 4 + len(directions))})

    def forward(patch, extra):
        values = torch.from_numpy(finder.channels(patch)).permute(0, 3, 1, 2)
        values = net.conv2(net.conv1(values).relu()).relu().permute(0, 2, 3, 1).flatten(1)
        values = torch.cat([values, torch.from_numpy(extra)], 1)
        return net.output(net.dense2(net.dense1(values).relu()).relu())

    optimiser = torch.optim.AdamW(net.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 4e-3, epochs * (len(patches) // size), pct_start=0.1
    )
    for epoch in range(epochs):
        losses = []
        for rows in rng.permutation(len(patches))[: len(patches) // size * size].reshape(-1, size):
            patch, target = patches[rows].astype("f4"), targets[rows]
            patch[::2], target[::2] = patch[::2, :, ::-1], target[::2] * [1, 1, -1, 1, -1]
            with torch.autocast("cpu"):
                output = forward(patch, context[rows]).float()
            target = torch.from_numpy(target)
            person = target[:, 0] > 0
            facing = (10 * torch.cos(target[person, 4:] - directions)).softmax(1)
            parts = [
                3 * functional.binary_cross_entropy_with_logits(output[:, 0], target[:, 0]),
                functional.smooth_l1_loss(output[person, 1:4], 10 * target[person, 1:4], beta=0.3),
                0.6 * functional.cross_entropy(output[person, 4:], facing),
            ]
            optimiser.zero_grad()
            sum(parts).backward()
            optimiser.step()
            schedule.step()
            losses.append([part.item() for part in parts])
        print(f"epoch {epoch + 1}: losses {np.mean(losses, axis=0).round(3)}", flush=True)
    weights = {f"{name}_bias": layer.bias.detach().numpy() for name, layer in net.items()}
    for name, layer in net.items():
        weights[name] = layer.weight.detach().numpy().transpose((2, 3, 1, 0) if "conv" in name else (1, 0))
    sample = patches[:size].astype("f4"), context[:size]
    np.testing.assert_allclose(finder.network(weights, *sample), forward(*sample).detach(), atol=2e-3)
    return {name: array.astype("f2") for name, array in weights.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rooms", type=int, default=9000)
    parser.add_argument("--epochs", type=int, default=14)
    parser.add_argument("--cache", type=Path)
    options = parser.parse_args()
    batches = [batch(number, options.cache) for number in range(options.rooms // ROOMS_IN_A_BATCH)]
    patches, context, targets = (np.concatenate(part) for part in zip(*batches, strict=True))
    print(f"{len(patches)} patches, {targets[:, 0].sum():.0f} of them people", flush=True)
    save_model(SHIPPED / "depth.npz", "depth", train(patches, context, targets, options.epochs))
