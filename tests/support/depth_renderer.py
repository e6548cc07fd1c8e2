"""Synthetic depth images of people and furniture, by ray casting. It shares no code with the tracker.

    frames = [(t, {"ana": (x, y, heading), "bo": ...}), ...]      # evenly spaced, in the room's frame
    write_folder(folder, frames, pinhole(160, 120, x=0, y=0, heading=0))

The room's frame has z up. A camera left at the origin looks along +x, and sees people 1.2 to 5 m ahead.
"""

import json
import zlib
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from depth_shapes import BALL, BOX, Body, box, rotation

NOBODY = -1


class Camera:
    """Axes X right, Y down, Z forward. `lens` is what camera.json says; angles are radians."""

    def __init__(
        self, lens, x=0.0, y=0.0, heading=0.0, z=2.21, tilt=0.6458, roll=0.0, reach=5.5, hexagon=False
    ):
        self.lens, self.reach, self.origin = lens, reach, np.array([x, y, z], float)
        level = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])
        self.to_room = rotation(2, heading) @ rotation(1, tilt) @ rotation(0, roll) @ level
        v, u = np.mgrid[: lens["height"], : lens["width"]]
        bent = np.stack([(u - lens["cx"]) / lens["fx"], (v - lens["cy"]) / lens["fy"]], -1)
        straight = bent.copy()
        for _ in range(30 if "distortion" in lens else 0):
            straight += bent - self.bend(straight)
        self.rays = (np.dstack([straight, np.ones(u.shape)]) @ self.to_room.T).astype("f4")
        across, down = abs(2 * u / lens["width"] - 1), abs(2 * v / lens["height"] - 1)
        self.lit = across + 0.5 * down < 1.08 if hexagon else np.ones(u.shape, bool)

    def bend(self, xy):
        k1, k2, p1, p2, k3, k4, k5, k6 = self.lens.get("distortion", [0] * 8)
        x, y = xy[..., 0], xy[..., 1]
        r = x * x + y * y
        gain = (1 + k1 * r + k2 * r**2 + k3 * r**3) / (1 + k4 * r + k5 * r**2 + k6 * r**3)
        u = x * gain + 2 * p1 * x * y + p2 * (r + 2 * x * x)
        return np.stack([u, y * gain + 2 * p2 * x * y + p1 * (r + 2 * y * y)], -1)

    def pixels(self, points):
        """Rows and columns of the points that are in the camera's field and range."""
        local = (points - self.origin) @ self.to_room
        local = local[(local[:, 2] > 0.3) & (local[:, 2] < self.reach)]
        flat = local[:, :2] / local[:, 2:]
        flat = self.bend(flat[np.hypot(*flat.T) < 1.7])
        u = np.rint(flat[:, 0] * self.lens["fx"] + self.lens["cx"]).astype(int)
        v = np.rint(flat[:, 1] * self.lens["fy"] + self.lens["cy"]).astype(int)
        inside = (u >= 0) & (u < self.lens["width"]) & (v >= 0) & (v < self.lens["height"])
        u, v = u[inside], v[inside]
        return v[self.lit[v, u]], u[self.lit[v, u]]


def pinhole(width=320, height=240, focal=None, **place):
    focal = focal or 0.7 * width
    lens = {"width": width, "height": height, "fx": focal, "fy": focal}
    return Camera(lens | {"cx": (width - 1) / 2, "cy": (height - 1) / 2}, **place)


def kinect(calibration, binning=1, **place):
    """The narrow mode of the Azure Kinect whose factory calibration is in the given file."""
    depth_camera = json.loads(Path(calibration).read_text())["CalibrationInformation"]["Cameras"][0]
    cx, cy, fx, fy, k1, k2, k3, k4, k5, k6, _, _, p2, p1 = depth_camera["Intrinsics"]["ModelParameters"]
    lens = {"width": 640 // binning, "height": 576 // binning}
    lens |= {"fx": fx * 1024 / binning, "fy": fy * 1024 / binning}
    lens |= {"cx": (cx * 1024 - 192) / binning - 0.5, "cy": (cy * 1024 - 180) / binning - 0.5}
    return Camera(lens | {"distortion": [k1, k2, p1, p2, k3, k4, k5, k6]}, hexagon=True, **place)


def cast(origin, rays, solids):
    """How far along each ray the first solid is. A solid is (kind, centre, its half axes as columns)."""
    nearest = np.full(len(rays), np.inf, "f4")
    for kind in {solid[0] for solid in solids}:
        centres, axes = (np.array([s[part] for s in solids if s[0] == kind]) for part in (1, 2))
        to_unit = np.linalg.inv(axes)
        o = np.einsum("kij,kj->ik", to_unit, origin - centres).astype("f4")[..., None]
        d = to_unit.astype("f4").transpose(1, 0, 2) @ rays.T
        curved = 3 if kind == BALL else 0 if kind == BOX else 2
        enter, leave = 0.05, np.inf
        with np.errstate(all="ignore"):
            if curved:
                a, b = (d[:curved] ** 2).sum(0), (d[:curved] * o[:curved]).sum(0)
                root = np.sqrt(b * b - a * ((o[:curved] ** 2).sum(0) - 1))
                enter, leave = (-b - root) / a, (-b + root) / a
            for axis in range(curved, 3):
                middle, half = -o[axis] / d[axis], abs(1 / d[axis])
                enter, leave = np.maximum(enter, middle - half), np.minimum(leave, middle + half)
            nearest = np.minimum(nearest, np.where((enter <= leave) & (enter > 0.05), enter, np.inf).min(0))
    return nearest


def draw(camera, depth, solids, step=4):
    """Add solids to a depth image, and return the pixels that they won."""
    centres = np.array([solid[1] for solid in solids]) - camera.origin
    sizes = np.linalg.norm([solid[2] for solid in solids], axis=1)
    radii = np.where([s[0] == BALL for s in solids], sizes.max(1), np.linalg.norm(sizes, axis=1))
    ranges = np.linalg.norm(centres, axis=1)
    spread = np.where(radii < ranges, np.arcsin(np.minimum(radii / ranges, 1)), 3) + step / camera.lens["fx"]
    coarse = camera.rays[::step, ::step].reshape(-1, 3)
    cosines = (centres / ranges[:, None]).astype("f4") @ (coarse / np.linalg.norm(coarse, axis=1)[:, None]).T
    near = (cosines > np.cos(np.minimum(spread, np.pi))[:, None]).any(0).reshape(depth[::step, ::step].shape)
    pixels = np.flatnonzero(near.repeat(step, 0).repeat(step, 1)[: depth.shape[0], : depth.shape[1]])
    rays = camera.rays.reshape(-1, 3)[pixels]
    hits = np.concatenate(
        [cast(camera.origin, part, solids) for part in np.array_split(rays, len(rays) // 3000 + 1)]
    )
    won = hits < depth.flat[pixels]
    depth.flat[pixels[won]] = hits[won]
    return pixels[won]


def empty_room(camera, furniture=()):
    """The exact depth of the floor and the furniture, which is a list of lists of solids."""
    fall = -camera.rays[..., 2]
    depth = np.where(fall > 1e-3, camera.origin[2] / np.maximum(fall, 1e-3), np.inf).astype("f4")
    for solids in furniture:
        draw(camera, depth, solids)
    return depth


def with_people(camera, room, figures):
    """The exact depth, and for each pixel the index of the figure that it shows."""
    depth, owner = room.copy(), np.full(room.shape, NOBODY, "i1")
    for index, solids in enumerate(figures):
        owner.flat[draw(camera, depth, solids)] = index
    return depth, owner


def shares_in_view(camera, owner, index, solids):
    """The share of a figure's silhouette that is in the camera's field, and that is also not hidden."""
    middle = np.mean([solid[1] for solid in solids], axis=0)
    away = (middle - camera.origin) * [1, 1, 0]
    away /= np.linalg.norm(away)
    across, up = (
        grid.reshape(-1, 1) for grid in np.meshgrid(np.arange(-0.5, 0.5, 0.05), np.arange(-0.3, 2.1, 0.06))
    )
    rays = middle * [1, 1, 0] + across * [-away[1], away[0], 0] + up * [0, 0, 1] - camera.origin
    hits = cast(camera.origin, rays.astype("f4"), solids)
    surface = camera.origin + rays[np.isfinite(hits)] * hits[np.isfinite(hits), None]
    pixels = camera.pixels(surface)
    return len(pixels[0]) / max(len(surface), 1), np.sum(owner[pixels] == index) / max(len(surface), 1)


@dataclass
class Sensor:
    """What a real sensor does to the exact depth."""

    noise: float = 0.003
    """Metres, for each metre of range."""
    speckle: float = 0.01
    """The share of pixels that drop out alone."""
    patches: float = 0.03
    """The share of the image lost in patches, as on dark cloth, hair and screens."""
    edges: float = 0.5
    """The share of pixels on an edge that are lost. A fifth as many float between the two surfaces."""

    def read(self, camera, exact, rng):
        """Millimetres, with 0 for no reading."""
        depth = np.minimum(exact, 60)
        chance = rng.random(depth.shape, "f4")
        beside = np.roll(depth, 1, rng.integers(2))
        edge = abs(beside - depth) > 0.15
        floating = edge & (chance > 1 - self.edges / 5)
        depth[floating] += (beside - depth)[floating] * rng.random(floating.sum(), "f4")
        lost = chance < self.speckle + edge * np.float32(self.edges) + np.maximum(
            depth / camera.reach - 0.8, 0
        )
        cell = max(2, round(camera.lens["fx"] / 45))
        coarse = rng.random((depth.shape[0] // cell + 1, depth.shape[1] // cell + 1)) < self.patches
        lost |= coarse.repeat(cell, 0).repeat(cell, 1)[: depth.shape[0], : depth.shape[1]]
        lost |= ~camera.lit | (depth > camera.reach) | (depth < 0.4)
        depth *= 1000 + 1000 * self.noise * rng.standard_normal(depth.shape, "f4")
        return np.where(lost, 0, depth).astype("u2")


def some_furniture(camera):
    """A table, a cabinet as tall as a person and a far wall, clear of the middle of the view."""
    ahead = np.arctan2(camera.to_room[1, 2], camera.to_room[0, 2])
    pieces = [(2.6, 1.9, 0.72, 1.2, 0.7, 0.05), (4.4, -2.2, 0.9, 0.5, 0.6, 1.8), (5.6, 0, 1.5, 0.1, 12, 3)]
    corner = camera.origin * [1, 1, 0]
    return [[box(corner + rotation(2, ahead) @ piece[:3], piece[3:], ahead)] for piece in pieces]


def film(frames, camera, furniture=None, seed=0, sensor=None, bodies=None):
    """Yield (t, millimetres, owner, figures by name) for each (t, {name: (x, y, heading)})."""
    rng, sensor, bodies = np.random.default_rng(seed), sensor or Sensor(), {} if bodies is None else bodies
    room = empty_room(camera, some_furniture(camera) if furniture is None else furniture)
    for t, poses in frames:
        for name in poses.keys() - bodies.keys():
            bodies[name] = Body(np.random.default_rng([seed, zlib.crc32(str(name).encode())]))
        figures = {name: bodies[name].at(t, *pose) for name, pose in poses.items()}
        exact, owner = with_people(camera, room, figures.values())
        yield t, sensor.read(camera, exact, rng), owner, figures


def write_png(path, image, layout="gray16be"):
    codec = av.CodecContext.create("png", "w")
    codec.height, codec.width, codec.pix_fmt = *image.shape[:2], layout
    codec.options = {"compression_level": "1"}
    packets = codec.encode(av.VideoFrame.from_ndarray(image, format=layout)) + codec.encode(None)
    Path(path).write_bytes(b"".join(map(bytes, packets)))


def write_folder(folder, frames, camera=None, **options):
    """Write evenly spaced frames as `depth/NNNNNN.png` and `camera.json`. The options are those of `film`."""
    folder, frames, camera = Path(folder), list(frames), camera or pinhole()
    (folder / "depth").mkdir(parents=True)
    fps = (len(frames) - 1) / (frames[-1][0] - frames[0][0]) if len(frames) > 1 else None
    (folder / "camera.json").write_text(json.dumps(camera.lens | {"fps": fps, "depth_unit": "mm"}))
    for number, (_, image, _, _) in enumerate(film(frames, camera, **options)):
        write_png(folder / "depth" / f"{number:06}.png", image)
    return folder
