"""A real tracker process, and a node that plays camera, operator and planner to it over DDS."""

import array
import itertools
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import cv2
from ament_index_python import get_package_prefix
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.time import Time
from scenes import encoded, walk
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header
from uast_ros.msg import Certainty, CertaintyArray
from uast_ros.srv import InitTarget

from uast_ros import Box
from uast_ros.pipeline.messages import from_bbox
from uast_ros.ros.messages import to_bbox

PATIENCE = 30.0  # Seconds; only a failing test waits this long.
SMALL = 320, 200  # Small enough to pass best effort too.
WALK = [(cv2.resize(p, SMALL), box.scaled(0.5, 0.5)) for p, box in walk(90, (80, 150), (5, 1))]
EXECUTABLES = Path(get_package_prefix("uast_ros")) / "lib" / "uast_ros"
NUMBERS = itertools.count()


def image_message(picture, encoding="bgr8"):
    if encoding in ("jpg", "png"):
        data = cv2.imencode(f".{encoding}", picture)[1].tobytes()
        return CompressedImage(format=encoding, data=array.array("B", data))
    rows, (height, width) = encoded(picture, encoding), picture.shape[:2]
    data = array.array("B", rows.tobytes())
    return Image(width=width, height=height, encoding=encoding, step=rows.shape[1], data=data)


def assert_on(answer, box, least=0.6):
    (target,) = answer.targets
    assert target.state == Certainty.TRACKING, target
    assert from_bbox(target.bbox).overlap(box) > least, target


class Rig:
    """Each has a namespace of its own. Keyword arguments are the tracker's parameters."""

    def __init__(self, command=None, namespace=None, **parameters):
        self.namespace = namespace or f"/rig_{os.getpid()}_{next(NUMBERS)}"
        self.node, self.executor = Node("rig", namespace=self.namespace), SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self.camera, self.frames, self.processes, self._clients = None, 0, [], {}
        self._log = tempfile.NamedTemporaryFile("w+")  # noqa: SIM115
        self.answers = self.listen(CertaintyArray, "tracker/certainty")
        self.diagnostics = self.listen(DiagnosticArray, "/diagnostics")
        if command:
            self.process = self.spawn(*command, f"namespace:={self.namespace}")
        else:
            # On a busy machine a test may pause for longer than the default timeout.
            parameters = {"frame_timeout": 30} | parameters
            settings = [part for k, v in parameters.items() for part in ("-p", f"{k}:={v}")]
            self.process = self.run("tracker", "--ros-args", *settings)

    def run(self, executable, *arguments):
        return self.spawn(
            EXECUTABLES / executable, *arguments, "--ros-args", "-r", f"__ns:={self.namespace}"
        )

    def spawn(self, *command):
        self.processes.append(subprocess.Popen(command, stdout=self._log, stderr=self._log))
        return self.processes[-1]

    def close(self):
        for process in self.processes:
            process.send_signal(signal.SIGINT)
        for process in self.processes:
            try:
                process.wait(PATIENCE)
            finally:
                process.kill()
        print(self.log)
        self._log.close()
        self.executor.shutdown()
        self.node.destroy_node()

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def wait(self, condition, what="", meanwhile=lambda: None):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert time.monotonic() < deadline, f"waited in vain {what}"
            meanwhile()
            self.executor.spin_once(timeout_sec=0.02)
        return result

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() > end)

    def listen(self, kind, topic, qos=100):
        messages = []
        self.node.create_subscription(kind, topic, messages.append, qos)
        return messages

    def publisher(self, kind, topic, qos=10):
        publisher = self.node.create_publisher(kind, topic, qos)
        self.wait(publisher.get_subscription_count, f"for a subscriber to {topic}")
        return publisher

    def ready(self, encoding="bgr8", reliable=True):
        """Starts the camera anew, and sends frames until they are answered."""
        if self.camera:
            self.node.destroy_publisher(self.camera)
        kind = type(image_message(WALK[0][0], encoding))
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        topic = "image" if kind is Image else "image/compressed"
        self.camera = self.publisher(kind, topic, QoSProfile(depth=5, reliability=policy))
        sent, pictures = [], itertools.cycle([WALK[0][0], WALK[0][0] ^ 1])  # Repeats get no answer.
        self.wait(
            lambda: self.answers and self.answers[-1].header in sent,
            "for the first answer",
            lambda: (
                sent.append(self.send(next(pictures), encoding, repeat=bool(sent)))
                or self.pause(0.1)
            ),
        )
        self.pause(0.1)
        return self

    def header(self, stamp=None):
        stamp = 1000 + self.frames / 30 if stamp is None else stamp
        return Header(stamp=Time(nanoseconds=round(stamp * 1e9)).to_msg(), frame_id="optical")

    def send(self, picture, encoding="bgr8", stamp=None, repeat=False):
        message = picture if hasattr(picture, "header") else image_message(picture, encoding)
        self.frames += not repeat
        message.header = self.header(stamp)
        self.camera.publish(message)
        return message.header

    def show(self, picture, encoding="bgr8", stamp=None):
        """Sends a frame, and gives its answer."""
        seen, header = len(self.answers), self.send(picture, encoding, stamp)
        return self.wait(
            lambda: next((a for a in self.answers[seen:] if a.header == header), None),
            "for an answer",
        )

    def play(self, frames, encoding="bgr8"):
        return [self.show(picture, encoding) for picture, _ in frames][-1]

    def call(self, kind, name, **fields):
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, f"tracker/{name}")
        self.wait(self._clients[name].service_is_ready, f"for {name}")
        future = self._clients[name].call_async(kind.Request(**fields))
        self.wait(future.done, f"for an answer from {name}")
        return future.result()

    def start(self, box=WALK[0][1], **fields):
        return self.call(InitTarget, "init_target", bbox=to_bbox(Box(*box)), **fields)

    def transition(self, label):
        transition = ChangeState.Request().transition
        transition.label = label
        return self.call(ChangeState, "change_state", transition=transition).success

    def state(self):
        return self.call(GetState, "get_state").current_state.label

    def set(self, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, "set_parameters", parameters=parameters).results[0]

    def diagnosis(self, words="", meanwhile=lambda: None):
        """The next status of this tracker whose message has these words."""

        def found():
            statuses = (status for array in self.diagnostics for status in array.status)
            own = (s for s in statuses if s.name == f"{self.namespace}/tracker")
            return next((status for status in own if words in status.message), None)

        self.diagnostics.clear()
        return self.wait(found, f"for a diagnostic with {words!r}", meanwhile)
