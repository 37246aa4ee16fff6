"""`Tracker` with the shipped model, on rendered scenes."""

import math

import cv2
import numpy as np
import pytest
from scenes import COLOUR, GREY, encoded, scene, sprite, walk

from uast_ros import Box, BoxError, Frame, InputError, LimitError, LostReason, State, Tracker
from uast_ros.errors import TooOldError
from uast_ros.tracking.searcher import Searcher

EMPTY = scene()[0]
BLACK = np.zeros_like(EMPTY)
WALK = walk(40)


def follow(tracker, pictures):
    return [tracker.update(picture)[0] for picture in pictures]


def started(tracker, frames=10):
    tracker.add(*WALK[0])
    return follow(tracker, [picture for picture, _ in WALK[1:frames]])[-1]


def assert_on(estimate, box, least=0.6):
    assert estimate.state is State.TRACKING and estimate.box.overlap(box) > least, estimate


def test_the_demo_clip(tracker, clip):
    tracker.add(*clip[0][:2])
    estimates = follow(tracker, [picture for picture, _, _ in clip])
    for index, ((_, box, shown), estimate) in enumerate(zip(clip, estimates, strict=True)):
        lately = [share for _, _, share in clip[max(index - 15, 0) : index + 1]]
        if min(lately) == 1:
            assert_on(estimate, box)
        if shown == 0 and max(lately[-3:]) == 0:
            assert estimate.certainty < 0.5, index


def test_the_papers_loop_follows_too():
    assert_on(started(Tracker(device="cpu", loop="paper"), 40), WALK[39][1])


def test_an_estimate_is_filled_in(tracker):
    estimate = started(tracker, 30)
    assert all(type(value) is float for value in estimate.box)
    assert estimate.velocity == pytest.approx((120, 30), abs=30)
    assert estimate.box_certainty == pytest.approx(np.mean(estimate.side_certainty))
    assert estimate.distributions.sum(1) == pytest.approx([1] * 4, abs=1e-4)
    assert all(0 < value < 15 for value in estimate.side_stddev)
    assert estimate.time_since_seen == 0 and math.isnan(estimate.range)


def test_several_targets_keep_their_order_ids_and_generations(tracker):
    frames = [scene(("cat", 100 + 4 * i, 100), ("cup", 500 - 4 * i, 300)) for i in range(20)]
    picture, cat, cup = frames[0]
    assert tracker.add(picture, cat) == "target"
    assert tracker.add(picture, cup, id="cup", class_id="crockery") == "cup"
    for picture, *boxes in frames[1:]:
        for estimate, box in zip(tracker.update(picture), boxes, strict=True):
            assert_on(estimate, box)
    assert tracker.add(picture, boxes[1]) == "target_2"
    tracker.add(picture, boxes[0], id="target")
    tracker.remove("cup")
    tracker.add(picture, boxes[1], id="cup")
    names = [(estimate.id, estimate.generation) for estimate in tracker.update(picture)]
    assert names == [("target", 2), ("target_2", 1), ("cup", 2)]
    tracker.clear()
    assert tracker.update(picture) == []
    with pytest.raises(InputError, match="no target 'cup'"):
        tracker.remove("cup")


@pytest.mark.parametrize("absent", [EMPTY, BLACK], ids=["gone", "lens covered"])
def test_an_absent_target_is_lost_at_once_and_its_box_stays(tracker, absent):
    last = started(tracker)
    estimates = follow(tracker, [absent] * 60)
    assert max(estimate.certainty for estimate in estimates[2:]) < 0.5
    assert {estimate.box for estimate in estimates[3:]} == {estimates[3].box}
    assert estimates[-1].box.overlap(last.box) > 0.7
    assert estimates[-1].lost_reason is LostReason.NOT_FOUND
    assert estimates[-1].time_since_seen == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("place", [(560, 60, 0.6), (80, 340, 0.4), (450, 250, 1.4)])
def test_it_is_found_again_anywhere_at_another_size(tracker, place):
    started(tracker)
    follow(tracker, [EMPTY] * 10)
    picture, box = scene(("cat", *place))
    assert_on(follow(tracker, [picture] * 40)[-1], box)


def test_a_look_alike_that_stays_is_not_taken_for_the_one_that_left(tracker):
    twin = np.ascontiguousarray(sprite("cat")[:, ::-1])
    twin[..., :3] = twin[..., :3] * 0.85
    frames = [scene(("cat", 400 + 5 * i, 200), (twin, 280, 210)) for i in range(110)]
    tracker.add(*frames[0][:2])
    estimates = follow(tracker, [picture for picture, *_ in frames])
    assert max(estimate.box.overlap(frames[0][2]) for estimate in estimates) < 0.1
    assert estimates[-1].state is State.LOST


def test_a_twin_that_brushes_past_does_not_take_the_box(tracker):
    frames = [scene(("cat", 160 + 4 * i, 145), ("cat", 320, 200)) for i in range(80)]
    tracker.add(frames[0][0], frames[0][2])
    assert_on(follow(tracker, [picture for picture, *_ in frames])[-1], frames[-1][2])


def test_two_targets_do_not_merge(tracker):
    picture, left, right = scene(("cat", 250, 200), ("cat", 370, 200))
    tracker.add(picture, left)
    tracker.add(picture, right)
    tracker.update(picture)
    alone = scene(("cat", 250, 200))[0]
    for _ in range(40):
        first, second = tracker.update(alone)
        assert_on(first, left)
        assert second.state is not State.TRACKING or second.box.overlap(left) < 0.1


def test_a_lost_target_expires_and_stays_lost():
    tracker = Tracker(device="cpu", reacquire_timeout=1)
    started(tracker)
    reasons = [estimate.lost_reason for estimate in follow(tracker, [BLACK] * 40)]
    assert 30 <= reasons.index(LostReason.EXPIRED) <= 34
    assert follow(tracker, [WALK[9][0]] * 10)[-1].lost_reason is LostReason.EXPIRED
    tracker.add(*WALK[9], id="target")
    assert_on(tracker.update(WALK[10][0])[0], WALK[10][1])


def test_without_frames_a_target_is_lost_and_then_expires(tracker):
    started(tracker)
    (estimate,) = tracker.suspend(LostReason.NO_FRAMES, 1.0)
    assert (estimate.state, estimate.certainty, estimate.time_since_seen) == (State.LOST, 0, 1)
    assert_on(follow(tracker, [WALK[9][0]] * 8)[-1], WALK[9][1])
    assert tracker.suspend(LostReason.NO_FRAMES, 11.0)[0].lost_reason is LostReason.EXPIRED


def test_a_target_started_during_an_outage_has_its_own_time(tracker):
    tracker.add(*WALK[0])
    assert tracker.suspend(LostReason.NO_FRAMES, 60.0)[0].lost_reason is LostReason.NO_FRAMES
    assert tracker.suspend(LostReason.NO_FRAMES, 62.0)[0].time_since_seen == 2
    assert_on(follow(tracker, [WALK[1][0]] * 8)[-1], WALK[1][1])


@pytest.mark.parametrize("seed", range(4))
def test_the_promises_to_planners_hold_whatever_comes(seed, monkeypatch):
    """Also that a frame's work is bounded, and that it is never TRACKING straight after LOST."""
    rng, searches, search = np.random.default_rng(seed), [], Searcher.search
    monkeypatch.setattr(Searcher, "search", lambda *given: searches.append(1) or search(*given))
    threshold = float(rng.uniform(0.1, 0.9))
    tracker = Tracker(device="cpu", certainty_threshold=threshold, reacquire_timeout=0)
    noise = rng.integers(0, 256, EMPTY.shape, np.uint8)
    tracker.add(*WALK[0], stamp=0.0)
    stamp, before, states = 0.0, State.TRACKING, set()
    for _ in range(30):
        size = [(640, 400), (640, 400), (320, 200), (500, 500), (9, 7)][rng.integers(5)]
        picture = [WALK[rng.integers(9)][0], WALK[0][0], EMPTY, BLACK, noise][rng.integers(5)]
        picture = cv2.resize(picture, size)
        stamp += float(rng.choice([0, 0, -5, 100]))
        for _ in range(rng.integers(1, 12)):
            stamp += float(rng.choice([0, 1e-6, 0.033, 0.3]))
            searches.clear()
            (estimate,) = tracker.update(picture, stamp)
            assert len(searches) <= 2
            assert 0 <= estimate.certainty <= 1
            confident = np.float32(estimate.certainty) >= threshold
            assert confident == (estimate.state is State.TRACKING)
            assert (estimate.state is State.LOST) == (estimate.lost_reason is not LostReason.NONE)
            assert estimate.state is not State.LOST or estimate.certainty == 0
            assert (before, estimate.state) != (State.LOST, State.TRACKING)
            assert estimate.box.area > 0
            assert estimate.box.clipped(*size) == pytest.approx(estimate.box)
            before = estimate.state
            states.add(before)
    assert states == set(State)


def test_the_threshold_does_not_change_the_track(clip):
    def boxes(threshold):
        tracker = Tracker(device="cpu", certainty_threshold=threshold)
        tracker.add(*clip[60][:2])
        return [estimate.box for estimate in follow(tracker, [c[0] for c in clip[60:140]])]

    assert boxes(0.1) == boxes(0.99)


def test_the_same_frames_give_the_same_answers(clip):
    def run():
        tracker = Tracker(device="cpu")
        tracker.add(*clip[60][:2])
        return [(e.box, e.certainty) for e in follow(tracker, [c[0] for c in clip[60:140]])]

    assert run() == run()


@pytest.mark.parametrize(
    "box", [(5, 5, 500, 10), (640, 360, 4, 4), (0, 0, 1280, 720), (1200, -40, 200, 160)]
)
def test_odd_boxes_are_tracked_and_clipped(tracker, box):
    things = [("cat", 640, 360, 3), ("cup", 1230, 50, 1.0), ("face", 190, 420)]
    picture = scene(*things, size=(1280, 720))[0]
    picture[5:15, 5:505] = cv2.resize(sprite("cup")[40:80, 15:115, :3], (500, 10))  # A pole.
    picture[360:364, 640:644] = 255
    tracker.add(picture, box)
    for estimate in follow(tracker, [picture] * 40):
        assert estimate.box.clipped(1280, 720) == pytest.approx(estimate.box)
    assert_on(estimate, Box(*box).clipped(1280, 720), 0.5)


def test_a_refused_restart_leaves_the_target_running(tracker):
    started(tracker)
    with pytest.raises(BoxError):
        tracker.add(WALK[9][0], (900, 0, 10, 10), id="target")
    (estimate,) = tracker.update(WALK[10][0])
    assert_on(estimate, WALK[10][1])
    assert estimate.generation == 1


def test_limits_are_refused():
    tracker = Tracker(device="cpu", max_targets=1)
    tracker.add(*WALK[0])
    with pytest.raises(LimitError, match="max_targets is 1"):
        tracker.add(*WALK[0])
    with pytest.raises(LimitError, match="256 characters"):
        tracker.add(*WALK[0], id="target", class_id="x" * 257)
    with pytest.raises(InputError, match="threads must be from 1 to 64"):
        Tracker(threads=0)


@pytest.mark.parametrize("encoding", COLOUR + GREY)
def test_every_encoding_gives_the_same_track(tracker, encoding):
    tracks = []
    for name in encoding, "mono8" if encoding in GREY else "bgr8":
        frames = [Frame(encoded(picture, name), 640, 400, name) for picture, _ in WALK[:8]]
        tracker.clear()
        tracker.add(frames[0], WALK[0][1])
        tracks.append(follow(tracker, frames[1:]))
    for own, plain in zip(*tracks, strict=True):
        assert_on(own, plain.box, 0.88)


@pytest.mark.parametrize(("gain", "base"), [(4, 7000), (4, 0), (16, 0)])
def test_sixteen_bits_in_a_narrow_band_are_tracked(tracker, gain, base):
    pictures = [picture[..., 2].astype(np.uint16) * gain + base for picture, _ in WALK[:20]]
    tracker.add(pictures[0], WALK[0][1])
    assert_on(follow(tracker, pictures[1:])[-1], WALK[19][1])


@pytest.mark.parametrize("lost", [False, True])
def test_a_change_of_resolution_rescales_the_box(tracker, lost):
    last = started(tracker)
    picture = cv2.resize(BLACK if lost else WALK[10][0], (1280, 800))
    (estimate,) = tracker.update(picture)
    assert estimate.box.overlap(last.box.scaled(2, 2)) > 0.7


@pytest.mark.parametrize("stamp", [lambda i: 0.0, lambda i: 5.0 + i // 3, lambda i: 1.8e9 + i / 30])
def test_odd_stamps_are_tracked(tracker, stamp):
    tracker.add(*WALK[0], stamp=stamp(0))
    for index, (picture, box) in enumerate(WALK[1:20], 1):
        assert_on(tracker.update(picture, stamp(index))[0], box)


def test_dropped_frames_are_bridged(tracker):
    frames = walk(50, start=(60, 100), step=(11, 4))
    tracker.add(*frames[0], stamp=0.0)
    for index in [*range(1, 10), 22, 23, 36, 37]:
        assert_on(tracker.update(frames[index][0], index / 30)[0], frames[index][1])


def test_a_jerk_of_the_camera_is_survived(tracker):
    wide, box, _ = scene(("cat", 500, 200, 0.3), ("cup", 300, 300), size=(900, 400))
    tracker.add(wide[:, :640], box)
    follow(tracker, [wide[:, :640]] * 5)
    assert_on(follow(tracker, [wide[:, 150:790]] * 3)[-1], box.moved(-150))


def test_after_a_jump_back_in_time_the_history_is_gone_and_the_target_is_sought():
    tracker, frames = Tracker(device="cpu", history_seconds=2), walk(40, step=(10, 2))
    tracker.add(*frames[0], stamp=50.0)
    for index, (picture, _) in enumerate(frames):
        tracker.update(picture, 50 + index / 30)
    estimates = [tracker.update(frames[0][0], 50 + index / 30)[0] for index in range(25)]
    assert estimates[0].state is not State.TRACKING
    assert_on(estimates[-1], frames[0][1])
    with pytest.raises(TooOldError):
        tracker.frame_at(51.2)


def test_a_box_on_a_past_frame_catches_up():
    tracker, frames = Tracker(device="cpu", history_seconds=1.5), walk(80, (60, 100), (6, 2))
    for index, (picture, _) in enumerate(frames[:60]):
        tracker.update(picture, index / 30)
    with pytest.raises(TooOldError, match="outside the frame history"):
        tracker.frame_at(5 / 30)
    tracker.add(tracker.frame_at(30 / 30), frames[30][1])
    estimates = [tracker.update(frames[i][0], i / 30)[0] for i in range(60, 80)]
    assert estimates[0].state is State.UNCERTAIN
    for estimate, (_, box) in zip(estimates[10:], frames[70:], strict=True):
        assert_on(estimate, box)


def test_the_history_keeps_to_its_bytes():
    tracker = Tracker(device="cpu", history_seconds=30, history_megabytes=3.5 * EMPTY.nbytes / 1e6)
    for index in range(10):
        tracker.update(EMPTY, float(index))
    assert tracker.frame_at(7.0).stamp == 7.0
    with pytest.raises(TooOldError):
        tracker.frame_at(5.5)


def test_a_target_is_found_from_a_reference_picture(tracker):
    reference = scene(("cup", 150, 150, 1.8), size=(300, 300))
    tracker.find(*reference)
    assert tracker.estimates[0].state is State.LOST
    picture, _, box = scene(("cat", 300, 200), ("cup", 540, 90))
    assert_on(follow(tracker, [picture] * 40)[-1], box)
