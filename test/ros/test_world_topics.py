"""Transforms in and positions out, over DDS; and the examples that read them."""

import math
import signal

import pytest
from geometry_msgs.msg import TransformStamped, TwistStamped, Vector3
from localizers import camera_at
from nav_msgs.msg import Odometry
from rig import WALK
from sensor_msgs.msg import CameraInfo
from test_outputs import BLACK, INFO
from tf2_msgs.msg import TFMessage
from uast_ros.msg import WorldTargetArray
from visualization_msgs.msg import MarkerArray

from uast_ros.pipeline.transforms import Pose
from uast_ros.ros.transforms import STATIC


def transform(header, parent, child, pose):
    item = TransformStamped(child_frame_id=child)
    item.header.stamp, item.header.frame_id = header.stamp, parent
    t, q = item.transform.translation, item.transform.rotation
    (t.x, t.y, t.z), (q.x, q.y, q.z, q.w) = (map(float, part) for part in pose)
    return TFMessage(transforms=[item])


def test_a_position_needs_the_transform_of_its_moment(rigs):
    def show(picture=WALK[0][0]):
        poses.publish(
            transform(rig.header(1000 + (rig.frames + 1) / 30), "odom", "base", Pose((10, 0, 0)))
        )
        header = rig.show(picture).header
        return rig.wait(lambda: next((w for w in worlds if w.header.stamp == header.stamp), None))

    rig = rigs(world_frame="odom", ground_height=0, max_wait=0.5)
    # It is published once, before the node has subscribed.
    mount = rig.node.create_publisher(TFMessage, "/tf_static", STATIC)
    mount.publish(transform(rig.header(), "base", "optical", camera_at(z=3, pitch=30)))
    worlds, frames = rig.listen(WorldTargetArray, "tracker/world"), rig.listen(TFMessage, "/tf")
    odometry, markers = (
        rig.listen(Odometry, "tracker/odometry"),
        rig.listen(MarkerArray, "tracker/markers"),
    )
    commands, rates = rig.listen(TwistStamped, "cmd_vel"), rig.listen(Vector3, "gimbal/rates")
    rig.run("follower.py", "--ros-args", "-p", "use_world:=true", "-p", "stamped:=true")
    rig.run("gimbal.py", "--ros-args", "-p", "gain:=3")
    rig.ready().start()
    rig.publisher(CameraInfo, "camera_info").publish(INFO)
    rig.diagnosis("'odom' to the camera's 'optical'", lambda: rig.show(WALK[0][0]))
    rig.wait(lambda: worlds, meanwhile=lambda: rig.show(WALK[0][0]))
    assert not worlds[-1].targets and math.isnan(worlds[-1].camera.position.x)

    poses = rig.publisher(TFMessage, "/tf", 100)
    rig.wait(lambda: odometry and markers, meanwhile=show)
    (target,) = (world := show()).targets
    assert (world.header.frame_id, world.camera.position.x) == ("odom", 10)
    assert target.position.x > 14 and target.position.y > 1 and not target.predicted
    assert odometry[-1].pose.pose.position.x == pytest.approx(target.position.x, abs=0.3)
    name = f"{rig.namespace[1:]}/tracker/target"
    rig.wait(lambda: any(message.transforms[0].child_frame_id == name for message in frames))
    # The target is ahead, to the left and above the middle of the picture.
    rig.wait(lambda: commands and commands[-1].twist.linear.x > 0.3, meanwhile=show)
    rig.wait(lambda: rates and rates[-1].z > 0.3 > 0 > rates[-1].y, meanwhile=show)

    # Hidden: the follower stops but faces it, and the gimbal aims at the prediction.
    assert [show(BLACK).targets[0].predicted for _ in range(3)] == [True] * 3
    rates.clear()
    turning = lambda twist: twist.linear.x == 0 < twist.angular.z  # noqa: E731
    rig.wait(
        lambda: rates and rates[-1].z > 0.3 and turning(commands[-1].twist),
        meanwhile=lambda: show(BLACK),
    )

    # The transforms stop. The frame is answered all the same, after max_wait.
    header = rig.show(WALK[0][0]).header
    rig.wait(lambda: worlds[-1].header.stamp == header.stamp)
    assert not worlds[-1].targets
    rig.wait(lambda: rates[-1] == Vector3() and commands[-1].twist == TwistStamped().twist)


def test_transforms_that_queued_up_are_read_before_the_frame(rigs):
    def send_poses(count):
        for _ in range(count):
            rig.frames += 1
            later = rig.header(1000 + (rig.frames + 1) / 30)
            poses.publish(transform(later, "odom", "optical", camera_at()))

    def is_placed(header):
        world = rig.wait(lambda: next((w for w in worlds if w.header.stamp == header.stamp), None))
        return math.isfinite(world.camera.position.x)

    rig = rigs(world_frame="odom", max_wait=0.5)
    worlds = rig.listen(WorldTargetArray, "tracker/world")
    rig.ready()
    info, poses = rig.publisher(CameraInfo, "camera_info"), rig.publisher(TFMessage, "/tf", 100)
    rig.wait(
        lambda: worlds and math.isfinite(worlds[-1].camera.position.x),
        meanwhile=lambda: (info.publish(INFO), send_poses(1), rig.show(WALK[0][0])),
    )
    rig.process.send_signal(signal.SIGSTOP)  # As if one frame took two seconds to track.
    send_poses(60)
    header = rig.send(WALK[1][0])
    rig.process.send_signal(signal.SIGCONT)
    assert is_placed(header)
