"""The launch file, through `ros2 launch`. It runs wherever launch_ros is installed."""

import shutil
import subprocess

import numpy as np
import pytest
from commands import write_video
from rcl_interfaces.srv import GetParameters
from recordings import camera, header, record, stamp, write_bag
from rig import PATIENCE, WALK, assert_on
from streams import packets

from uast_ros.media.bags.records import TYPES
from uast_ros.media.camera_messages import nanoseconds

pytest.importorskip("launch_ros")
pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="needs the ros2 command")

LAUNCH = "ros2", "launch", "uast_ros", "track.launch.py"


def test_the_launched_node_follows_a_target(rigs):
    rig = rigs([*LAUNCH, f"box:={WALK[0][1]}"]).ready()
    assert_on(rig.play(WALK[1:20]), WALK[19][1])


def test_arguments_reach_the_node_and_win_over_the_file(rigs, tmp_path):
    file = tmp_path / "mine.yaml"
    # ROS merges sections by name and lets the later win, so this order beats added ones.
    file.write_text(
        "/left/tracker:\n  ros__parameters: {device: cuda}\n"
        "/**:\n  ros__parameters: {device: cuda, frame_timeout: 2, rectified: true}\n"
    )
    topics = "image:=cam/raw", "depth:=cam/depth", "candidates:=people"
    others = "device:=cpu", "model:=default", "image_transport:=compressed", "use_sim_time:=true"
    rig = rigs([*LAUNCH, *topics, *others, f"params_file:={file}"], namespace="/left")
    names = ["device", "frame_timeout", "rectified", "use_sim_time"]
    device, timeout, *flags = rig.call(GetParameters, "get_parameters", names=names).values
    assert (device.string_value, timeout.double_value) == ("cpu", 2)
    assert all(flag.bool_value for flag in flags)
    inputs = "cam/raw/compressed", "cam/camera_info", "cam/depth", "people"
    rig.wait(lambda: all(rig.node.count_subscribers(f"{rig.namespace}/{t}") for t in inputs))


PARENT = """
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, LogInfo
from launch.substitutions import LaunchConfiguration as Value, PathJoinSubstitution
from launch_ros.substitutions import FindPackageShare

def camera(**arguments):
    file = PathJoinSubstitution([FindPackageShare("uast_ros"), "launch", "track.launch.py"])
    return IncludeLaunchDescription(file, launch_arguments=arguments.items())

def generate_launch_description():
    return LaunchDescription([
        camera(namespace=Value("namespace"), name="front", image="front/image", box="1,2,3,4",
               model="fast"),
        camera(namespace=Value("namespace")),
        DeclareLaunchArgument("device", default_value="own"),
        LogInfo(msg=["the parent's device is ", Value("device"), " in ", Value("namespace")]),
    ])
"""


def test_an_includes_arguments_reach_neither_the_parent_nor_the_next_include(rigs, tmp_path):
    (tmp_path / "parent.launch.py").write_text(PARENT)
    rig = rigs(["ros2", "launch", tmp_path / "parent.launch.py"])
    box, model = rig.call(GetParameters, "get_parameters", names=["box", "model"]).values
    assert (box.string_value, model.string_value) == ("", "default")
    inputs = "front/image", "front/camera_info", "image", "camera_info"
    rig.wait(lambda: all(rig.node.count_subscribers(f"{rig.namespace}/{t}") == 1 for t in inputs))
    assert f"the parent's device is own in {rig.namespace}" in rig.log


@pytest.mark.parametrize(
    "argument", ["model:=missing", "params_file:=missing", "bag:=missing", "video:=missing"]
)
def test_a_failed_start_fails_the_launch(argument):
    done = subprocess.run([*LAUNCH, argument], capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode != 0 and "missing" in done.stdout + done.stderr


@pytest.mark.parametrize("kind", ["raw", "jpg", "h264", "video"])
def test_a_bag_or_a_video_is_played_and_the_launch_ends(rigs, tmp_path, kind):
    if kind == "video":
        source = f"video:={write_video(tmp_path / 'clip.avi', [p for p, _ in WALK[:20]])}"
    elif kind == "h264":
        records = []
        for number, data in packets([picture for picture, _ in WALK[:20]]):
            fields = {"header": header(stamp(number)), "data": np.frombuffer(data, np.uint8)}
            message = TYPES.CompressedImage(format="h264", **fields)
            records.append(record("/camera/video", stamp(number), message))
        source = f"bag:={write_bag(tmp_path / 'flight', records)}"
    else:
        form = ("jpg", "/camera/jpeg") if kind == "jpg" else ()
        source = f"bag:={write_bag(tmp_path / 'flight', camera(WALK[:20], *form))}"
    # Discovery can take longer than the play, which therefore waits for this test.
    rig = rigs([*LAUNCH, source, f"box:={WALK[0][1]}", "autostart:=false"])
    assert rig.transition("configure") and rig.transition("activate")
    rig.wait(lambda: rig.process.poll() is not None, "for the launch to end")
    rig.pause(0.2)
    assert rig.process.returncode == 0
    assert_on([a for a in rig.answers if a.targets and a.targets[0].state][-1], WALK[19][1])
    assert (nanoseconds(rig.answers[-1].published) <= stamp(19)) == (kind != "video")
