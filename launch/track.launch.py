"""Starts the tracker. `ros2 launch uast_ros track.launch.py --show-args` lists the arguments."""

import json
from contextlib import closing
from pathlib import Path
from typing import Any

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch.substitutions import TextSubstitution
from launch_ros.actions import Node

from launch import LaunchContext, LaunchDescription
from uast_ros.media.camera_messages import camera_info_topic

TOPICS = {
    "image": "The camera's topic: raw, compressed, H.264 or H.265.",
    "camera_info": "For bearing and range. By default, the one beside the image.",
    "depth": "Depth aligned to the image, for range.",
    "candidates": "A detector's vision_msgs or yolo_msgs detections, to start a target from.",
}
# These replace the parameter file's values, but only when they are given.
PARAMETERS = {
    "box": (str, "X,Y,W,H of a target to start on the first frame."),
    "candidate_class": (str, "The classes to start from candidates, with commas."),
    "candidate_mode": (str, "once, or always to start another target when none is left."),
    "device": (str, "auto, cpu, cuda or cuda:N."),
    "model": (str, "A shipped model's name, or a file."),
    "image_transport": (str, "raw, compressed, ffmpeg or foxglove."),
    "image_reliability": (str, "auto, reliable or best_effort."),
    "rectified": (bool, "Whether the image is rectified. By default, its topic's name says."),
    "world_frame": (str, "A TF frame with z up, such as odom, for positions in the world."),
    "ground_height": (float, "The z of flat ground in that frame, for range without depth."),
    "target_height": (float, "The target's height in metres, for range without depth."),
    "autostart": (bool, "false leaves the node unconfigured, for a lifecycle manager."),
    "use_sim_time": (bool, "Take the time from /clock."),
}
OTHERS = {
    "bag": ("", "A bag to play, with sim time. The topics above then choose among its own."),
    "video": ("", "A video, a folder of images or a camera such as /dev/video0, to play."),
    "namespace": ("", "The node's namespace."),
    "name": ("tracker", "The node's name."),
    "params_file": (
        str(Path(__file__).parent.parent / "config" / "tracker.yaml"),
        "A parameter file; what it leaves out keeps its default.",
    ),
    "log_level": ("info", "debug, info, warn or error."),
}
ARGUMENTS = {
    **{name: ("", text) for name, text in TOPICS.items()},
    **{name: ("", text) for name, (_, text) in PARAMETERS.items()},
    **OTHERS,
}
SHARED = {"use_sim_time", "log_level"}  # These hold for a whole launch, not for one camera.


class Used(str):
    """The value of an argument that one include of this file has already taken.

    `launch` leaves an include's arguments set in its parent, where a second camera's include
    would find them. Unsetting them could take away the parent's own, so they are marked instead.
    Passing one again makes it a plain string, which counts.
    """

    used_by_uast_ros = True  # Each include loads this file anew, so isinstance would not do.


class Listed(DeclareLaunchArgument):
    """An argument that --show-args lists, but whose default is not set in the parent."""

    def execute(self, context: LaunchContext) -> None:
        pass


def take_arguments(context: LaunchContext) -> dict[str, str]:
    configurations = context.launch_configurations
    given = {name: default for name, (default, _) in ARGUMENTS.items()}
    for name in given.keys() & configurations.keys():
        if not hasattr(configurations[name], "used_by_uast_ros"):
            given[name] = configurations[name]
            if name not in SHARED:
                configurations[name] = Used(given[name])
    return given


def is_true(text: str, context: LaunchContext) -> bool:
    return bool(IfCondition(TextSubstitution(text=text)).evaluate(context))


def fail_with_node(event: Any, context: LaunchContext) -> None:
    """Without this, `ros2 launch` exits with 0 when a node has failed."""
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} exited with status {event.returncode}")


def end_with_node(event: Any, context: LaunchContext) -> Shutdown | None:
    fail_with_node(event, context)
    return None if context.is_shutdown else Shutdown(reason="the input has ended")


def take_from_bag(given: dict[str, Any]) -> list[str]:
    """Points the arguments at the bag's camera, and gives the topics to play."""
    from uast_ros.media.bags.bag import Bag
    from uast_ros.media.bags.topics import CameraTopics, camera_topics, transform_topics

    with closing(Bag(Path(given["bag"]).expanduser())) as bag:
        chosen = CameraTopics(*(given[name] for name in CameraTopics._fields))
        topics = camera_topics(bag, chosen, option="image:=")
        transforms = transform_topics(bag)
    # The node goes by the topic's type, so with "raw" it reads this very topic, whatever that is.
    given.update(topics._asdict(), use_sim_time="true", image_transport="raw")
    return [topic for topic in (*topics, given["candidates"], *transforms) if topic]


def nodes(context: LaunchContext) -> list[Node]:
    given = take_arguments(context)
    if given["bag"] and given["video"]:
        raise ValueError("give bag or video, not both")
    played = take_from_bag(given) if given["bag"] else []
    if given["video"]:
        given["image_transport"] = "raw"
    file = Path(given["params_file"]).expanduser()
    if not file.is_file():
        raise FileNotFoundError(f"params_file {file} does not exist")
    topics = {name: given[name] for name in TOPICS if given[name]}
    if "image" in topics:
        topics.setdefault("camera_info", camera_info_topic(topics["image"]))
    overrides = {
        name: is_true(given[name], context) if kind is bool else given[name]
        for name, (kind, _) in PARAMETERS.items()
        if given[name]
    }
    shared = {
        "package": "uast_ros",
        "namespace": given["namespace"] or None,
        "ros_arguments": ["--log-level", given["log_level"]],
        "output": "screen",
    }
    tracker = Node(
        executable="tracker",
        name=given["name"],
        parameters=[str(file)],
        # As ROS parameters, these would lose to a file whose sections come in an unlucky order.
        arguments=["--overrides", json.dumps(overrides)],
        remappings=list(topics.items()),
        on_exit=fail_with_node,
        **shared,
    )
    if not (source := given["bag"] or given["video"]):
        return [tracker]
    player = Node(
        executable="player",
        arguments=["--tracker", given["name"], str(Path(source).expanduser().absolute()), *played],
        remappings=[(played[0] if played else "image", given["image"] or "image")],
        on_exit=end_with_node,
        **shared,
    )
    return [tracker, player]


def generate_launch_description() -> LaunchDescription:
    declarations = [
        Listed(name, default_value=default, description=text)
        for name, (default, text) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=nodes)])
