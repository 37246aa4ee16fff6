"""Bearing and range, against points projected by OpenCV's own camera models."""

import math

import cv2
import numpy as np
import pytest
from localizers import SIZE, Bench, box_of_body, camera_at, info

from uast_ros import Box, State
from uast_ros.pipeline.camera_model import CameraModel
from uast_ros.pipeline.ranging import position_covariance, size_in_metres
from uast_ros.simulation.drone import turned
from uast_ros.tracking.estimate import RangeSource

K = np.array([[500.0, 0, 330], [0, 520, 235], [0, 0, 1]])
BARREL = [-0.3, 0.1, 0.002, -0.001, 0.0]
GROUND = {"world_frame": "odom", "ground_height": 0}
HEIGHT = {"world_frame": "odom", "target_height": 1.7}


@pytest.mark.parametrize(
    ("model", "d"),
    [
        ("plumb_bob", [0.0] * 5),
        ("plumb_bob", BARREL),
        ("Inverse Brown Conrady", BARREL),
        ("rational_polynomial", [0.2, -0.1, 0.001, 0.001, 0.01, 0.4, -0.05, 0.02]),
        ("equidistant", [-0.02, 0.03, -0.01, 0.002]),
    ],
)
@pytest.mark.parametrize(
    ("roi", "binning"),
    [((0,) * 4, (1, 1)), ((0,) * 4, (2, 2)), ((0,) * 4, (2, 1)), ((100, 60, 400, 300), (2, 2))],
)
def test_the_bearing_points_at_what_was_projected(model, d, roi, binning):
    points = np.random.default_rng(0).uniform((-0.7, -0.6, 2), (0.7, 0.6, 5), (10, 1, 3))
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    pixels = project(points, np.zeros(3), np.zeros(3), K, np.array(d))[0][:, 0]
    size = (roi[2] or 640) // binning[0], (roi[3] or 480) // binning[1]
    bench = Bench(info(d, model, K, roi, binning), size)
    for point, pixel in zip(points[:, 0], (pixels + 0.5 - roi[:2]) / binning, strict=True):
        bearing = bench.show(Box.around(*pixel, 10, 10)).bearing
        assert bearing == pytest.approx(point / np.linalg.norm(point), abs=1e-4)
        box = bench.localizer.camera.box_around(*point[:2] / point[2], 0.02, 0.02, size)
        assert box.centre == pytest.approx(pixel, abs=0.1)


def test_a_direction_far_out_of_view_has_no_box():
    camera = CameraModel.from_camera_info(info([-0.3, 0, 0, 0, 0]), rectified=False)
    for x in 1.8, 50:  # The first folds back into the middle of the picture.
        assert camera.box_around(x, 0, 0.02, 0.02, SIZE) is None


@pytest.mark.parametrize(
    ("topic", "given", "rectified"),
    [
        ("/camera/image_rect_color", "auto", True),
        ("/zed/rgb/color/rect/image/compressed", "auto", True),
        ("/directional/image_raw", "auto", False),
        ("/camera/image_rect", False, False),
        ("/camera/image_raw", True, True),
    ],
)
def test_a_rectified_image_uses_p_and_no_distortion(topic, given, rectified):
    bench = Bench(info(BARREL), rectified=given)
    bench.localizer.image_topic = topic
    bearing = bench.show(Box.around(620, 240, 9, 9)).bearing
    assert (bearing == pytest.approx((0.6, 0, 0.8))) == rectified
    stddev = bench.show(Box.around(320, 240, 9, 9)).bearing_stddev
    assert stddev == pytest.approx(1.5 / 2**0.5 / (400 if rectified else 500), rel=1e-3)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (info(k=np.zeros((3, 3))), "not calibrated"),
        (info([0.1], "mei"), "'mei'"),
        (info(roi=(0, 0, 640, 360)), "is for 640x360"),
    ],
)
def test_camera_info_that_turns_unusable_gives_no_bearing(bad, cause):
    bench, box = Bench(), Box(300, 200, 9, 9)
    assert bench.show(box).bearing[2] > 0.9
    bench.localizer.info = bad
    for _ in range(2):
        assert math.isnan(bench.show(box).bearing[2]) and cause in bench.warnings["bearing"]


def depth_image(metres=2.0):
    """A target that leaves its box's rim to a wall 6 m away, with holes."""
    depth = np.full(SIZE[::-1], 6, np.float32)
    depth[200:280, 590:635] = metres
    holes = np.random.default_rng(0).random(depth.shape)
    depth[holes < 0.1], depth[holes > 0.9] = 0, np.nan
    return depth


TARGET = Box.around(620, 240, 40, 100)


@pytest.mark.parametrize(
    "depth",
    [depth_image(), np.nan_to_num(depth_image() * 1000).astype(np.uint16), depth_image()[::2, ::2]],
    ids=["metres", "millimetres", "half size"],
)
def test_depth_gives_the_targets_range(depth):
    ranged = Bench(rectified=True).show(TARGET, depth=depth)
    assert ranged.range == pytest.approx(2 / 0.8) and 0 < ranged.range_stddev < 0.1


def test_unclear_or_saturated_depth_gives_no_range():
    thin, glass = np.full((2, *SIZE[::-1]), 6, np.float32)
    thin[:, 617:622] = 2  # Most of the box shows the wall.
    glass[:, 610:625] = np.nan
    filled = [np.full_like(thin, value) for value in (0, np.inf, 3e38)]
    bench = Bench()
    for depth in thin, glass, *filled, np.full_like(thin, 65535, np.uint16):
        assert math.isnan(bench.show(TARGET, depth=depth).range)
        assert "no one surface" in bench.warnings["range"]


def test_a_known_height_gives_range_unless_the_box_is_cut():
    bench = Bench(target_height=1.8)
    ranged = bench.show(Box.around(320, 240, 40, 100))
    assert ranged.range == pytest.approx(1.8 * 500 / 100)
    assert size_in_metres(ranged, bench.localizer.camera, SIZE) == pytest.approx((0.72, 1.8))
    assert math.isnan(bench.show(Box(300, 380, 40, 100)).range)
    assert "edge cuts the box" in bench.warnings["range"]


def test_the_covariance_is_long_along_the_bearing():
    ranged = Bench(target_height=1.8).show(TARGET)
    variances, axes = np.linalg.eigh(position_covariance(ranged))
    across = ranged.range * ranged.bearing_stddev
    assert variances**0.5 == pytest.approx([across, across, ranged.range_stddev])
    assert abs(axes[:, 2] @ ranged.bearing) == pytest.approx(1)


def true_range(camera, x, y=0.0):
    return math.dist(camera.position, (x, y, 0.85))


@pytest.mark.parametrize(("parameters", "error"), [(GROUND, 0.03), (HEIGHT, 0.1)])
def test_range_is_right_from_any_attitude(parameters, error):
    random = np.random.default_rng(0)
    for _ in range(150):
        pitch, distance = random.uniform(0, 50), random.uniform(6, 15)
        z, x = 1.5 + distance * np.sin(np.radians(pitch)), distance * np.cos(np.radians(pitch))
        off_pitch, off_yaw = random.uniform(-10, 10, 2)
        camera = camera_at(0, 0, z, 0, pitch + off_pitch, off_yaw)
        # Mounted any way up.
        rolled = camera.then(turned(yaw=random.uniform(0, 2 * math.pi)))
        ranged = Bench(**parameters).show(box_of_body(rolled, x), rolled)
        miss = abs(ranged.range - true_range(camera, x))
        assert miss < min(error * distance, 2 * ranged.range_stddev)


def test_a_drone_that_looks_down_has_the_right_range_or_an_error_that_holds_it():
    camera = camera_at(z=5.9, pitch=59)
    box, truth = box_of_body(camera, 3), true_range(camera, 3)
    assert Bench(**HEIGHT).show(box, camera).range == pytest.approx(truth, rel=0.1)
    blind = Bench(target_height=1.7).show(box)
    assert 1.8 * truth < blind.range < truth + 2 * blind.range_stddev


def test_straight_down_only_the_ground_gives_range():
    camera, box = camera_at(z=8, pitch=90), Box.around(320, 240, 35, 22)
    assert math.isnan(Bench(**HEIGHT).show(box, camera).range)
    assert Bench(**GROUND | HEIGHT).show(box, camera).range == pytest.approx(7.15, abs=0.05)
    ranged = Bench(**GROUND).show(box, camera)
    assert abs(ranged.range - 7.15) < 2 * ranged.range_stddev < 1.2


@pytest.mark.parametrize(
    ("camera", "x", "cause"),
    [
        (camera_at(z=0.5), 40, "horizon"),
        (camera_at(z=1.5), 3, "cuts off the box's foot"),
        (camera_at(z=1.5, roll=180), 3, "cuts off the box's foot"),
        (camera_at(z=-0.5), 8, "below ground_height"),
    ],
)
def test_the_ground_gives_no_range_when_it_cannot(camera, x, cause):
    bench = Bench(**GROUND)
    assert math.isnan(bench.show(box_of_body(camera, x).clipped(*SIZE), camera).range)
    assert cause in bench.warnings["range"] and not bench.placed


def test_the_ground_gives_range_with_the_head_cut_off():
    camera = camera_at(z=0.4)
    bench = Bench(**GROUND)
    assert bench.show(box_of_body(camera, 2).clipped(*SIZE), camera).range_source == 3
    assert bench.placed.position[:2] == pytest.approx((2, 0), abs=0.05)


def test_sources_are_weighed_by_their_uncertainty():
    camera = camera_at(z=1.0)
    box, tall = box_of_body(camera, 9), HEIGHT | {"target_height": 1.8}
    ground, height, both = (Bench(**p).show(box, camera) for p in (GROUND, tall, GROUND | tall))
    assert ground.range + 0.1 < both.range < height.range - 0.1
    assert both.range_stddev < min(ground.range_stddev, height.range_stddev)
    depth = Bench(**tall).show(box, camera, np.full(SIZE[::-1], 9, np.float32))
    assert depth.range == pytest.approx(9, abs=0.05) and depth.range_source is RangeSource.DEPTH


@pytest.mark.parametrize(
    ("parameters", "camera"),
    [
        ({"target_height": 1.7}, camera_at()),
        (GROUND, camera_at(z=1.4)),
        (GROUND | HEIGHT, camera_at(z=5, pitch=40)),
    ],
)
def test_legs_behind_a_wall_give_no_range_until_they_show(parameters, camera):
    bench = Bench(**parameters)
    for hidden, frames in (0, 15), (0.85, 60), (0, 15):
        ranges = [
            bench.show(box_of_body(camera, 5, hidden=hidden), camera).range for _ in range(frames)
        ]
        expected = math.nan if hidden else true_range(camera, 5)
        assert ranges == pytest.approx([expected] * frames, rel=0.04, nan_ok=True)


def test_side_on_a_wall_takes_the_stride_too_and_still_gives_no_range():
    bench, camera = Bench(target_height=1.7), camera_at()
    for frame in range(90):
        hidden = 30 <= frame < 75
        width = 0.3 if hidden else 0.55 + 0.15 * math.sin(frame)
        ranged = bench.show(box_of_body(camera, 5, width=width, hidden=0.85 * hidden))
        assert ranged.range == pytest.approx(math.nan if hidden else 5, rel=0.01, nan_ok=True)


def test_a_doubtful_box_that_is_too_short_gives_no_range_either():
    bench, camera = Bench(target_height=1.7), camera_at()
    bench.show(box_of_body(camera, 5))
    assert math.isnan(bench.show(box_of_body(camera, 5, hidden=0.85), state=State.UNCERTAIN).range)


def test_someone_who_walks_away_or_stays_seated_keeps_a_range():
    bench, camera = Bench(target_height=1.7), camera_at()
    for x in [2.5] * 15 + list(np.arange(2.5, 12, 0.25)):  # At once at a run.
        assert bench.show(box_of_body(camera, x)).range == pytest.approx(x, rel=0.01)
    bench, camera = Bench(**GROUND), camera_at(z=5, pitch=40)
    for height in [1.7] * 15 + [0.9] * 90:
        bench.show(box_of_body(camera, 5, height=height), camera)
    assert bench.placed.position == pytest.approx((5, 0, 0.45), abs=0.1)


def test_a_missing_pose_target_or_world_frame_is_named():
    bench = Bench(target_height=1.7, ground_height=0)
    bench.show(TARGET, id="anna")
    assert "set pose_target to 'anna'" in bench.warnings["pose"]
    assert "world_frame" in bench.warnings["transform"]
    bench = Bench(target_height=1.7, pose_target="")
    assert bench.show(TARGET, id="anna").range_source and not bench.warnings
