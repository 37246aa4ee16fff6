"""How the pipeline keeps time."""

import pytest
from pipelines import WALK, Bench

from uast_ros import LostReason, State


@pytest.fixture
def bench():
    """One target, followed for a few frames."""
    bench = Bench(box=str(WALK[0][1]))
    for picture, _ in WALK[:4]:
        bench.show(picture)
    return bench


def seconds_until_lost(bench):
    began = bench.now
    while bench.target.state is not State.LOST:
        bench.wait(0.05)
    assert bench.target.lost_reason is LostReason.NO_FRAMES
    return (bench.now - began) / 1e9


@pytest.mark.parametrize(("seconds", "state"), [(2, State.TRACKING), (3600, State.LOST)])
def test_time_spent_inactive_counts(bench, seconds, state):
    bench.pipeline.deactivate()
    bench.now += seconds * 10**9
    bench.pipeline.activate()
    assert bench.target.time_since_seen == seconds
    for picture, _ in WALK[4:10]:
        bench.show(picture)
    assert bench.target.state is state
    if state is State.LOST:
        assert bench.target.lost_reason is LostReason.EXPIRED
        assert bench.target.time_since_seen == pytest.approx(3600, abs=1)


def test_stalls_do_not_lengthen_the_timeout():
    bench = Bench()
    for picture, _ in WALK[:4]:
        bench.show(picture, after=3)
    bench.start(WALK[3][1])
    bench.show(WALK[4][0])
    assert 0.5 < seconds_until_lost(bench) <= 0.65


def test_a_slow_camera_gets_at_most_a_second_more():
    bench = Bench()
    for picture, _ in WALK[:2]:
        bench.show(picture, after=1)
    bench.start(WALK[1][1])
    for picture, _ in WALK[2:6]:
        bench.show(picture, after=1)
    assert all(answer.frame for answer in bench.answers)
    assert 1.5 < seconds_until_lost(bench) <= 1.65


def test_our_own_slowness_is_no_outage(bench):
    def slow_update(frame, *rest, update=bench.pipeline.tracker.update, **options):
        bench.now += 2 * 10**9
        return update(frame, *rest, **options)

    bench.pipeline.tracker.update = slow_update
    for number, (picture, _) in enumerate(WALK[4:8]):
        bench.show(picture, after=0, stamp=bench.answers[0].time + (4 + number) * 5 * 10**7)
        bench.pipeline.tick()  # The timer goes before the frame that is waiting.
    bench.now += 2 * 10**9  # The process is held up between two frames.
    bench.pipeline.tick()
    assert all(answer.frame for answer in bench.answers)
    assert seconds_until_lost(bench) <= 0.1


def test_a_repeated_frame_is_not_new(bench):
    stamp, frames = bench.now, bench.pipeline.frames
    for _ in range(12):
        bench.show(WALK[3][0].copy(), stamp=stamp)
    assert bench.pipeline.frames == frames and bench.target.lost_reason is LostReason.NO_FRAMES
    assert "repeats one frame" in bench.warnings["frozen"]
    changed = WALK[3][0].copy()
    changed[0, 0, 0] ^= 1
    bench.show(changed, stamp=stamp)
    assert bench.pipeline.frames == frames + 1


def test_a_still_picture_under_new_stamps_is_tracked_with_a_warning(bench):
    for _ in range(9):
        bench.show(WALK[3][0])
    assert "frozen" not in bench.warnings
    bench.show(WALK[3][0], after=0.1)
    assert bench.target.state is State.TRACKING and "frozen" in bench.warnings["frozen"]


def test_repeats_that_wait_for_a_side_input_do_not_put_off_the_timeout(bench):
    bench.pipeline.localizer.pending = lambda header, parameters: True
    stamp = bench.now
    for _ in range(16):
        bench.show(WALK[3][0], stamp=stamp)
    assert bench.pipeline.waiting and bench.target.lost_reason is LostReason.NO_FRAMES


def test_the_generation_rises_across_a_cleanup(bench):
    bench.pipeline.cleanup()
    bench.pipeline.configure()
    bench.pipeline.activate()
    bench.show(WALK[0][0])
    assert bench.target.generation == 2


def test_sim_time_that_begins_or_goes_back_expires_nothing():
    bench = Bench()
    bench.now = 0
    bench.start(WALK[0][1])
    for bench.now in 10**18, 10**17:
        bench.pipeline.tick()
    bench.show(WALK[0][0])
    assert bench.target.state is State.TRACKING
