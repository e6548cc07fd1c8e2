# pyright: reportUnknownMemberType=false
"""Depth images from files: Azure Kinect recordings, and folders of PNGs from any camera."""

import logging
import re
import struct
from collections.abc import Callable, Generator
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import av
import msgspec
import numpy as np
from av.container import InputContainer
from av.error import FFmpegError

from ...records.errors import InputError
from ...records.files import reading
from ...records.layout import UNITS_PER_METRE
from ...records.pose import Floats
from .calibration import Calibration
from .lens import Lens, Shot

log = logging.getLogger(__name__)

Reel = Generator[tuple[float, Callable[[], Shot | None]]]
"""Each frame's time, and a call that decodes it, so that a dropped frame costs next to nothing."""

FOLDER_VERSION = 1
MAX_SIDE = 4096
IMU_SAMPLE = struct.Struct("<Q3fQ3f")
"""Time and acceleration, then time and rotation."""


class CameraFile(msgspec.Struct):
    width: Annotated[int, msgspec.Meta(ge=16, le=MAX_SIDE)]
    height: Annotated[int, msgspec.Meta(ge=16, le=MAX_SIDE)]
    fx: Annotated[float, msgspec.Meta(ge=10, le=1e5)]
    fy: Annotated[float, msgspec.Meta(ge=10, le=1e5)]
    cx: float
    cy: float
    fps: Annotated[float, msgspec.Meta(ge=0.01, le=1000)] | None = None
    depth_unit: Literal["mm", "cm", "m"] | Annotated[float, msgspec.Meta(gt=0, le=1)] = "mm"
    distortion: Annotated[tuple[float, ...], msgspec.Meta(max_length=8)] = ()
    version: int = FOLDER_VERSION


def read_folder(folder: Path) -> Reel:
    description = folder / "camera.json"
    camera = _camera_file(description)
    within = folder / "depth" if (folder / "depth").is_dir() else folder
    names = [path.name for path in within.iterdir() if path.suffix.lower() == ".png" and path.name[0] != "."]
    if not names:
        raise InputError(f"{within} has no PNG files. Put the 16-bit depth images there.")
    if camera.fps is None and len(names) > 1:
        raise InputError(f'{description} does not give the frame rate. Add it, as in "fps": 30.')
    names.sort(key=_in_number_order)
    lens = Lens(camera.width, camera.height, camera.fx, camera.fy, camera.cx, camera.cy, camera.distortion)
    unit = 1 / UNITS_PER_METRE[camera.depth_unit] if isinstance(camera.depth_unit, str) else camera.depth_unit

    def decode(t: float, path: Path) -> Shot | None:
        with reading(path):
            content = path.read_bytes()
        try:
            codec = av.CodecContext.create("png", "r")
            (image,) = codec.decode(av.Packet(content)) + codec.decode(None)
        except (FFmpegError, ValueError) as error:
            if path.name != names[-1] or len(names) == 1:
                raise InputError(
                    f"{path} is not a PNG image, or is damaged. Replace or remove it."
                ) from error
            log.warning("%s was cut short. Using the frames before it.", path)
            return None
        if not image.format.name.startswith("gray16"):
            raise InputError(f"{path} is not a depth image. Save depth as 16-bit grey, with no colour map.")
        if (image.width, image.height) != (lens.width, lens.height):
            raise InputError(
                f"{path} is {image.width} by {image.height} pixels, and {description} says "
                f"{lens.width} by {lens.height}. Give the depth camera's own size and intrinsics."
            )
        return Shot(t, image.to_ndarray(), lens, unit)

    for number, name in enumerate(names):
        t = number / (camera.fps or 1)
        yield t, partial(decode, t, within / name)


def _in_number_order(name: str) -> list[str | float]:
    """frame2 comes before frame10, and 7.25 before 7.5."""
    return [float(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+(?:\.[0-9]+)?)", name))]


def _camera_file(path: Path) -> CameraFile:
    remedy = "It needs width, height, fx, fy, cx and cy in pixels, and fps."
    try:
        camera = msgspec.json.decode(path.read_text("utf-8-sig"), type=CameraFile, strict=False)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {remedy}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: {error}. {remedy}") from error
    if camera.version > FOLDER_VERSION:
        raise InputError(f"{path} has version {camera.version}, from a newer ospace. Upgrade ospace.")
    if not (1 < camera.cx < camera.width and 1 < camera.cy < camera.height):
        raise InputError(f"{path}: cx and cy are not inside the image. Give them in pixels.")
    return camera


def read_mkv(path: Path) -> Reel:
    with reading(path):
        file = path.open("rb")
    with file:
        try:
            container = av.open(file, "r", format="matroska")
        except (FFmpegError, OSError) as error:
            raise InputError(
                f"{path} is not a Matroska file, or ends in its header. Record it again."
            ) from error
        with container:
            yield from _depth_track(path, container)


def _depth_track(path: Path, container: InputContainer) -> Reel:
    remedy = "Record it with k4arecorder, with a depth mode on."
    depth = next((s for s in container.streams.video if s.metadata.get("title") == "DEPTH"), None)
    attached = next((s for s in container.streams.attachments if s.name == "calibration.json"), None)
    if depth is None or attached is None:
        raise InputError(f"{path} has no Azure Kinect depth track with its calibration. {remedy}")
    try:
        calibration = Calibration(attached.data, depth.codec_context.width, depth.codec_context.height)
    except ValueError as error:
        raise InputError(f"{path}: its calibration cannot be used: {error}. {remedy}") from error
    lens, imu = calibration.lens, [s for s in container.streams if s.metadata.get("title") == "IMU"]
    order = "<u2" if depth.codec_context.pix_fmt == "gray16le" else ">u2"
    up: Floats | None = None
    last, damaged = -1.0, False
    try:
        for packet in container.demux(depth, *imu):
            if packet.stream is not depth:
                if packet.size >= IMU_SAMPLE.size:
                    up = calibration.up(IMU_SAMPLE.unpack_from(bytes(packet))[1:4])
                continue
            t = -1.0 if packet.pts is None else float(packet.pts * packet.time_base)
            if t > last and packet.size == 2 * lens.width * lens.height:
                last, image = t, np.frombuffer(bytes(packet), order).reshape(lens.height, lens.width)
                yield t, partial(Shot, t, image, lens, up=up)
    except FFmpegError:
        damaged = True
    if last < 0:
        raise InputError(f"{path} ends before its first depth frame. Record it again.")
    if damaged or not container.duration or container.duration / av.time_base > last + 1:
        log.warning("%s was cut short. Using the %.1f s that it holds.", path, last)
