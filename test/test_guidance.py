"""What the robot knows of its own motion helps the tracker, on rendered pictures."""

import numpy as np
import pytest
from localizers import camera_at, transform
from pipelines import Bench

from uast_ros import State
from uast_ros.media.bags.records import TYPES
from uast_ros.simulation import park

OUTFIT = park.Outfit(shirt=(40, 40, 220), trousers=(110, 60, 30))


def person(y):
    return park.Person(OUTFIT, np.array([8.0, y]), np.zeros(2), 0.0, 0.0)


@pytest.fixture
def bench():
    """Someone stands 8 m ahead, and has been tracked for a few frames."""
    bench = Bench(world_frame="odom", ground_height=0)
    bench.pipeline.on_camera_info(TYPES.CameraInfo(k=park.MATRIX.ravel(), width=640, height=360))
    bench.start(park.true_box(camera_at(z=6, pitch=33), person(0)))
    for step in range(8):
        show(bench, person(0), yaw=step / 10)
    return bench


def show(bench, thing, **pose):
    """Gives whether the target is TRACKING, and its box's overlap with the thing."""
    camera = camera_at(z=6, pitch=33, **pose)
    bench.pipeline.on_transforms(transform("odom", "optical", camera, bench.now + 50 * 10**6))
    bench.show(park.render(camera, [thing]))
    return bench.target.state is State.TRACKING, bench.target.box.overlap(
        park.true_box(camera, thing)
    )


def test_no_frame_is_lost_to_a_jerk_of_the_camera(bench):
    for yaw in 20, -20, 15, -10:
        tracking, overlap = show(bench, person(0), yaw=yaw)
        assert tracking and overlap > 0.5


def test_a_twin_where_the_target_cannot_be_is_refused(bench):
    """The drone has slipped sideways, so the twin shows just where the target did."""
    for step in range(2):
        show(bench, person(50), y=step / 100)
    assert not any(show(bench, person(7), y=7 + step / 100)[0] for step in range(8))
    assert [show(bench, person(0), y=3 + step / 100)[0] for step in range(6)][-1]
