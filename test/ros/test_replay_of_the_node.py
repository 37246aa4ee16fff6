"""A flight of the real node is recorded, and replayed offline; and a bag is played to the node."""

import itertools
import os
import random
from dataclasses import replace

import pytest
import recordings
from commands import uast
from rclpy.node import Node
from rclpy.serialization import serialize_message
from rig import PATIENCE, SMALL, WALK, assert_on, image_message
from sensor_msgs.msg import CameraInfo
from uast_ros.msg import Certainty
from uast_ros.srv import RemoveTarget

from uast_ros.media.bags.records import Record, serialized
from uast_ros.media.camera_messages import nanoseconds
from uast_ros.replay.parameter_file import read_parameter_file
from uast_ros.ros.outputs import TOPICS

INFO = CameraInfo(
    width=SMALL[0], height=SMALL[1], k=[300.0, 0.0, 160.0, 0.0, 300.0, 100.0, 0.0, 0.0, 1.0]
)
COMPARED = "certainty", "detections", "detections_3d", "pose", "events"
CHANGES = {
    "certainty_threshold": [0.3, 0.6, 0.99],
    "reacquire_timeout": [0.0, 0.2, 5.0],
    "target_height": [0.0, 0.3, 0.5],
    "pose_target": ["target", "cat"],
}


class Flight:
    """Does random things to a live node, and records as a bag recorder would."""

    def __init__(self, rig, seed):
        self.rig, self.random, self.records, self.place = rig, random.Random(seed), [], 0
        self.clock = itertools.count(1000, 1000)
        for name in *COMPARED, "parameters":
            kind, qos = TOPICS[name]
            rig.node.create_subscription(kind, f"tracker/{name}", self.keeper(name), qos)
        self.info = rig.publisher(CameraInfo, "camera_info")
        rig.ready()
        self.calibrate()
        self.records = [record for record in self.records if record.topic.endswith("parameters")]
        self.keep("/camera_info", INFO)
        self.frames()

    def keeper(self, name):
        return lambda message: self.keep(f"/tracker/{name}", message)

    def keep(self, topic, message):
        kind = f"{type(message).__module__.split('.')[0]}/msg/{type(message).__name__}"
        self.records.append(Record(topic, kind, next(self.clock), serialize_message(message)))

    def calibrate(self):
        """Waits until the node has a subscription to the camera, and the camera_info."""
        rig = self.rig
        rig.wait(lambda: rig.camera.get_subscription_count() and self.info.get_subscription_count())
        for _ in range(3):
            self.info.publish(INFO)
            rig.pause(0.1)

    def frames(self):
        """A few frames. Some are black, some never reach the node, and some come twice."""
        rig = self.rig
        for index in range(self.random.randint(2, 5)):
            self.place, chance = self.place + 1, self.random.random()
            picture = WALK[self.place % len(WALK)][0]
            message = image_message(picture * (chance > 0.1))
            message.header = rig.header(1000 + (rig.frames + 1) / 30)
            self.keep("/camera_info", INFO)
            self.keep("/image", message)
            if index and chance > 0.8:
                rig.frames += 1
                continue
            rig.show(message)
            if chance > 0.7:
                self.keep("/image", message)
                rig.send(message, repeat=True)

    def start(self):
        (picture, box), rig = WALK[self.place % len(WALK)], self.rig
        past, coming = (rig.header(1000 + (rig.frames + step) / 30).stamp for step in (-1, 1))
        ways = [{}, {"stamp": past}, {"stamp": coming}, {"image": image_message(picture)}]
        rig.start(box, id=self.random.choice(["target", "cat"]), **self.random.choice(ways))

    def remove(self):
        self.rig.call(RemoveTarget, "remove_target", id=self.random.choice(["target", "cat"]))

    def change(self):
        name = self.random.choice(list(CHANGES))
        assert self.rig.set(name, self.random.choice(CHANGES[name])).successful

    def gap(self):
        self.rig.set("frame_timeout", 0.05)
        self.rig.pause(0.45)
        self.rig.set("frame_timeout", 30)
        self.rig.frames += self.random.choice([0, 15, 300])

    def deactivate(self, *between):
        assert self.rig.transition("deactivate")
        self.rig.wait(lambda: not self.rig.camera.get_subscription_count())
        assert all(step() for step in between) and self.rig.transition("activate")
        self.calibrate()

    def reconfigure(self):
        rig = self.rig
        self.deactivate(
            lambda: rig.transition("cleanup"),
            lambda: rig.set("loop", self.random.choice(["full", "paper"])).successful,
            lambda: rig.transition("configure"),
        )


def payloads(path, topic):
    """The messages as bytes, without the time of publishing."""
    zero = {"published": recordings.to_time(0)} if topic in ("certainty", "events") else {}
    zero |= {"frames_processed": 0} if topic == "events" else {}  # The recording begins late.
    messages = recordings.messages_on(path, f"/tracker/{topic}")
    return [bytes(serialized(replace(message, **zero))) for message in messages]


@pytest.mark.parametrize("seed", range(int(os.environ.get("UAST_SEEDS", 1))))
def test_a_random_flight_replays_as_the_same_messages(rigs, tmp_path, seed):
    rig = rigs(device="cpu", target_height=0.3)
    flight = Flight(rig, seed)
    rig.start(WALK[flight.place][1])
    flight.frames()
    actions = [flight.start] * 8 + [flight.change] * 5 + [flight.remove, flight.gap] * 2
    actions += flight.deactivate, flight.reconfigure
    flight.random.shuffle(actions)
    for action in actions:
        action()
        if flight.random.random() < 0.7:
            flight.frames()
    flight.frames()
    rig.pause(0.3)

    live, replayed = recordings.write_bag(tmp_path / "live", flight.records), tmp_path / "new.mcap"
    assert uast("track", live, "--as-flown", "--output", replayed) == 0
    for topic in COMPARED:
        assert payloads(replayed, topic) == payloads(live, topic), topic
    states = {target.state for answer in rig.answers for target in answer.targets}
    assert {Certainty.TRACKING, Certainty.LOST} <= states and payloads(live, "pose")


def test_a_parameter_file_gives_the_replay_what_it_gives_a_node(tmp_path):
    rng, file = random.Random(0), tmp_path / "parameters.yaml"
    sections = "/**", "/drone/tracker", "drone/tracker", "/*/tracker", "/**/tracker", "/drone/*"
    for _ in range(12):
        lines = []
        for value, name in enumerate(rng.choices(sections, k=4), 1):
            setting = rng.choice(["threads", "threads", "max_targets"])
            lines += f"{name}:", "  ros__parameters:", f"    {setting}: {value}"
        file.write_text("\n".join(lines))
        node = Node(
            "tracker",
            namespace="drone",
            cli_args=["--ros-args", "--params-file", str(file)],
            start_parameter_services=False,
            automatically_declare_parameters_from_overrides=True,
        )
        names = filter(node.has_parameter, ["threads", "max_targets"])
        given = {name: node.get_parameter(name).value for name in names}
        node.destroy_node()
        assert read_parameter_file(file, "/drone/tracker") == given, lines


def test_the_player_plays_a_bag_on_its_own_clock(rigs, tmp_path):
    rig = rigs(use_sim_time="true", box=WALK[0][1])
    topic = f"{rig.namespace}/image"
    bag = recordings.write_bag(
        tmp_path / "old.bag", recordings.camera(WALK[:20], topic=topic), "ros1"
    )
    rig.wait(lambda: rig.node.count_publishers(f"{rig.namespace}/tracker/certainty"))
    assert rig.run("player", bag, topic).wait(PATIENCE) == 0
    rig.wait(
        lambda: rig.answers and nanoseconds(rig.answers[-1].header.stamp) == recordings.stamp(19)
    )
    assert_on(rig.answers[-1], WALK[19][1])
    assert recordings.stamp(0) <= nanoseconds(rig.answers[-1].published) <= recordings.stamp(19)
