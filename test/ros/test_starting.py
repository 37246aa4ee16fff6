"""Every way to start and remove a target."""

import math

import cv2
import pytest
from geometry_msgs.msg import Point
from rig import SMALL, WALK, assert_on, image_message
from scenes import scene
from sensor_msgs.msg import Image
from std_msgs.msg import String
from uast_ros.msg import Certainty, TargetEvent
from uast_ros.srv import InitTarget, RemoveTarget
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

from uast_ros.pipeline.messages import from_bbox
from uast_ros.ros.messages import to_bbox
from uast_ros.ros.outputs import EVENTS

Code = InitTarget.Response


def test_restarts_removals_and_their_events(rig):
    responses = [rig.start(), rig.start(), rig.start(id="b", class_id="cup")]
    assert [(r.code, r.id, r.generation) for r in responses] == [
        (Code.STARTED, "target", 1),
        (Code.STARTED, "target", 2),
        (Code.STARTED, "b", 1),
    ]
    refusal = rig.call(RemoveTarget, "remove_target", id="c")
    assert not refusal.success and "target, b" in refusal.message
    assert rig.call(RemoveTarget, "remove_target").success
    assert [target.id for target in rig.show(WALK[1][0]).targets] == ["b"]
    assert rig.call(RemoveTarget, "remove_target", all=True).success
    assert rig.show(WALK[2][0]).targets == []

    events = rig.listen(TargetEvent, "tracker/events", EVENTS)  # Late, yet it gets them all.
    rig.wait(lambda: len(events) == 5)
    assert [(event.kind, event.id, event.generation) for event in events] == [
        *((TargetEvent.STARTED, r.id, r.generation) for r in responses),
        (TargetEvent.REMOVED, "target", 2),
        (TargetEvent.REMOVED, "b", 1),
    ]
    assert from_bbox(events[2].bbox) == pytest.approx(WALK[0][1]) and events[2].class_id == "cup"
    assert events[4].frames_processed == events[3].frames_processed + 1


def test_refusals_name_the_cause_and_leave_the_target_running(rigs):
    rig = rigs(max_targets=1).ready()
    rig.start()
    for box, fields, code, cause in [
        ((5, 5, 0, 9), {}, Code.BAD_BOX, "empty"),
        ((5, 5, -9, 9), {}, Code.BAD_BOX, "empty"),
        ((math.nan, 5, 9, 9), {}, Code.BAD_BOX, "not finite"),
        ((400, 5, 9, 9), {}, Code.BAD_BOX, "outside the 320x200 image"),
        ((5, 5, 9, 9), {"image_width": 100}, Code.BAD_BOX, "both"),
        ((5, 5, 9, 9), {"id": "second"}, Code.OVER_LIMIT, "max_targets"),
        ((5, 5, 9, 9), {"stamp": rig.header(900).stamp}, Code.TOO_OLD, "history"),
        ((5, 5, 9, 9), {"stamp": rig.header(2e9).stamp}, Code.TOO_OLD, "camera's clock"),
        (
            (5, 5, 9, 9),
            {"image": Image(width=9, height=9, encoding="bgr8")},
            Code.BAD_IMAGE,
            "too few",
        ),
    ]:
        response = rig.start(box, **fields)
        assert (response.success, response.code) == (False, code) and cause in response.message
    assert_on(answer := rig.show(WALK[1][0]), WALK[1][1])
    assert answer.targets[0].generation == 1


def test_before_the_first_frame_a_start_is_pending_or_expires(rigs):
    rig = rigs(pending_timeout=0.2)
    assert rig.start(id="impatient").code == Code.PENDING
    rig.wait(lambda: "'impatient' was not started" in rig.log)
    rig.set("pending_timeout", 60)
    assert rig.start().code == Code.PENDING
    assert_on(rig.ready().answers[-1], WALK[0][1])


def test_a_box_on_a_frame_a_second_old_catches_up_without_stalling_others(rig):
    rig.start(id="other")
    stamp = rig.play(WALK[:5]).header.stamp
    rig.play(WALK[5:35])
    assert rig.start(WALK[4][1], stamp=stamp).code == Code.STARTED
    answers = [rig.show(picture) for picture, _ in WALK[35:50]]
    assert all(answer.targets.pop(0).state == Certainty.TRACKING for answer in answers)
    assert answers[0].targets[0].state == Certainty.UNCERTAIN
    assert_on(answers[-1], WALK[49][1])


def test_a_box_whose_frame_is_still_on_its_way(rig):
    assert rig.start(WALK[20][1], stamp=rig.header(1000 + (rig.frames + 2) / 30).stamp).success
    assert rig.show(WALK[0][0]).targets == []
    assert_on(rig.play(WALK[20:23]), WALK[22][1])


def test_a_box_drawn_on_a_scaled_down_stream(rig):
    rig.start(WALK[0][1].scaled(0.25, 0.25), image_width=80, image_height=50)
    assert_on(rig.show(WALK[1][0]), WALK[1][1])


def test_from_a_reference_picture(rig):
    picture, box = scene(("cat", 150, 150, 1.5), size=(300, 300))
    assert rig.start(box, image=image_message(picture)).code == Code.SEARCHING
    assert_on(rig.play([WALK[80]] * 30), WALK[80][1])


def first_with_target(rig):
    return rig.wait(lambda: (answer := rig.show(WALK[0][0])).targets and answer)


def test_by_topic(rig):
    rig.publisher(Detection2D, "tracker/target").publish(
        Detection2D(id="a", bbox=to_bbox(WALK[0][1]))
    )
    assert_on(answer := first_with_target(rig), WALK[0][1])
    assert answer.targets[0].id == "a"


def test_by_two_clicks(rig):
    clicks, (x, y, w, h) = rig.publisher(Point, "tracker/debug_image_mouse_left"), WALK[0][1]
    clicks.publish(Point(x=x + w, y=y))
    clicks.publish(Point(x=x, y=y + h))
    assert_on(first_with_target(rig), WALK[0][1])


def test_by_parameter(rigs):
    assert_on(rigs(box=list(WALK[0][1])).ready().answers[-1], WALK[0][1])


def test_by_select_target(rig, tmp_path):
    assert rig.run("select_target", "--box", "900,0,5,5").wait() == 1
    assert "outside the 320x200 image" in rig.log
    assert rig.run("select_target", "--box", str(WALK[0][1])).wait() == 0
    assert_on(rig.show(WALK[1][0]), WALK[1][1])
    cv2.imwrite(str(tmp_path / "cat.png"), WALK[60][0])
    reference = "--box", str(WALK[60][1]), "--picture", tmp_path / "cat.png"
    assert rig.run("select_target", *reference).wait() == 0
    assert_on(rig.play([WALK[1]] * 30), WALK[1][1])


def detection(box, name, score):
    result = ObjectHypothesisWithPose()
    result.hypothesis.class_id, result.hypothesis.score = name, score
    return Detection2D(bbox=to_bbox(box), results=[result])


@pytest.mark.parametrize(("rule", "chosen"), [("score", 0), ("largest", 1), ("central", 2)])
def test_a_detector_starts_one_target_and_never_replaces_it(rigs, rule, chosen):
    things = ("cat", 50, 50, 0.3), ("face", 260, 140, 0.5), ("cup", 150, 90, 0.3)
    picture, *boxes = scene(*things, size=SMALL)
    rig = rigs(candidate_class="Person", candidate_rule=rule).ready()
    detector = rig.publisher(Detection2DArray, "candidates")
    whole = boxes[2].grown(4)
    unfit = [detection(whole, "dog", 0.99), detection(whole, "person", 0.3)]
    scores, started = [0.9, 0.6, 0.7], 0
    while started < 10:
        answer = rig.show(picture)
        if answer.targets:
            started += 1
            scores, boxes_now = scores[::-1], [box.moved(-20) for box in boxes]
        else:
            boxes_now = boxes
        fit = [
            detection(box, "person", score) for box, score in zip(boxes_now, scores, strict=True)
        ]
        detector.publish(Detection2DArray(header=answer.header, detections=unfit + fit))
        assert rig.frames < 500
    assert_on(answer, boxes[chosen])
    assert (answer.targets[0].generation, answer.targets[0].class_id) == (1, "person")


def test_the_detectors_type_is_that_of_its_topic_and_one_click_takes_its_box(rigs):
    yolo = pytest.importorskip("yolo_msgs.msg")
    rig = rigs(candidate_class="[dog, cat]").ready()
    wrong = rig.node.create_publisher(String, "candidates", 1)
    rig.diagnosis("carries std_msgs/msg/String")
    assert rig.start((0, 0, 0, 0)).code == Code.BAD_BOX
    rig.node.destroy_publisher(wrong)

    box, found = WALK[0][1], yolo.Detection(class_id=15, class_name="cat", score=0.9)
    found.bbox.center.position.x, found.bbox.center.position.y = box.centre
    found.bbox.size.x, found.bbox.size.y = box.w, box.h
    detector = rig.publisher(yolo.DetectionArray, "candidates")
    clicks = rig.publisher(Point, "tracker/debug_image_mouse_left")

    def generation():
        answer = rig.show(WALK[0][0])
        detector.publish(yolo.DetectionArray(header=answer.header, detections=[found]))
        return answer.targets and answer.targets[0].generation

    rig.wait(generation)
    clicks.publish(Point(x=box.centre[0], y=box.centre[1]))
    rig.wait(lambda: generation() == 2)
    assert_on(answer := rig.show(WALK[0][0]), box)
    assert answer.targets[0].class_id == "cat"
