"""The tracker never takes another for the target: the shipped model, on rendered scenes."""

import cv2
import numpy as np
import pytest
from scenes import scene, sprite

from uast_ros import Box, LostReason, State, Tracker
from uast_ros.tracking.appearance import AppearanceModel
from uast_ros.tracking.searcher import Searcher

SIZE = 480, 300
EMPTY = scene(size=SIZE)[0]


def view(*things):
    return scene(*things, size=SIZE)


def cat(x, y=150, zoom=0.4):
    return "cat", x, y, zoom


def run(tracker, frames, rate=30):
    """Starts on the first frame's first box. Gives an estimate for each later frame."""
    tracker.add(*frames[0][:2], stamp=0.0)
    return [tracker.update(frame[0], i / rate)[0] for i, frame in enumerate(frames[1:], 1)]


def confident_off(estimates, frames):
    pairs = zip(estimates, frames[1:], strict=True)
    return sum(e.certainty >= 0.5 and e.box.overlap(frame[1]) < 0.1 for e, frame in pairs)


def is_on(estimate, box):
    return estimate.state is State.TRACKING and estimate.box.overlap(box) > 0.5


@pytest.mark.parametrize("stroll", [0, 1.2])
def test_a_twin_in_view_is_not_taken_and_the_target_is_when_it_returns(tracker, stroll):
    path = np.interp(range(110), [0, 20, 75, 95], [400, 540, 540, 400])
    frames = [view(cat(x), cat(90 + stroll * i, 90)) for i, x in enumerate(path)]
    estimates = run(tracker, frames)
    assert confident_off(estimates, frames) == 0
    assert estimates[70].state is State.LOST
    assert is_on(estimates[-1], frames[-1][1])


def test_a_twin_that_walks_in_from_the_other_side_is_not_taken(tracker):
    frames = [view(cat(min(410 + 7 * i, 600)), cat(-120 + 3 * i, 200)) for i in range(90)]
    assert confident_off(run(tracker, frames), frames) == 0


def test_the_box_does_not_jump_to_a_stranger_when_the_target_is_hidden(tracker):
    recoloured = np.ascontiguousarray(sprite("cat")[..., [2, 1, 0, 3]])
    frames = [view(cat(200), (recoloured, 265, 150, 0.4))] * 15
    frames += [(view((recoloured, 265, 150, 0.4))[0], frames[0][1])] * 25
    assert max(estimate.certainty for estimate in run(tracker, frames)[14:]) < 0.5


@pytest.mark.parametrize("in_front", [False, True])
def test_twins_that_cross_keep_their_identities_and_their_sizes(tracker, in_front):
    frames = []
    for i in range(70):
        things = [cat(170 + 2 * i), cat(345 - 3 * i, 156)]
        picture, *boxes = view(*(things if in_front else things[::-1]))
        frames.append((picture, boxes[0 if in_front else 1]))
    estimates = run(tracker, frames)
    assert confident_off(estimates, frames) == 0
    assert max(estimate.box.area for estimate in estimates) < 1.6 * frames[0][1].area
    assert is_on(estimates[-1], frames[-1][1])


def test_a_find_is_confirmed_on_a_later_frame_and_not_learned_at_once(tracker, monkeypatch):
    updates, update = [], AppearanceModel.update
    monkeypatch.setattr(AppearanceModel, "update", lambda *a: updates.append(1) or update(*a))
    windows, search = [], Searcher.search
    monkeypatch.setattr(Searcher, "search", lambda *a: windows.append(a[2]) or search(*a))
    run(tracker, [view(cat(150))] * 5 + [(EMPTY,)] * 15)
    picture, box = view(cat(330, 220))
    updates.clear()
    was_searched = False
    while tracker.update(picture)[0].state is State.LOST:
        was_searched = any(around.grown(4).contains(box.point) for around in windows[-2:])
        assert len(windows) < 150
    assert was_searched
    for _ in range(9):
        tracker.update(picture)
    assert not updates
    assert is_on([tracker.update(picture)[0] for _ in range(40)][-1], box) and updates


def test_a_better_match_wins_the_target_back(tracker):
    blurred = cv2.GaussianBlur(sprite("cat"), (0, 0), 2)
    blurred[..., :3] = (blurred[..., :3] * (1.3, 0.95, 0.7)).clip(0, 255)
    stranger = blurred, 215, 150, 0.4
    frames = [view(cat(150))] * 8 + [(EMPTY,)] * 8 + [view(stranger)] * 8
    frames += [view(cat(120), stranger)] * 30
    estimates = run(tracker, frames)
    assert estimates[22].box.overlap(frames[23][1]) > 0.5 and estimates[22].state is State.UNCERTAIN
    assert is_on(estimates[-1], frames[-1][1])


def test_a_mark_burnt_into_the_picture_is_not_followed(tracker):
    frames = [view(cat(200 + 2 * i, zoom=0.2)) for i in range(45)]
    for picture, _ in frames:
        cv2.drawMarker(picture, (200, 150), (255, 255, 255), cv2.MARKER_CROSS, 36, 1)
    estimates = run(tracker, frames)
    assert confident_off(estimates, frames) == 0 and is_on(estimates[-1], frames[-1][1])


def test_a_cut_to_another_scene_is_noticed(tracker):
    other = cv2.resize(sprite("face")[..., :3], SIZE)
    estimates = run(tracker, [view(cat(240))] * 8 + [(other,)] * 25)
    assert max(estimate.certainty for estimate in estimates[9:]) < 0.5


def test_a_slow_fade_is_noticed_but_a_change_of_light_is_survived(tracker):
    picture, box = view(cat(240))
    gains = np.r_[np.linspace(1, 0.3, 15), np.linspace(0.3, 0, 30), np.zeros(10)]
    estimates = run(tracker, [((picture * gain).astype(np.uint8), box) for gain in gains])
    assert is_on(estimates[15], box)
    assert max(estimate.certainty for estimate in estimates[46:]) < 0.5
    tracker.clear()
    warm = cv2.multiply(picture, (0.55, 0.62, 0.7, 0))
    assert is_on(run(tracker, [(picture, box)] * 6 + [(warm, box)] * 8)[-1], box)


def test_a_tiny_target_under_a_noisy_lens_cap_is_lost(tracker):
    picture, rng = EMPTY.copy(), np.random.default_rng(0)
    picture[100:104, 100:104] = 255
    caps = [(rng.normal(12, 4, EMPTY.shape).clip(0).astype(np.uint8),) for _ in range(25)]
    estimates = run(tracker, [(picture, Box(100, 100, 4, 4))] * 6 + caps)
    assert estimates[4].state is State.TRACKING
    assert max(estimate.certainty for estimate in estimates[7:]) < 0.5


def test_a_thin_box_on_black_frames_keeps_its_size(tracker):
    box = Box(5, 5, 400, 10)
    estimates = run(tracker, [(np.zeros_like(EMPTY), box)] * 15)
    assert estimates[-1].state is State.LOST
    assert max(estimate.box.area for estimate in estimates) < 1.5 * box.area


def test_the_caller_may_reuse_its_buffer(tracker):
    """Or the keyframe would show the newest frame, where every find was already in view."""
    buffer, (picture, box) = EMPTY.copy(), view(cat(330, 220))
    buffer[:], start = view(cat(150))
    tracker.add(buffer, start)
    for shown in [EMPTY] * 10 + [picture] * 40:
        buffer[:] = shown
        [estimate] = tracker.update(buffer)
    assert is_on(estimate, box)


@pytest.mark.parametrize("rate", [10, 60])
def test_a_long_occlusion_ends_lost_and_expires_at_any_frame_rate(rate):
    tracker, wall = Tracker(device="cpu", reacquire_timeout=1), sprite("cup")[20:100, 20:110, :3]
    frames = [view(cat(180 + 80 * min(i / rate, 0.9))) for i in range(int(2.6 * rate))]
    for picture, _ in frames:
        picture[110:190, 215:305] = wall
    estimates = run(tracker, frames, rate)
    lost = [estimate.state for estimate in estimates].index(State.LOST) / rate
    expired = [estimate.lost_reason for estimate in estimates].index(LostReason.EXPIRED) / rate
    assert 0.5 < lost < 1.5 and expired - lost == pytest.approx(1, abs=0.15)
