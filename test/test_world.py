"""A target's place and velocity in the world, from exact boxes."""

import math

import numpy as np
import pytest
from localizers import SIZE, Bench, box_of_body, camera_at, info

from uast_ros import Box, LostReason, State
from uast_ros.pipeline.motion_filter import MotionFilter
from uast_ros.pipeline.world_messages import ellipse

GROUND = {"world_frame": "odom", "ground_height": 0}
ABOVE = camera_at(z=7, pitch=35)


def walked(frames=45, **parameters):
    """A bench whose target has walked to (9, 0), at 1.5 m/s along y."""
    bench = Bench(**GROUND | parameters)
    for y in np.arange(1 - frames, 1) / 10:
        bench.show(box_of_body(ABOVE, 9, y), ABOVE)
    return bench


@pytest.mark.parametrize("seed", range(3))
def test_the_filter_is_right_about_its_error_far_from_the_origin(seed):
    random, noise = np.random.default_rng(seed), np.diag([0.1, 0.03, 0.05]) ** 2
    state = np.array([5e5, 5e6, 100, *random.normal(0, 3, 2), 0])
    motion, distances = MotionFilter(state[:3].copy(), noise, on_ground=False), []
    for dt in random.uniform(0.02, 0.15, 400):
        state[3:] += random.normal(0, math.sqrt(0.3 * dt), 3) * (1, 1, 0.5)
        state[:3] += state[3:] * dt
        motion.predict(dt)
        assert motion.update(random.multivariate_normal(state[:3], noise), noise)
        mean, covariance = motion.estimate()
        assert np.linalg.eigvalsh(covariance).min() > 0
        distances.append((mean - state) @ np.linalg.solve(covariance, mean - state))
    assert np.mean(np.less(distances, 12.6)) > 0.88  # The 95% point for six dimensions.
    assert 3 < np.mean(distances) < 8


def test_someone_who_stands_has_no_velocity_while_the_camera_turns_and_moves():
    bench = Bench(**GROUND)
    for time in np.arange(0, 3, 1 / 15):
        camera = camera_at(time, 0, 7, 5 * time, 35, 20 * math.sin(3 * time))
        bench.show(box_of_body(camera, 10), camera)
        assert bench.placed.position == pytest.approx((10, 0, 0.85), abs=0.15)
        assert math.hypot(*bench.placed.velocity) < 0.1


def test_a_hidden_target_coasts_with_growing_covariance_and_then_has_no_position():
    bench, spreads = walked(coast_seconds=1), []
    assert bench.placed.velocity == pytest.approx((0, 1.5, 0), abs=0.05)
    assert not bench.placed.predicted and bench.placed.time_since_seen == 0
    for frame in range(1, 16):
        bench.show(None, ABOVE)
        placed = bench.placed
        assert placed.predicted and placed.time_since_seen == pytest.approx(frame / 15)
        assert placed.position == pytest.approx((9, frame / 10, 0.85), abs=0.2)
        spreads.append(np.trace(placed.covariance))
    assert (np.diff(spreads) > 0).all()
    bench.show(None, ABOVE)
    assert not bench.placed
    bench.show(box_of_body(ABOVE, 9, 1.7), ABOVE)
    assert not bench.placed.predicted and bench.placed.velocity[1] > 1


def test_boxes_that_lag_as_the_target_vanishes_do_not_slow_the_prediction():
    bench = walked()
    for y in 0.05, 0.1, 0.15, 0.2, 0.25:  # Its front half is already hidden.
        bench.show(box_of_body(ABOVE, 9, y), ABOVE)
    for _ in range(15):
        bench.show(None, ABOVE)
    assert bench.placed.position[1] == pytest.approx(2, abs=0.3)


def test_a_doubtful_box_does_not_move_the_target():
    bench = walked()
    assert bench.show(box_of_body(ABOVE, 9, 0.6), ABOVE, state=State.UNCERTAIN).range_source
    assert bench.placed.predicted and bench.placed.position[1] < 0.15


def test_a_restart_an_expiry_and_a_clock_that_goes_back_forget_the_track():
    for fields in {"generation": 2}, {"lost_reason": LostReason.EXPIRED}, {"step": -2 * 10**9}:
        bench = walked()
        bench.show(None, ABOVE, **fields)
        assert not bench.placed


def test_without_a_transform_for_this_moment_there_is_no_position():
    bench, box = walked(), box_of_body(ABOVE, 9, 0.1)
    for options, cause in ({}, "behind the image"), ({"step": 0}, "stamp has not advanced"):
        assert math.isnan(bench.show(box, **options).range) and not bench.placed
        assert "'odom' to the camera's 'optical'" in bench.warnings["transform"]
        assert cause in bench.warnings["transform"]
    bench.show(box_of_body(ABOVE, 9, 0.2), ABOVE)
    assert not bench.placed.predicted and not bench.warnings


def test_depth_of_something_in_front_is_refused():
    bench, camera = Bench(world_frame="odom"), camera_at()
    for metres in [6] * 20 + [3] * 5 + [6]:
        depth = np.full((48, 64), metres, np.float32)
        ranged = bench.show(box_of_body(camera, 6), camera, depth)
        assert math.isnan(ranged.range) == bench.placed.predicted == (metres == 3)
        assert bench.placed.position[0] == pytest.approx(6, abs=0.05)


def test_depth_that_comes_and_goes_is_not_taken_for_speed():
    bench, camera = Bench(world_frame="odom", target_height=1.8), camera_at()
    for frame in range(60):
        depth = np.full((48, 64), 6 if frame % 10 < 5 else 0, np.float32)
        bench.show(box_of_body(camera, 6), camera, depth)
        assert math.hypot(*bench.placed.velocity) < 0.25


def test_a_jump_of_the_world_frame_is_not_taken_for_speed():
    bench, box = walked(1), box_of_body(ABOVE, 9)
    for x in [0] * 20 + [30] * 25:
        bench.show(box, camera_at(x, z=7, pitch=35))
        assert math.hypot(*bench.placed.velocity) < 0.2
    assert not bench.placed.predicted and bench.placed.position[0] == pytest.approx(39, abs=0.2)


def test_the_camera_motion_takes_a_still_point_to_where_it_shows_next():
    bench, random = Bench(world_frame="odom"), np.random.default_rng(0)
    point = np.array([*box_of_body(ABOVE, 9, height=0.01, width=0.01).centre, 1])
    bench.show(None, ABOVE)
    assert bench.guidance.camera_motion is None
    for yaw in 10, 60, 170, -100, -15:  # All the way round.
        camera = camera_at(0, 0, 7, random.uniform(-9, 9), random.uniform(30, 40), yaw)
        bench.show(None, camera)
        point = bench.guidance.camera_motion @ point
        assert point[2] < 0 or yaw != 170  # It is behind the camera.
    truth = box_of_body(camera, 9, height=0.01, width=0.01).centre
    assert point[:2] / point[2] == pytest.approx(truth, abs=0.1)


def test_the_prediction_guides_the_search_and_rules_out_a_distant_find():
    bench, camera = walked(), camera_at(1, 1, 7, 0, 35, 10)
    for _ in range(10):
        bench.show(None, camera)
    allows, truth = bench.guidance.gates["target"], box_of_body(camera, 9, 1)
    assert bench.guidance.expected["target"].overlap(truth) > 0.5
    assert allows(truth) and allows(box_of_body(camera, 9, 0))  # It may have stopped.
    for x, y in (9, 5), (15, 1), (9, -3):
        assert box_of_body(camera, x, y).clipped(*SIZE).area
        assert not allows(box_of_body(camera, x, y))
    for _ in range(80):
        bench.show(None, camera)
    assert not bench.guidance.gates and not bench.guidance.expected


@pytest.mark.parametrize("seed", range(4))
def test_any_boxes_poses_and_gaps_give_finite_answers_or_none(seed):
    random, placed = np.random.default_rng(seed), 0
    lens = info([-0.3, 0.1, 0, 0, 0] if seed % 2 else [])
    bench = Bench(lens, **GROUND, target_height=seed // 2 * 1.7, coast_seconds=60)
    for frame in range(300):
        if frame % 5 == 0:
            camera = camera_at(*random.normal(3, 5, 3), *random.choice([0, 35, 45, 90, 180], 3))
            box = Box.around(*random.uniform(0, SIZE), *np.exp(random.uniform(-2, 7, 2)))
        step = random.choice(
            [10**3, 10**8, 10**8, 10**8, 59 * 10**9, 10**15], p=[0.1, 0.3, 0.3, 0.26, 0.02, 0.02]
        )
        state = State(random.choice([0, 1, 2, 2, 2]))
        seen = bench.show(box.clipped(*SIZE), camera, step=int(step), state=state)
        assert (0 < seen.range < math.inf and seen.range_stddev > 0) == bool(seen.range_source)
        assert all(gate(box) in (True, False) for gate in (bench.guidance.gates or {}).values())
        if bench.placed:
            placed += 1
            assert np.isfinite([bench.placed.position, bench.placed.velocity]).all()
            assert np.linalg.eigvalsh(bench.placed.covariance).min() > 0
    assert placed > 20


def test_the_ellipse_holds_95_percent():
    covariance = np.array([[2.0, -1.2], [-1.2, 1]])
    points = np.random.default_rng(0).multivariate_normal([0, 0], covariance, 20_000)
    long, short, heading = ellipse(covariance)
    turned = (points[:, 0] + 1j * points[:, 1]) * np.exp(-1j * heading)
    inside = np.hypot(turned.real / long, turned.imag / short) < 0.5
    assert inside.mean() == pytest.approx(0.95, abs=0.005)
