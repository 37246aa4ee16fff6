"""A flight of the real node is recorded, and replayed offline; and a bag is played to the node."""

from dataclasses import replace

import recordings
from commands import uast
from rclpy.serialization import deserialize_message, serialize_message
from rig import PATIENCE, SMALL, WALK, assert_on, image_message
from sensor_msgs.msg import CameraInfo
from uast_ros.msg import Certainty, CertaintyArray, TargetEvent
from uast_ros.srv import RemoveTarget
from vision_msgs.msg import Detection3DArray

from uast_ros.media.bags.records import Record, nanoseconds, serialized
from uast_ros.ros.outputs import EVENTS


class Recorder:
    """Keeps messages in the order in which they were sent or heard."""

    def __init__(self, rig):
        self.rig, self.records = rig, []

    def keep(self, topic, message):
        kind = f"{type(message).__module__.split('.')[0]}/msg/{type(message).__name__}"
        self.records.append(Record(topic, kind, len(self.records), serialize_message(message)))

    def listen(self, kind, name, qos=100):
        topic = f"/tracker/{name}"
        self.rig.node.create_subscription(kind, topic[1:], lambda m: self.keep(topic, m), qos)


def payloads(path, topic, **same):
    """The messages as bytes, without what the node's clock sets."""
    messages = recordings.messages_on(path, topic)
    return [bytes(serialized(replace(message, **same))) for message in messages]


def test_a_flight_replays_as_flown_bit_for_bit(rigs, tmp_path):
    rig = rigs(device="cpu", target_height=0.3)
    recorder = Recorder(rig)
    recorder.listen(CertaintyArray, "certainty")
    recorder.listen(Detection3DArray, "detections_3d")
    recorder.listen(TargetEvent, "events", EVENTS)
    rig.ready()
    info = CameraInfo(
        width=SMALL[0], height=SMALL[1], k=[300.0, 0.0, 160.0, 0.0, 300.0, 100.0, 0.0, 0.0, 1.0]
    )
    rig.publisher(CameraInfo, "camera_info").publish(info)
    rig.pause(0.3)
    recorder.records.clear()
    recorder.keep("/camera_info", info)

    def fly(frames):
        """Every third frame is recorded, but never reaches the node."""
        for picture, _ in frames:
            message = image_message(picture)
            message.header = rig.header(1000 + (rig.frames + 1) / 30)
            recorder.keep("/image", message)
            if rig.frames % 3 == 2:
                rig.frames += 1
            else:
                rig.show(message)

    fly(WALK[:4])
    drawn = rig.answers[-2].header.stamp
    assert rig.start(WALK[3][1], id="cat").success
    assert rig.start((250, 20, 50, 50), id="sky", stamp=drawn).success
    fly(WALK[4:14])
    assert rig.transition("deactivate") and rig.transition("activate")
    publisher = rig.publisher(CameraInfo, "camera_info")
    rig.pause(1.0)
    publisher.publish(info)
    rig.pause(0.3)
    fly(WALK[14:24])
    assert rig.call(RemoveTarget, "remove_target", id="sky").success
    assert rig.start(WALK[60][1], id="seen", image=image_message(WALK[60][0])).success
    later = rig.header(1000 + (rig.frames + 2) / 30).stamp
    assert rig.start((20, 20, 40, 40), id="pending", stamp=later).success
    fly(WALK[24:40])
    rig.pause(0.3)
    assert rig.answers[-1].targets[0].state == Certainty.TRACKING

    flight, replayed = (
        recordings.write_bag(tmp_path / "flight", recorder.records),
        tmp_path / "replay.mcap",
    )
    (tmp_path / "p.yaml").write_text("/**: {ros__parameters: {device: cpu, target_height: 0.3}}")
    options = "--as-flown", "--params-file", tmp_path / "p.yaml", "--output", replayed
    assert uast("track", flight, *options) == 0
    exact = "--min-iou", 1, "--max-certainty-change", 0
    assert uast("compare", replayed, flight, *exact) == 0
    topic, published = "/tracker/certainty", recordings.to_time(0)
    live, offline = (payloads(path, topic, published=published) for path in (flight, replayed))
    stopped = [
        m.targets and m.targets[0].lost_reason == 4 for m in recordings.messages_on(flight, topic)
    ]
    assert len(offline) > 25 and offline == [m for m, s in zip(live, stopped, strict=True) if not s]
    positions = payloads(replayed, "/tracker/detections_3d")
    assert len(positions) > 10 and positions == payloads(flight, "/tracker/detections_3d")
    (last,) = [r for r in recordings.read_bag(replayed)[0] if r.topic == topic][-1:]
    assert (
        deserialize_message(last.data, CertaintyArray).targets[0].bbox
        == rig.answers[-1].targets[0].bbox
    )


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
