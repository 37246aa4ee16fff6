"""The transform buffer, against matrices made by OpenCV."""

import math

import cv2
import numpy as np
import pytest
from localizers import transform

from uast_ros import InputError
from uast_ros.pipeline import transforms
from uast_ros.pipeline.transforms import (
    SECOND,
    Pose,
    TransformBuffer,
    TransformError,
    TransformPending,
)


def pose_of(turn, position):
    angle = np.linalg.norm(turn)
    return Pose(tuple(position), (*turn / angle * math.sin(angle / 2), math.cos(angle / 2)))


def matrix_of(rotation, position):
    return np.block([[rotation, np.reshape(position, (3, 1))], [np.eye(4)[3:]]])


@pytest.mark.parametrize("seed", range(5))
def test_any_two_frames_of_a_moving_tree_at_any_moment(seed):
    random, buffer, truth = np.random.default_rng(seed), TransformBuffer(), [np.eye(4)]
    moment = random.uniform(0, 0.9)
    for child in range(1, 9):
        parent, static = random.integers(child), random.random() < 0.3
        axis, start, speed = random.normal(size=(3, 3))
        for time in [0] if static else random.permutation(10) / 10:
            pose = pose_of(axis * (1 + time), start + speed * time)
            # Either sign of a quaternion, and either spelling of a name, means the same.
            pose = Pose(pose.position, tuple(np.multiply(pose.orientation, random.choice([1, -1]))))
            buffer.add(transform(f"/{parent}", f"{child}", pose, round(time * SECOND)), static)
        time = 0 if static else moment
        step = matrix_of(cv2.Rodrigues(axis * (1 + time))[0], start + speed * time)
        truth.append(truth[parent] @ step)
    for a, b in np.ndindex(9, 9):
        found = buffer.lookup(f"{a}", f"/{b}", round(moment * SECOND))
        expected = np.linalg.inv(truth[a]) @ truth[b]
        assert matrix_of(found.rotation, found.position) == pytest.approx(expected, abs=1e-6)


def buffer_with(*seconds, child="base"):
    buffer = TransformBuffer()
    for time in seconds:
        buffer.add(transform("odom", child, Pose((time, 0, 0)), round(time * SECOND)), False)
    return buffer


@pytest.mark.parametrize(
    ("samples", "kind", "cause"),
    [
        ([], TransformError, "'base' leads up to 'base', and 'odom' to 'odom'"),
        ([99.9, 99.98], TransformPending, "'odom' to 'base' is 0.020 s behind"),
        ([90, 90.1], TransformError, "9.900 s behind"),
        ([3600, 3600.1], TransformError, "one clock"),
        ([99.5, 100.5], TransformError, "gap of 1.00 s"),
        ([99.9, 100.1, 50], TransformError, "50.000 s behind"),  # The clock went back.
    ],
)
def test_no_pose_is_better_than_a_stale_one(samples, kind, cause):
    with pytest.raises(kind, match=cause) as caught:
        buffer_with(*samples).lookup("odom", "base", 100 * SECOND)
    assert caught.type is kind


def test_it_recovers_from_a_stray_stamp_and_forgets_an_earlier_pass_of_a_bag():
    buffer = buffer_with(99.8, 1e6, 99.9, 100.1)
    assert buffer.lookup("odom", "base", 100 * SECOND).position[0] == pytest.approx(100)
    buffer = buffer_with(*np.arange(99, 105, 0.1))
    buffer.rewind(100 * SECOND)
    with pytest.raises(TransformError, match="nothing"):
        buffer.lookup("odom", "base", 100 * SECOND)


def test_bad_transforms_and_loops_are_named():
    buffer = buffer_with(1)
    for bad in Pose((math.nan, 0, 0)), Pose(orientation=(0, 0, 0, 0)):
        with pytest.raises(InputError, match="'odom' to 'base'"):
            buffer.add(transform("odom", "base", bad, SECOND), False)
    assert buffer.lookup("odom", "base", SECOND).position == (1, 0, 0)
    buffer.add(transform("base", "odom", Pose()), True)
    with pytest.raises(TransformError, match="loop"):
        buffer.lookup("odom", "base", SECOND)


def test_memory_is_bounded_and_static_frames_stay(monkeypatch):
    monkeypatch.setattr(transforms, "MAX_FRAMES", 20)
    monkeypatch.setattr(transforms, "MAX_SAMPLES", 50)
    for step, kept in (0.4, 26), (0.001, 50):
        assert len(buffer_with(*np.arange(100) * step)._links["base"].poses) == kept
    buffer = TransformBuffer()
    buffer.add(transform("base", "camera", Pose((0, 0, 1))), True)
    for number in range(100):
        buffer.add(transform("odom", f"marker_{number}", Pose(), number), False)
        buffer.add(transform("odom", "base", Pose(), number), False)
    assert len(buffer._links) == 20 and buffer.lookup("odom", "camera", 60).position == (0, 0, 1)
