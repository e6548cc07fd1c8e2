"""Stick figures that act out a few gestures, and writers of the skeleton formats. Y is down, in metres."""

import json

import numpy as np

FPS = 15
# In SBU's order: ahead, to the left, and up.
STANDING = np.array(
    [
        *[(0, 0, 1.68), (0, 0, 1.46), (0, 0, 1.24)],
        *[(0, 0.17, 1.46), (0, 0.21, 1.17), (0.04, 0.21, 0.88)],
        *[(0, -0.17, 1.46), (0, -0.21, 1.17), (0.04, -0.21, 0.88)],
        *[(0, 0.1, 1.0), (0.02, 0.11, 0.56), (0, 0.11, 0.12)],
        *[(0, -0.1, 1.0), (0.02, -0.11, 0.56), (0, -0.11, 0.12)],
    ]
)
ELBOW, HAND, KNEE, FOOT = 7, 8, 13, 14

# Which of the 15 joints stands in for each joint of the other trackers, from their SDKs' lists.
KINECT_V1 = [2, 2, 1, 0, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11, 12, 13, 14, 14]
KINECT_V2 = [*KINECT_V1, 1, 5, 5, 8, 8]
AZURE = [2, 2, 1, 1, 1, 3, 4, 5, 5, 5, 5, 1, 6, 7, 8, 8, 8, 8, 9, 10, 11, 11, 12, 13, 14, 14, *[0] * 6]


def act(gesture, seconds=2.4, before=0.0, after=0.0, fps=FPS, seed=0):
    """Times, and joints by frame, person and joint, of two people who face each other."""
    times = np.arange(0, before + seconds + after, 1 / fps)
    done = np.clip((times - before) / seconds, 0, 1)
    out = np.clip(np.minimum(done, 1 - done) * 4, 0, 1)
    joints = np.tile(STANDING, (len(times), 2, 1, 1))
    apart = np.full(len(times), 1.05)

    def move(person, joint, place, share=out):
        joints[:, person, joint] += share[:, None] * (np.array(place) - STANDING[joint])

    if gesture == "shaking_hands":
        for person in (0, 1):
            move(person, ELBOW, (0.2, -0.13, 1.24))
            move(person, HAND, (0.48, -0.01, 1.14))
            joints[:, person, HAND, 2] += 0.04 * (out == 1) * np.sin(2 * np.pi * 2.2 * times)
    elif gesture == "kicking":
        swing = np.clip(1 - np.abs(done - 0.5) * 4, 0, 1)
        move(0, KNEE, (0.42, -0.1, 0.9), swing)
        move(0, FOOT, (0.84, -0.05, 0.78), swing)
        apart += 0.15
    elif gesture == "approaching":
        apart = 2.2 - 1.6 * done
    elif gesture == "hand_waving":
        move(0, ELBOW, (0.1, -0.38, 1.33))
        move(0, HAND, (0.18, -0.4, 1.62))
        joints[:, 0, HAND, 1] += 0.13 * (out == 1) * np.sin(2 * np.pi * 1.8 * times)
        apart += 1.0
    joints[:, 1, :, :2] *= -1
    joints[:, 1, :, 0] += apart[:, None]
    camera = joints[..., [0, 2, 1]] * (1, -1, 1) + (-0.5, 0.9, 2.5)
    return times, camera + np.random.default_rng(seed).normal(0, 0.004, camera.shape)


def write_sbu(path, joints):
    path.parent.mkdir(parents=True, exist_ok=True)
    x, y, z = np.moveaxis(joints * (-1, -1, 1), -1, 0)
    scaled = np.stack([(1.28 - x) / 2.56, (0.96 - y) / 1.92, z / 1.28], -1).reshape(len(joints), -1)
    np.savetxt(path, np.column_stack([np.arange(len(joints)), scaled]), "%.6g", ",")
    return path


def write_duet(path, times, joints):
    path.parent.mkdir(parents=True, exist_ok=True)
    millimetres = 1000 * joints[:, :, AZURE].reshape(len(joints), -1)
    np.savetxt(path, np.column_stack([times * 1e6, millimetres]), "%.1f", ",", ",\n")
    return path


def write_k4abt(path, times, joints, name=lambda t, person: person + 1):
    frames = [
        {
            "timestamp_usec": round(t * 1e6),
            "bodies": [
                {"body_id": name(float(t), person), "joint_positions": (1000 * body[AZURE]).round(1).tolist()}
                for person, body in enumerate(people)
            ],
        }
        for t, people in zip(times, joints, strict=True)
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"k4abt_sdk_version": "1.1.2", "frames": frames}))
    return path
