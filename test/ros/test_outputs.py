"""What planners and viewers receive."""

import array
import math

import cv2
import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped, Twist
from rig import SMALL, WALK, assert_on
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from uast_ros.msg import Certainty
from vision_msgs.msg import Detection2DArray, Detection3DArray

from uast_ros.media.camera_messages import compressed_frame, raw_frame
from uast_ros.pipeline.messages import from_bbox

BLACK = np.zeros_like(WALK[0][0])
INFO = CameraInfo(width=320, height=200, k=[300.0, 0.0, 159.5, 0.0, 300.0, 99.5, 0.0, 0.0, 1.0])


def test_a_target_is_followed_lost_and_found(rig):
    detections = rig.listen(Detection2DArray, "tracker/detections")
    assert rig.start(id="cat", class_id="animal").success
    for picture, box in WALK[1:20]:
        assert_on(answer := rig.show(picture), box)
    rig.wait(lambda: detections and detections[-1].header == answer.header)
    (target,), (detection,) = answer.targets, detections[-1].detections
    assert (answer.image_width, answer.image_height) == SMALL and answer.published.sec > 10**9
    assert (detection.id, detection.bbox, detection.header) == ("cat", target.bbox, answer.header)
    hypothesis = detection.results[0].hypothesis
    assert (hypothesis.class_id, hypothesis.score) == ("animal", pytest.approx(target.certainty))
    assert target.velocity == pytest.approx([75, 15], abs=30)
    assert math.isnan(target.bearing.z) and math.isnan(target.range)

    answer = rig.play([(BLACK, None)] * 5)
    rig.wait(lambda: detections[-1].header == answer.header)
    (target,) = answer.targets
    assert (target.state, target.certainty) == (Certainty.LOST, 0)
    assert target.lost_reason == Certainty.REASON_NOT_FOUND and detections[-1].detections == []
    assert rig.log.count("'cat' is UNCERTAIN") == 1
    assert_on(rig.play([WALK[30]] * 15), WALK[30][1])


def test_unsure_edges_are_warned_of_but_not_on_every_frame(rigs):
    rig = rigs(loop="paper").ready()  # It gives a box even when there is nothing to see.
    rig.start()
    rig.play(WALK[:3])
    answers = [rig.show(BLACK) for _ in range(20)]
    unsure = sum(answer.targets[0].box_certainty < 0.5 for answer in answers)
    rig.wait(lambda: "has unsure edges" in rig.log)
    assert rig.log.count("has unsure edges") <= 2 < unsure
    values = {item.key: item.value for item in rig.diagnosis("not a probability").values}
    assert values["certainty_is_probability"] == "False" and "not a probability" in rig.log


@pytest.mark.parametrize(
    ("kind", "suffix", "read"),
    [(Image, "", raw_frame), (CompressedImage, "/compressed", compressed_frame)],
)
def test_the_debug_image_shows_the_box(rig, kind, suffix, read):
    images = rig.listen(kind, f"tracker/debug_image{suffix}")
    rig.start()
    rig.wait(lambda: images, meanwhile=lambda: rig.show(WALK[0][0]))
    answer = next(a for a in rig.answers if a.header == images[-1].header)
    x, y, w, h = from_bbox(answer.targets[0].bbox)
    change = abs(read(images[-1]).bgr().astype(int) - WALK[0][0]).max(2)
    assert change[round(y + h), round(x) : round(x + w)].mean() > 60
    assert change[150:, 200:].mean() < 10


def depth_message(header, metres=2.0):
    data = array.array("B", np.full(SMALL[::-1], metres * 1000, "<u2").tobytes())
    return Image(header=header, width=320, height=200, step=640, encoding="16UC1", data=data)


def test_compressed_depth_gives_range(rig):
    def show():
        info.publish(INFO)
        depth.publish(
            CompressedImage(header=rig.header(), format="16UC1; compressedDepth", data=data)
        )
        return rig.show(WALK[0][0]).targets[0]

    png = cv2.imencode(".png", np.full(SMALL[::-1], 2000, np.uint16))[1].tobytes()
    data = array.array("B", bytes(12) + png)
    info, depth = rig.publisher(CameraInfo, "camera_info"), rig.publisher(CompressedImage, "depth")
    rig.start()
    rig.wait(lambda: show().range_source == Certainty.RANGE_DEPTH)
    target = show()
    assert target.range * target.bearing.z == pytest.approx(2, 1e-3)


def test_bearing_and_range_from_depth(rig):
    def show(header=None):
        depth.publish(depth_message(header or rig.header()))
        return rig.show(WALK[0][0])

    poses = rig.listen(PoseStamped, "tracker/pose")
    solids = rig.listen(Detection3DArray, "tracker/detections_3d")
    info, depth = rig.publisher(CameraInfo, "camera_info"), rig.publisher(Image, "depth")
    rig.start(id="other")
    rig.diagnosis("set camera_info:=", show)
    rig.diagnosis("not calibrated", lambda: info.publish(CameraInfo()) or show())
    assert math.isnan(show().targets[0].bearing.x)

    rig.wait(lambda: solids, meanwhile=lambda: info.publish(INFO) or show())
    assert not poses  # The pose is that of pose_target, and never another's.
    rig.start()
    rig.wait(lambda: poses, meanwhile=show)
    target = next(a for a in rig.answers if a.header == poses[-1].header).targets[1]
    x, y = (np.array(from_bbox(target.bbox).centre) - (160, 100)) / 300 * 2
    position = poses[-1].pose.position
    assert (position.x, position.y, position.z) == pytest.approx((x, y, 2), abs=1e-3)
    assert (target.range, target.range_source) == (pytest.approx(math.hypot(x, y, 2), 1e-3), 1)
    covariance = solids[-1].detections[0].results[0].pose.covariance.reshape(6, 6)
    assert 0 < covariance[2, 2] < 0.01 and covariance[5, 5] > 1e3

    def elsewhere():
        header = rig.header()
        header.frame_id = "depth_optical"
        return show(header)

    rig.diagnosis("use aligned depth", elsewhere)
    assert math.isnan(elsewhere().targets[1].range)
    rig.diagnosis("synchronise", lambda: show(rig.header(5.0)))
    poses.clear()
    assert show(rig.header(5.0)).targets[1].range_source == Certainty.RANGE_NONE
    rig.pause(0.2)
    assert not poses


def test_range_from_a_known_height_and_no_pose_when_lost(rigs):
    rig = rigs(target_height=1).ready()
    poses, info = rig.listen(PoseStamped, "tracker/pose"), rig.publisher(CameraInfo, "camera_info")
    rig.start()
    rig.wait(lambda: poses, meanwhile=lambda: info.publish(INFO) or rig.show(WALK[0][0]))
    assert poses[-1].pose.position.z == pytest.approx(300 / WALK[0][1].h, rel=0.1)
    lost = [rig.show(BLACK).header for _ in range(5)]
    rig.pause(0.2)
    assert not [pose for pose in poses if pose.header in lost]


def test_the_example_follower_stops_when_certainty_falls_or_messages_cease(rig):
    def turning():
        return commands and commands[-1].angular.z > 0.3

    commands = rig.listen(Twist, "cmd_vel")
    rig.run("follower.py")
    rig.start()
    rig.wait(turning, meanwhile=lambda: rig.show(WALK[0][0]))
    rig.wait(lambda: commands[-1] == Twist(), meanwhile=lambda: rig.show(BLACK))
    rig.wait(turning, meanwhile=lambda: rig.show(WALK[0][0]))
    rig.process.kill()
    rig.wait(lambda: commands[-1] == Twist())
