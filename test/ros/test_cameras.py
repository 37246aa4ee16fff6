"""Cameras as they come: transports, bad frames and odd clocks."""

import array
import signal

import cv2
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rig import WALK, assert_on, image_message
from rosgraph_msgs.msg import Clock
from scenes import COLOUR, GREY
from sensor_msgs.msg import CompressedImage, Image
from streams import packets
from uast_ros.msg import Certainty

from uast_ros.ros.adaptive_qos import message_class


def values(status):
    return {item.key: item.value for item in status.values}


def test_every_encoding_and_a_change_of_resolution(rig):
    for encoding in GREY + COLOUR:
        rig.show(WALK[0][0], encoding)
        rig.start()
        assert_on(rig.play(WALK[1:4], encoding), WALK[3][1], 0.7)
    assert_on(rig.show(cv2.resize(WALK[4][0], (1280, 800))), WALK[4][1].scaled(4, 4))


def test_a_camera_that_starts_late_and_restarts_with_the_other_qos(rigs):
    rig = rigs()
    rig.diagnosis("nothing publishes")
    for reliable in False, True, False:
        rig.ready(reliable=reliable)
        wanted = "reliable" if reliable else "best_effort"
        rig.wait(lambda: values(rig.diagnosis())["image_reliability"] == wanted)  # noqa: B023
        rig.ready(reliable=reliable)
        rig.start()
        assert_on(rig.play(WALK[1:4]), WALK[3][1])


def test_an_override_that_cannot_connect_is_named(rigs):
    rig = rigs(image_reliability="best_effort", frame_timeout=0.5).ready(reliable=False)
    rig.diagnosis("fastdds_large_images.xml")  # Silence may mean that the transport loses all.
    assert rig.set("image_reliability", "Reliable").successful
    rig.diagnosis("set image_reliability:=auto")


def test_compressed_images(rigs):
    rig = rigs(frame_timeout=0.5)
    rig.camera = rig.node.create_publisher(CompressedImage, "image/compressed", 5)
    assert rig.diagnosis("image_transport:=compressed").level == DiagnosticStatus.ERROR
    assert "image_transport:=compressed" in rig.log
    assert rig.set("image_transport", "compressed").successful and rig.set("frame_timeout", 30)
    rig.ready("jpg").start()
    assert_on(rig.play(WALK[1:4], "jpg"), WALK[3][1])
    whole = image_message(WALK[4][0], "jpg").data
    for data in whole[:100], whole[: len(whole) // 2], array.array("B"):
        rig.send(CompressedImage(format="jpeg", data=data))
        rig.pause(0.1)
    assert values(rig.diagnosis("corrupt"))["frames_unreadable"] == "3"
    assert_on(rig.play(WALK[4:7], "png"), WALK[6][1])


@pytest.mark.parametrize(
    ("transport", "kind"),
    [
        ("compressed", "sensor_msgs/msg/CompressedImage"),
        ("ffmpeg", "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"),
        ("foxglove", "foxglove_msgs/msg/CompressedVideo"),
    ],
)
def test_a_video_stream_is_decoded_whole_and_its_newest_frame_is_tracked(rigs, transport, kind):
    def send(*numbers):
        for number in numbers:
            header, message = rig.header(1000 + number / 30), kind()
            message.data = array.array("B", stream[number][1])
            setattr(message, "encoding" if transport == "ffmpeg" else "format", "h264")
            if transport == "foxglove":
                message.timestamp, message.frame_id = header.stamp, header.frame_id
            else:
                message.header = header
            camera.publish(message)
        return header

    def answer_to(header):
        return rig.wait(lambda: next((a for a in rig.answers if a.header == header), None))

    pytest.importorskip(kind.partition("/")[0])
    kind, frames = message_class(kind), [WALK[number // 4] for number in range(60)]
    stream = packets([picture for picture, _ in frames], **{"x264-params": "keyint=50:bframes=0"})
    # A topic that is named in full needs no setting: the node goes by its type.
    rig, topic = (
        (rigs(), "image")
        if transport == "compressed"
        else (rigs(image_transport=transport), f"image/{transport}")
    )
    camera = rig.publisher(kind, topic, 100)
    rig.wait(lambda: rig.answers, meanwhile=lambda: send(0) and rig.pause(0.1))
    rig.start()
    rig.answers.clear()
    rig.process.send_signal(signal.SIGSTOP)  # As if one frame took very long to track.
    last = send(*range(1, 31))
    rig.process.send_signal(signal.SIGCONT)
    assert_on(answer_to(last), frames[30][1])
    assert len(rig.answers) < 30
    rig.answers.clear()
    assert_on(answer_to(send(*range(33, 52))), frames[51][1])  # Two are lost on the way.
    assert {answer.header.stamp.nanosec for answer in rig.answers} <= {666666667, 700000000}
    # Sixteen pass while the node is inactive. H.264 counts its frames modulo 16, so that gap does
    # not show in the stream.
    answer_to(send(*range(5)))
    assert rig.transition("deactivate")
    rig.wait(lambda: not camera.get_subscription_count())
    assert rig.transition("activate")
    rig.wait(camera.get_subscription_count)
    rig.pause(0.3)
    rig.answers.clear()
    send(*range(21, 40))
    rig.pause(0.3)
    answer_to(send(*range(40, 52)))
    stamps = {answer.header.stamp.nanosec for answer in rig.answers}
    assert stamps <= {133333333, 666666667, 700000000}  # The first is that of "inactive".


def test_bad_frames_are_skipped_with_one_message(rig):
    rig.start()
    short, unknown = image_message(WALK[0][0]), image_message(WALK[0][0])
    short.data, unknown.encoding = short.data[:1000], "hsv8"
    for message, cause in (
        (short, "too few"),
        (unknown, "'hsv8'"),
        (Image(encoding="bgr8"), "empty"),
    ):
        rig.diagnosis(cause, lambda: rig.send(message, repeat=True))  # noqa: B023
    assert 1 <= rig.log.count("skipped a frame") <= 3
    assert_on(rig.show(WALK[1][0]), WALK[1][1])


@pytest.mark.parametrize("unreadable", [False, True], ids=["stops", "sends rubbish"])
def test_without_usable_frames_all_are_lost_again_and_again(rig, unreadable):
    rig.start()
    last = rig.play(WALK[1:8])
    rig.set("frame_timeout", 0.5)
    rig.answers.clear()
    rig.wait(lambda: len(rig.answers) >= 3, meanwhile=lambda: unreadable and rig.send(Image()))
    for answer in rig.answers:
        (target,) = answer.targets
        assert (answer.header, target.certainty, target.state) == (last.header, 0, Certainty.LOST)
        assert target.lost_reason == Certainty.REASON_NO_FRAMES and target.time_since_seen >= 0.5
    rig.set("frame_timeout", 30)
    assert_on(rig.play([WALK[8]] * 8), WALK[8][1])


def test_a_slow_camera_is_not_taken_for_a_dead_one(rig):
    rig.set("frame_timeout", 0.2)
    for _ in range(4):
        rig.pause(0.6)
        rig.show(WALK[0][0])
    rig.start()
    rig.show(WALK[0][0])  # Finding the service can take a second, which is not the camera's gap.
    rig.answers.clear()
    rig.pause(0.6)
    assert not rig.answers


def test_odd_stamps_are_tracked_and_copied(rig):
    for stamps in [0.0] * 6, [7.0, 7.0, 7.0, 7.1, 7.1, 7.1], [2e9 + i / 30 for i in range(6)]:
        rig.show(WALK[0][0] ^ 2, stamp=stamps[0])
        rig.start()
        for stamp, (picture, box) in zip(stamps, WALK, strict=False):
            assert_on(rig.show(picture, stamp=stamp), box)  # `show` matches answers by header.


def test_a_bag_that_pauses_and_loops_on_sim_time(rigs):
    def play():
        for index, (picture, _) in enumerate(WALK[:40]):
            clock.publish(Clock(clock=rig.header(50 + index / 30).stamp))
            answer = rig.show(picture, stamp=50 + index / 30)
            if not answer.targets:
                rig.start(WALK[index][1])
        return answer

    rig = rigs(use_sim_time=True, frame_timeout=0.5).ready()
    clock = rig.publisher(Clock, "/clock")
    assert_on(play(), WALK[39][1])
    rig.answers.clear()
    rig.pause(1.0)
    assert not rig.answers  # Paused time is not a dead camera.
    assert_on(play(), WALK[39][1])
    assert rig.answers[0].targets[0].state != Certainty.TRACKING
    rig.answers.clear()
    clock.publish(Clock(clock=rig.header(54).stamp))
    rig.wait(lambda: rig.answers)
    assert rig.answers[0].targets[0].lost_reason == Certainty.REASON_NO_FRAMES


def test_a_camera_that_is_too_fast_has_its_newest_frame_used(rig):
    def burst():
        return [rig.send(message).stamp for _ in range(200)][-1]

    message = image_message(WALK[0][0])
    for index in range(16):
        rig.start(id=str(index))
    rig.answers.clear()
    last = burst()
    rig.wait(lambda: rig.answers and rig.answers[-1].header.stamp == last)
    assert len(rig.answers) < 100
    assert int(values(rig.diagnosis("faster than the tracker", burst))["frames_dropped"]) > 100
