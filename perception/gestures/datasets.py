"""Clips to judge or to learn from: folders of recordings, and packed sets of one-person clips."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...records.errors import InputError
from ...records.files import AnyPath
from ...records.skeletons import FORMATS, JOINT_COUNTS, SkeletonFrame, read_skeletons
from .body import Floats, followed
from .vocabulary import SBU, TWELVE

SBU_FOLDS = (
    "s01s02 s03s04 s05s02 s06s04",
    "s02s03 s02s07 s03s05 s05s03",
    "s01s03 s01s07 s07s01 s07s03",
    "s02s01 s02s06 s03s02 s03s06",
    "s04s02 s04s03 s04s06 s06s02 s06s03",
)
FOLDS = len(SBU_FOLDS)


class Clip(NamedTuple):
    """One labelled take, with its joints as the tracker gave them: by frame, person and joint."""

    times: Floats
    joints: Floats
    gesture: str
    group: str
    """Who performs. A group is never on both sides of a fold."""
    source: str = ""
    action: str = ""
    """The publisher's own name for it, which tells one kind of `none` from another."""


def clip_files(folder: AnyPath, format: str | None = None) -> list[Path]:
    """The recordings anywhere below a folder, without the notes and hidden files that lie among them."""
    root = Path(folder)
    endings = [ending for ending, name in FORMATS.items() if format in (None, name)]
    files = [
        path
        for path in sorted(root.rglob("*"))
        if not any(part.startswith(".") for part in path.relative_to(root).parts)
        and path.stem.lower() not in ("readme", "license", "licence", "source")
        and path.is_file()
        and not _is_result(path)
    ]
    found = [path for path in files if path.suffix.lower() in endings]
    if format and not found:
        found = [path for path in files if path.suffix.lower() in FORMATS]
    if not found:
        raise InputError(f"{folder} holds no skeleton recordings. Their names end in {', '.join(endings)}.")
    return found


def load_clips(paths: Iterable[AnyPath], format: str | None = None, fps: float | None = None) -> list[Clip]:
    clips: list[Clip] = []
    for path in dict.fromkeys(Path(each).resolve() for each in paths):
        if not path.exists():
            raise InputError(f"{path} does not exist. Give a folder of labelled clips.")
        packed = path / "clips.npz" if path.is_dir() else path
        if packed.suffix == ".npz" and packed.is_file():
            clips += _packed(packed)
        elif path.is_dir():
            clips += [_labelled(f, path, read_skeletons(f, format, fps)) for f in clip_files(path, format)]
        else:
            raise InputError(f"{path} is one recording. Give a folder laid out as GESTURE/PERSON/FILE.")
    return [clip for clip in clips if len(clip.times) > 1 and clip.joints.shape[1]]


def folds(clips: list[Clip]) -> list[int]:
    """Each clip's fold: SBU's published ones, and for other sets their groups dealt out in turn."""
    dealt = {group: fold for fold, groups in enumerate(SBU_FOLDS) for group in groups.split()}
    others = sorted({clip.group for clip in clips} - dealt.keys())
    dealt |= {group: index % FOLDS for index, group in enumerate(others)}
    return [dealt[clip.group] for clip in clips]


def main_people(joints: Floats) -> list[int]:
    """The two people who are in view longest."""
    frames = np.isfinite(joints[..., 0]).any(2).sum(0)
    return sorted(np.argsort(-frames, kind="stable")[:2].tolist())


def _is_result(path: Path) -> bool:
    with path.open("rb") as file:
        return b"clip,start,end," in file.read(20)


def _labelled(file: Path, root: Path, frames: list[SkeletonFrame]) -> Clip:
    if sbu := re.search(r"/(s\d\ds\d\d)/0([1-8])/[^/]+/[^/]+$", file.as_posix()):
        group, gesture = sbu[1], SBU[int(sbu[2]) - 1]
    elif duet := re.fullmatch(r"([A-Z]{2})(0[1-9]|1[0-2])(\d\d)", file.parent.name):
        group, gesture = duet[1] + duet[3], TWELVE[int(duet[2]) - 1]
    elif len(parts := file.relative_to(root).parts) > 1:
        group, gesture = parts[1] if len(parts) > 2 else "/".join(parts), parts[0]
    else:
        raise InputError(f"{file} has no label. Put it in a folder that is named after its gesture.")
    seen = followed(frames)
    return Clip(
        seen.times - seen.times[0],
        seen.joints[:, main_people(seen.joints)],
        gesture,
        group,
        root.name,
        gesture,
    )


def _packed(path: Path) -> list[Clip]:
    """One-person clips, end to end in millimetres. Those marked `unclear` are left out."""
    source = path.parent.name
    try:
        with np.load(path, allow_pickle=False) as file:
            joints: Floats = np.ascontiguousarray(file["joints"], np.float32) / np.float32(1000)
            if joints.shape[1] not in JOINT_COUNTS or joints.shape[2:] != (3,):
                raise ValueError(f"its joints have the shape {joints.shape}")
            if joints.shape[1] == 15 and "joint_names" in file and file["joint_names"][8] == "torso":
                joints = joints[
                    :, [0, 1, 8, 5, 6, 7, 2, 3, 4, 12, 13, 14, 9, 10, 11]
                ]  # KARD's order to SBU's
            starts, ends = file["offsets"][:-1] + file.get("start", 0), file["offsets"][1:]
            names = (file[key].astype(str).tolist() for key in ("gesture", "subject", "label"))
            fps, clips = float(file["fps"]), list[Clip]()
            for start, end, gesture, who, action in zip(starts, ends, *names, strict=True):
                take = joints[start:end, None]
                clips.append(
                    Clip(np.arange(len(take)) / fps, take, gesture, f"{source}/{who}", source, action)
                )
    except Exception as error:  # numpy, zipfile and zlib each have their own ways to refuse a file
        raise InputError(f"{path} is not a set of clips ({error}). See docs/gestures.md.") from error
    return [clip for clip in clips if clip.gesture != "unclear"]
