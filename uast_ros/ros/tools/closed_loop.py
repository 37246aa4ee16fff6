"""Flies a simulated drone by the example follower and the real node, each in its own process.

The simulation takes a step only when both have answered its last frame. They run on sim time with
no /clock, so that none of their timeouts can fire, and a busy machine cannot change the flight.
"""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from ament_index_python import get_package_prefix
from cv_bridge import CvBridge
from geometry_msgs.msg import TwistStamped
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from tf2_msgs.msg import TFMessage

from uast_ros.boxes import Array
from uast_ros.errors import InputError
from uast_ros.media.drawing import draw
from uast_ros.media.video import VideoWriter
from uast_ros.msg import CertaintyArray, WorldTargetArray
from uast_ros.pipeline.messages import from_bbox
from uast_ros.pipeline.transforms import SECOND
from uast_ros.ros.messages import TYPES, to_bbox
from uast_ros.ros.running import Running, running, stay_on_loopback
from uast_ros.ros.tools.client import init_target, process, wait_for
from uast_ros.ros.transforms import STATIC
from uast_ros.simulation import chase, park
from uast_ros.simulation.chart import Chart
from uast_ros.simulation.drone import EPOCH, FRAME_RATE, WORLD, Drone
from uast_ros.srv import InitTarget
from uast_ros.tracking.estimate import Estimate, State

PATIENCE = 60.0  # Seconds, for a process to start or to answer.
TRACKER = {"use_sim_time": True, "world_frame": WORLD, "ground_height": 0.0}
FOLLOWER = {"use_sim_time": True, "use_world": True, "sideways": True, "stamped": True}
FOLLOWER_LIMITS = {"distance": chase.DISTANCE, "max_speed": 3.0}
ANSWERS = {
    "tracker/certainty": CertaintyArray,
    "tracker/world": WorldTargetArray,
    "cmd_vel": TwistStamped,
}


class Step(NamedTuple):
    time: float
    picture: Array
    drone: Drone
    estimate: Estimate
    placed: Any  # A WorldTarget, or None.
    distance: float  # The true one, from the drone to the walker along the ground.
    follows_bystander: bool  # The drone was sent after a box that is on the bystander.


class Simulator:
    def __init__(self, ros: Running) -> None:
        self._ros, self._node = ros, Node("simulator")
        node, self._epoch, self._bridge = self._node, EPOCH, CvBridge()
        self._images = node.create_publisher(Image, "image", 1)
        self._info = node.create_publisher(CameraInfo, "camera_info", 1)
        self._poses = node.create_publisher(TFMessage, "/tf", 100)
        self._mounting = node.create_publisher(TFMessage, "/tf_static", STATIC)
        self._answers: dict[type, Any] = {}
        for topic, kind in ANSWERS.items():
            node.create_subscription(kind, topic, lambda m: self._answers.update({type(m): m}), 10)

    def connect(self) -> None:
        """Messages sent before discovery ends are lost, so this hovers until all come through."""
        drone, scene, deadline = self._new_drone(0), chase.Chase(0), time.monotonic() + PATIENCE
        self._mounting.publish(drone.mounting())
        frames = 0
        while time.monotonic() < deadline:
            self._info.publish(drone.camera_info())
            frames += 1
            with suppress(InputError):
                self._exchange(drone, scene, frames / FRAME_RATE, patience=0.5)
                if math.isfinite(self._answers[WorldTargetArray].camera.position.x):
                    return
        raise InputError("the tracker or the follower does not answer")

    def fly(self, scene: chase.Chase, seed: int, seconds: float = chase.SECONDS) -> Iterator[Step]:
        drone = self._new_drone(seed)
        self._exchange(drone, scene, 0.0)
        box = to_bbox(park.true_box(drone.camera(0.0), scene.walker.at(0.0)))
        init_target(self._ros, self._node, "tracker", InitTarget.Request(bbox=box), PATIENCE)
        for index in range(1, round(seconds * FRAME_RATE)):
            now = index / FRAME_RATE
            picture = self._exchange(drone, scene, now)
            twist, (seen,) = (
                self._answers[TwistStamped].twist,
                self._answers[CertaintyArray].targets,
            )
            drone.command = twist.linear.x, twist.linear.y, twist.angular.z
            estimate = Estimate(
                *(seen.id, seen.class_id, seen.generation, from_bbox(seen.bbox), State(seen.state)),
                certainty=seen.certainty,
                side_certainty=tuple(seen.side_certainty),
            )
            placed = next(iter(self._answers[WorldTargetArray].targets), None)
            distance = math.dist(drone.position[:2], scene.walker.at(now).place)
            wrong = any(drone.command[:2]) and scene.is_on_bystander(
                estimate.box, drone.camera(now), now
            )
            yield Step(now, picture, drone, estimate, placed, distance, wrong)

    def _new_drone(self, seed: int) -> Drone:
        self._epoch += 100 * SECOND  # Stamps go on rising from flight to flight.
        start = -chase.DISTANCE, 0.0, chase.ALTITUDE
        return Drone(TYPES, start, chase.PITCH, seed, self._epoch)

    def _exchange(
        self, drone: Drone, scene: chase.Chase, now: float, patience: float = PATIENCE
    ) -> Array:
        """Sends what the drone sends up to this time, and waits for the answers to its picture."""

        def answered() -> bool:
            stamps = [message.header.stamp for message in self._answers.values()]
            return stamps.count(image.header.stamp) == len(ANSWERS)

        for message in drone.fly(now):
            self._poses.publish(message)
        picture = scene.picture(drone.camera(now), now)
        image = self._bridge.cv2_to_imgmsg(picture, "bgr8")
        image.header = drone.header(now)
        self._images.publish(image)
        wait_for(self._ros, self._node, "the tracker and the follower", answered, patience)
        return picture


@contextmanager
def simulator() -> Iterator[Simulator]:
    """With the tracker and the follower running, on this machine's loopback."""

    def arguments(parameters: dict[str, Any]) -> list[str]:
        pairs = (("-p", f"{name}:={value}") for name, value in parameters.items())
        return ["--ros-args", *(part for pair in pairs for part in pair)]

    stay_on_loopback()
    follower = Path(get_package_prefix("uast_ros"), "lib", "uast_ros", "follower.py")
    with ExitStack() as stack:
        ros = stack.enter_context(running())
        quiet = "--log-level", "error"  # While connecting, it would warn of each missing input.
        stack.enter_context(process("-m", "uast_ros.ros.main", *arguments(TRACKER), *quiet))
        stack.enter_context(process(str(follower), *arguments(FOLLOWER | FOLLOWER_LIMITS)))
        connected = Simulator(ros)
        connected.connect()
        yield connected


def film(output: Path, seed: int) -> None:
    """One flight, as a video with a map beside it."""
    scene = chase.Chase(seed)
    chart, distances, wrong, before = Chart(scene), [], 0, None
    with closing(VideoWriter(output, FRAME_RATE)) as video, simulator() as simulation:
        for step in simulation.fly(scene, seed):
            view = draw(step.picture, [step.estimate])
            video.write(np.hstack([view, chart.draw(step.time, step.drone, step.placed)]))
            distances.append(step.distance)
            wrong += step.follows_bystander
            state = step.estimate.state
            if state is not before or len(distances) % FRAME_RATE == 0:
                line = f"{step.time:4.1f} s  {state.name:9}  walker {step.distance:.1f} m away"
                if placed := step.placed:
                    line += f", at {placed.position.x:.1f}, {placed.position.y:.1f}"
                    line += " (predicted)" * placed.predicted
                print(line, flush=True)
            before = state
    print(
        f"The drone kept {min(distances):.1f} to {max(distances):.1f} m from the walker, and "
        f"followed the bystander on {wrong} of {len(distances)} frames. Video: {output}"
    )
