"""The camera's motion, trajectories, and the loop's durations."""

import numpy as np
import pytest
from scenes import scene

from uast_ros import Box, Frame, InputError, State
from uast_ros.tracking.camera_motion import CameraMotion, estimated_motion, thumbnail
from uast_ros.tracking.config import TrackerConfig
from uast_ros.tracking.stability import Stability, TrackState
from uast_ros.tracking.trajectory import Trajectory

CONFIG = TrackerConfig()
WIDE = scene(("cat", 300, 200), ("cup", 600, 350), ("face", 450, 120), size=(900, 560))[0]


def motion_between(before, after):
    frames = [Frame.from_array(picture) for picture in (before, after)]
    return estimated_motion(*map(thumbnail, frames), frames[1])


def yaw(angle):
    camera = np.array([[400, 0, 320], [0, 400, 200], [0, 0, 1.0]])
    c, s = np.cos(angle), np.sin(angle)
    return camera @ np.array([[c, 0, -s], [0, 1, 0], [s, 0, c]]) @ np.linalg.inv(camera)


@pytest.mark.parametrize("seed", range(8))
def test_a_shift_of_the_picture_is_measured(seed):
    x, y = np.random.default_rng(seed).integers(-1, 2, 2) * (4 + 10 * seed)
    motion = motion_between(WIDE[80:480, 130:770], WIDE[80 + y : 480 + y, 130 + x : 770 + x])
    assert not motion.is_cut
    assert abs(motion.shift_at(0j) + complex(x, y)) < 3 + 0.15 * abs(complex(x, y))


def test_another_scene_is_a_cut_and_a_plain_picture_is_not():
    black = np.zeros_like(WIDE)
    assert motion_between(WIDE, WIDE[::-1, ::-1]).is_cut and motion_between(WIDE, black).is_cut
    assert not motion_between(black, black).is_cut


@pytest.mark.parametrize("seed", range(10))
def test_a_trajectory_keeps_its_own_velocity_whatever_the_camera_does(seed):
    rng = np.random.default_rng(seed)
    velocity, interval = complex(*rng.uniform(-90, 90, 2)), rng.choice([1 / 10, 1 / 60])
    box = Box(*rng.uniform(20, 200, 4))
    trajectory = Trajectory(CONFIG, box)
    for frame in range(20):
        shift, homography = rng.uniform(-30, 30, 2), np.eye(3)
        homography[:2, 2] = shift
        box = box.moved(complex(*shift) + velocity * interval)
        trajectory.advance(CameraMotion(homography, 0.1), interval)
        if frame < 10:
            trajectory.observe(box)
    assert trajectory.predicted == pytest.approx(box)
    assert trajectory.log_likelihood(box) > trajectory.log_likelihood(box.moved(50))


def test_a_trajectory_survives_a_whole_turn_of_the_camera():
    box = Box(300, 180, 40, 40)
    trajectory, in_view = Trajectory(CONFIG, box), []
    for _ in range(40):
        trajectory.advance(CameraMotion(yaw(2 * np.pi / 40), 0.0), 0.01)
        in_view.append(bool(trajectory.predicted.clipped(640, 400).area))
    assert not any(in_view[5:34]) and trajectory.predicted == pytest.approx(box)


@pytest.mark.parametrize("rate", [10, 30, 60, 240])
def test_states_change_after_the_same_time_at_any_frame_rate(rate):
    stability = Stability(CONFIG)
    missed = [stability.miss(1 / rate) for _ in range(rate)].index(TrackState.LOST) + 1
    seen = [stability.hit(True, 1 / rate) for _ in range(rate)].index(TrackState.STABLE) + 1
    assert missed == seen == max(round(0.1 * rate), 2)


def test_a_measured_camera_motion_carries_the_box_over_a_leap(tracker):
    picture, box = scene(("cat", 600, 200, 0.3), size=(1000, 400))
    tracker.add(picture[:, :640], box)
    [estimate] = tracker.update(
        picture[:, 360:], camera_motion=[[1, 0, -360], [0, 1, 0], [0, 0, 1]]
    )
    assert estimate.state is State.TRACKING and estimate.box.overlap(box.moved(-360)) > 0.6
    with pytest.raises(InputError, match="invertible 3x3"):
        tracker.update(picture[:, 360:], camera_motion=np.zeros((3, 3)))


def test_a_gate_refuses_a_find(tracker):
    picture, box = scene(("cat", 200, 200))
    tracker.add(picture, box)
    for _ in range(5):
        tracker.update(scene()[0])
    refused = [tracker.update(picture, gates={"target": lambda _: False})[0] for _ in range(8)]
    assert {estimate.state for estimate in refused} == {State.LOST}
    assert [tracker.update(picture)[0] for _ in range(15)][-1].state is State.TRACKING
