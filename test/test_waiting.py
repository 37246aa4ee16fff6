"""Frames wait for their transform and depth, but never for long, and never in vain."""

import numpy as np
import pytest
from localizers import camera_at, info, transform
from pipelines import WALK, Bench
from recordings import EPOCH, header, image

from uast_ros import Frame, LostReason, State
from uast_ros.media.camera_messages import nanoseconds
from uast_ros.pipeline.parameters import Parameters
from uast_ros.pipeline.pipeline import MAX_WAITING
from uast_ros.pipeline.world import World

MS = 10**6


@pytest.fixture(scope="module")
def play():
    """Plays (arrival, kind, stamp), in ms. Gives each frame's delay, and whether it has a pose."""

    def run(*messages, **parameters):
        pipeline.deactivate()
        pipeline.parameters = Parameters(**parameters)
        pipeline.localizer.world = World()  # Transforms outlast a deactivation.
        pipeline.activate()
        pipeline.on_camera_info(info())
        bench.outputs.clear()
        start, arrivals = bench.now, {}
        for time in range(max(messages)[0] + 200):
            bench.now = start + time * MS
            for _, kind, at in sorted(m for m in messages if m[0] == time):
                stamp = EPOCH + at * MS
                if kind == "image":
                    arrivals[stamp] = bench.now
                    picture = random.integers(0, 255, (48, 64), np.uint8)
                    pipeline.on_frame(Frame.from_array(picture, stamp / 1e9), header(stamp))
                elif kind == "tf":
                    pipeline.on_transforms(transform("odom", "optical", camera_at(), stamp))
                else:
                    pipeline.on_depth(image(np.ones((48, 64), np.uint16), stamp, "16UC1"))
            pipeline.release()
        answers = [a for a in bench.answers if a.frame]
        assert [nanoseconds(a.header.stamp) for a in answers] == list(arrivals)
        delays = [(a.time - arrivals[nanoseconds(a.header.stamp)]) // MS for a in answers]
        return delays, [bool(a.world and a.world.camera) for a in answers]

    bench, random = Bench(), np.random.default_rng(0)
    pipeline = bench.pipeline
    return run


def stream(kind, stamps, delay=0):
    return [(stamp + delay, kind, stamp) for stamp in stamps]


FRAMES = stream("image", range(130, 330, 40))


def test_nothing_waits_for_an_input_that_is_not_connected_or_has_long_stopped(play):
    assert play(*FRAMES, world_frame="odom") == ([0] * 5, [False] * 5)
    assert play(*FRAMES, *stream("tf", [100]))[0] == [0] * 5
    stopped = *stream("tf", [0]), *stream("depth", [0])
    assert play(*stream("image", [600]), *stopped, world_frame="odom") == ([0], [False])


def test_a_frame_waits_just_until_its_transform_comes(play):
    poses = stream("tf", range(0, 400, 100))
    assert play(*FRAMES, *poses, world_frame="odom") == ([70, 30, 90, 50, 10], [True] * 5)
    delays, placed = play(*FRAMES, *poses, world_frame="odom", max_wait=0.04)
    assert (delays, placed) == ([40, 30, 40, 40, 10], [False, True, False, False, True])
    assert play(*FRAMES, *poses[:2], world_frame="odom") == ([100] * 5, [False] * 5)


def test_a_frame_waits_for_depth_only_if_a_better_one_is_due(play):
    assert play(*FRAMES, *stream("depth", range(50, 330, 40), delay=5))[0] == [5] * 5
    assert play(*FRAMES, *stream("depth", range(40, 330, 40)))[0] == [0] * 5  # 10 ms before each.
    slow = stream("depth", [10, 250], delay=5)
    assert play(*stream("image", range(290, 530, 40)), *slow, (495, "depth", 490))[0] == [0] * 4 + [
        45,
        5,
    ]


def test_few_frames_wait_however_fast_they_come(play):
    burst = [(50, "image", 10 + number) for number in range(30)]
    delays, _ = play(*stream("tf", [0]), *burst, world_frame="odom")
    assert delays.count(100) == MAX_WAITING and delays.count(0) == 30 - MAX_WAITING


@pytest.mark.parametrize("motion", [{}, {"yaw": 1}, {"x": 0.1}])
def test_a_frozen_picture_is_lost_if_the_camera_has_moved(motion):
    def show(picture, step):
        pose = camera_at(**{name: value * step for name, value in motion.items()})
        bench.pipeline.on_transforms(transform("odom", "optical", pose, bench.now + 50 * MS))
        bench.show(picture)

    bench = Bench(world_frame="odom")
    bench.start(WALK[0][1])
    for step in [*range(8), *range(8, -1, -1)]:  # Coming back does not make the picture live.
        show(WALK[0][0], step)
    assert bench.target.lost_reason is (LostReason.NO_FRAMES if motion else LostReason.NONE)
    assert ("camera moves" in bench.warnings["frozen"]) == bool(motion)
    for picture, _ in WALK[1:6]:
        show(picture, 0)
    assert bench.target.state is State.TRACKING
