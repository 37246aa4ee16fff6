"""The hand-over from a detector."""

import math
from types import SimpleNamespace

import pytest
from commands import box_of, rows_of, uast
from pipelines import WALK, Bench
from recordings import camera, header, record, stamp, write_bag
from scenes import scene

from uast_ros import Box, LostReason, State
from uast_ros.media.bags.records import TYPES
from uast_ros.media.camera_messages import nanoseconds
from uast_ros.pipeline.messages import Messages
from uast_ros.pipeline.targets import Code

PICTURE, CAT, CUP = scene(("cat", 60, 60, 0.3), ("cup", 240, 130, 0.4), size=(320, 200))
NOTHING = Box(0, 0, 0, 0)
REMOVE = SimpleNamespace(id="", all=False)


def vision(head, *found):
    """A detector's message, from (box, class, score)."""
    message = TYPES.Detection2DArray(header=head)
    for box, name, score in found:
        result = TYPES.ObjectHypothesisWithPose()
        result.hypothesis.class_id, result.hypothesis.score = name, score
        bbox = Messages(TYPES).bbox(box)
        message.detections.append(TYPES.Detection2D(bbox=bbox, results=[result]))
    return message


def yolo(head, *found):
    message = getattr(TYPES, "yolo_msgs/msg/DetectionArray")(header=head)
    for box, name, score in found:
        item = getattr(TYPES, "yolo_msgs/msg/Detection")(class_id=7, class_name=name, score=score)
        item.bbox.center.position.x, item.bbox.center.position.y = box.centre
        item.bbox.size.x, item.bbox.size.y = box.w, box.h
        message.detections.append(item)
    return message


def detect(bench, *found, picture=PICTURE):
    """A frame, its detections, and another frame, whose answer shows what they started."""
    found = found or [(CAT, "cat", 0.9), (CUP, "cup", 0.7)]
    bench.pipeline.on_candidates(vision(bench.show(picture), *found))
    bench.show(picture)
    return {estimate.id: estimate for estimate in bench.answers[-1].estimates}


def point(x, y):
    return Box(x, y, 0, 0)


@pytest.mark.parametrize(("kind", "classes"), [(vision, "Dog, cat"), (yolo, ["cat"]), (yolo, 7)])
def test_a_late_detection_starts_on_its_own_frame(kind, classes):
    bench = Bench(candidate_class=classes)
    headers = [bench.show(picture) for picture, _ in WALK[:10]]
    broken = Box(math.nan, 0, 9, 9), "cat", 1.0
    bench.pipeline.on_candidates(kind(headers[1], broken, (WALK[1][1], "Cat", 0.8)))
    assert bench.outputs[-1].message.stamp == headers[1].stamp
    for picture, _ in WALK[10:]:
        bench.show(picture)
    assert (bench.target.state, bench.target.class_id) == (State.TRACKING, "Cat")
    assert bench.target.box.overlap(WALK[-1][1]) > 0.6


@pytest.mark.parametrize("mode", [{}, {"candidate_mode": "always"}])
def test_a_bystander_takes_the_place_of_the_operators_target_only_if_allowed(mode):
    bench = Bench(box=str(CUP), reacquire_timeout=1, **mode)
    assert detect(bench)["target"].box.overlap(CUP) > 0.6
    bench.wait(2)
    assert bench.target.lost_reason is LostReason.EXPIRED
    assert detect(bench)["target"].generation == (2 if mode else 1)
    assert bench.pipeline.remove(REMOVE, "a test").success
    assert bool(detect(bench)) == bool(mode)


def test_all_zeros_asks_for_the_next_candidate():
    bench = Bench(pending_timeout=1)
    assert detect(bench)["target"].class_id == "cat"
    assert bench.start(NOTHING, id="second").code == Code.PENDING
    assert detect(bench)["second"].box.overlap(CUP) > 0.6  # The better one is taken already.

    for cancel in lambda: bench.pipeline.remove(REMOVE, "a test"), lambda: bench.wait(1.2):
        bench.start(NOTHING)
        cancel()
        assert list(detect(bench)) == ["second"]
    assert "no candidate came" in bench.warnings["start target"]
    assert bench.start(NOTHING).generation == detect(bench)["target"].generation == 2


def test_a_point_takes_the_smallest_candidate_under_it():
    bench = Bench(box=str(CAT), candidate_class="cup, table")
    found = (Box(150, 0, 170, 200), "table", 0.99), (CUP, "cup", 0.6), (CAT, "cat", 0.9)
    detect(bench, *found)
    x, y = CUP.centre
    assert bench.start(point(x / 2, y / 2), image_width=160, image_height=100).code == Code.STARTED
    for where, cause in ((10, 190), "no candidate at 10,190"), (CAT.centre, "sees 'cat'"):
        refusal = bench.start(point(*where))
        assert refusal.code == Code.BAD_BOX and cause in refusal.message
    target = detect(bench, *found)["target"]
    assert (target.class_id, target.generation) == ("cup", 2) and target.box.overlap(CUP) > 0.6
    bench.wait(3)
    assert "none have come lately" in bench.start(point(x, y)).message


def test_a_point_with_a_stamp_goes_by_the_detections_of_that_frame():
    bench, headers = Bench(box=str(WALK[0][1])), []
    for picture, box in WALK:
        headers.append(bench.show(picture))
        bench.pipeline.on_candidates(vision(headers[-1], (box, "cat", 0.9)))
    edge = point(WALK[2][1].x + 1, WALK[2][1].centre[1])
    assert not bench.start(edge).success
    assert bench.start(edge, stamp=nanoseconds(headers[2].stamp)).success
    assert bench.outputs[-1].message.stamp == headers[2].stamp


def test_one_click_takes_a_candidate_and_two_still_draw_a_box():
    bench = Bench()
    detect(bench)
    for clicks, box in ([CUP.centre], CUP), ([(5, 5), CAT.centre], Box.between((5, 5), CAT.centre)):
        for x, y in clicks:
            bench.pipeline.on_click(SimpleNamespace(x=x, y=y))
        assert bench.pipeline.tracker.estimates[0].box == pytest.approx(box)


def test_without_a_detector_a_point_and_all_zeros_are_refused():
    bench = Bench()
    bench.show(PICTURE)
    for box in NOTHING, point(60, 60):
        refusal = bench.start(box)
        assert refusal.code == Code.BAD_BOX and "empty" in refusal.message


def test_the_diagnostics_say_why_nothing_starts():
    bench = Bench(candidate_class="person")
    for found, cause in [
        ((CAT, "0", 0.9), "candidate_class is 'person', and the detector sees '0'"),
        ((CAT, "person", 0.3), "0.30, which is under candidate_min_score"),
        ((Box(0.1, 0.1, 0.2, 0.2), "person", 0.9), "must be in its pixels"),
    ]:
        assert not detect(bench, found) and cause in bench.warnings["candidates"]
    bench.pipeline.on_candidates(vision(header(10**9), (CAT, "person", 0.9)))
    assert "outside the frame history" in bench.warnings["candidates"]


@pytest.mark.parametrize("kind", [vision, yolo])
def test_a_bags_detections_start_a_target(kind, tmp_path, capsys):
    late = [
        record("/found", stamp(n + 2) + 1, kind(header(stamp(n)), (WALK[n][1], "cat", 0.9)))
        for n in range(3, 14, 3)
    ]
    bag = write_bag(tmp_path / "bag", sorted(camera(WALK) + late, key=lambda r: r.time))
    command = "track", bag, "--output", tmp_path / "out.csv", "--overwrite", "--candidates"
    assert uast(*command, "found") == 0
    rows = rows_of(tmp_path / "out.csv")
    assert rows[0]["frame"] == "6" and box_of(rows[-1]).overlap(WALK[-1][1]) > 0.6
    assert uast(*command, "found", "--box", "sky=250,20,40,40") == 0
    assert {row["id"] for row in rows_of(tmp_path / "out.csv")} == {"sky"}
    assert uast(*command, "/other") == 2 and "it has: /found" in capsys.readouterr().err
