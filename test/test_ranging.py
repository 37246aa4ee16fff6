"""Bearing and range, against points projected by OpenCV's own camera models."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from uast_ros import Box, Estimate, InputError
from uast_ros.pipeline import ranging
from uast_ros.pipeline.camera_model import CameraModel

K = np.array([[500.0, 0, 330], [0, 520, 235], [0, 0, 1]])
SIZE = 640, 480


def info(d=(), model="plumb_bob", k=K, roi=(0, 0, 0, 0)):
    region = SimpleNamespace(
        **dict(zip(("x_offset", "y_offset", "width", "height"), roi, strict=True))
    )
    p = [400, 0, 319.5, 0, 0, 400, 239.5, 0, 0, 0, 1, 0]
    return SimpleNamespace(
        k=k.ravel(), d=d, p=p, distortion_model=model, roi=region, width=640, height=480
    )


CAMERA = CameraModel.from_camera_info(info(), rectified=True)


def seen(box, camera=CAMERA, size=SIZE):
    return ranging.with_bearing(Estimate("a", "", 1, box, side_stddev=(2.0,) * 4), camera, size)


@pytest.mark.parametrize(
    ("model", "d"),
    [
        ("plumb_bob", [0.0] * 5),
        ("plumb_bob", [-0.3, 0.1, 0.002, -0.001, 0.0]),
        ("rational_polynomial", [0.2, -0.1, 0.001, 0.001, 0.01, 0.4, -0.05, 0.02]),
        ("equidistant", [-0.02, 0.03, -0.01, 0.002]),
    ],
)
@pytest.mark.parametrize(
    ("roi", "binning"), [((0, 0, 0, 0), 1), ((0, 0, 0, 0), 2), ((100, 60, 400, 300), 2)]
)
def test_the_bearing_points_at_what_was_projected(model, d, roi, binning):
    points = np.random.default_rng(0).uniform((-1, -0.8, 2), (1, 0.8, 5), (30, 1, 3))
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    pixels = project(points, np.zeros(3), np.zeros(3), K, np.array(d))[0][:, 0]
    camera = CameraModel.from_camera_info(info(d, model, roi=roi), rectified=False)
    size = (roi[2] or 640) // binning, (roi[3] or 480) // binning
    for point, pixel in zip(points[:, 0], (pixels + 0.5 - roi[:2]) / binning, strict=True):
        bearing = seen(Box.around(*pixel, 10, 10), camera, size).bearing
        assert bearing == pytest.approx(point / np.linalg.norm(point), abs=1e-4)


def test_a_rectified_image_uses_p_and_no_distortion():
    camera = CameraModel.from_camera_info(info([-0.3, 0.1, 0, 0, 0]), rectified=True)
    assert seen(Box.around(620, 240, 9, 9), camera).bearing == pytest.approx((0.6, 0, 0.8))
    assert seen(Box.around(320, 240, 9, 9), camera).bearing_stddev == pytest.approx(
        2**0.5 / 400, rel=1e-3
    )


@pytest.mark.parametrize(
    ("bad", "cause"), [(info(k=np.zeros((3, 3))), "not calibrated"), (info([0.1], "mei"), "'mei'")]
)
def test_unusable_camera_info_gives_no_camera_model(bad, cause):
    with pytest.raises(InputError, match=cause):
        CameraModel.from_camera_info(bad, rectified=False)


def depth_image(metres=2.0):
    """A target that leaves its box's rim to a wall 6 m away, with holes."""
    depth = np.full(SIZE[::-1], 6, np.float32)
    depth[200:280, 590:635] = metres
    holes = np.random.default_rng(0).random(depth.shape)
    depth[holes < 0.1], depth[holes > 0.9] = 0, np.nan
    return depth


TARGET = seen(Box.around(620, 240, 40, 100))


@pytest.mark.parametrize(
    "depth",
    [depth_image(), np.nan_to_num(depth_image() * 1000).astype(np.uint16), depth_image()[::2, ::2]],
    ids=["metres", "millimetres", "half size"],
)
def test_depth_gives_the_targets_range(depth):
    ranged = ranging.with_depth(TARGET, depth, SIZE)
    assert ranged.range == pytest.approx(2 / 0.8) and 0 < ranged.range_stddev < 0.1


def test_unclear_depth_gives_no_range():
    thin, glass = np.full((2, *SIZE[::-1]), 6, np.float32)
    thin[:, 617:622] = 2  # Most of the box shows the wall.
    glass[:, 610:625] = np.nan
    for depth in thin, glass, np.zeros_like(thin), np.full_like(thin, np.inf):
        with pytest.raises(InputError, match="no one surface"):
            ranging.with_depth(TARGET, depth, SIZE)


def test_a_known_height_gives_range_unless_the_box_is_cut():
    ranged = ranging.with_height(seen(Box.around(320, 240, 40, 100)), 1.8, CAMERA, SIZE)
    assert ranged.range == pytest.approx(1.8 * 400 / 100)
    assert ranging.size_in_metres(ranged, CAMERA, SIZE) == pytest.approx((0.72, 1.8))
    with pytest.raises(InputError, match="edge cuts the box"):
        ranging.with_height(seen(Box(300, 380, 40, 100)), 1.8, CAMERA, SIZE)


def test_the_covariance_is_long_along_the_bearing():
    ranged = ranging.with_height(TARGET, 1.8, CAMERA, SIZE)
    variances, axes = np.linalg.eigh(ranging.position_covariance(ranged))
    across = ranged.range * ranged.bearing_stddev
    assert variances**0.5 == pytest.approx([across, across, ranged.range_stddev])
    assert abs(axes[:, 2] @ ranged.bearing) == pytest.approx(1)
