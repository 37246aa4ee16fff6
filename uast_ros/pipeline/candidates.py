"""The hand-over from a detector: which of its boxes starts a target, and when."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Collection
from copy import copy
from typing import Any, NamedTuple

from uast_ros.boxes import Box
from uast_ros.errors import BoxError
from uast_ros.media.camera_messages import seconds
from uast_ros.pipeline.camera_model import Size
from uast_ros.pipeline.health import Health
from uast_ros.pipeline.messages import Messages, from_bbox
from uast_ros.pipeline.parameters import Parameters
from uast_ros.pipeline.targets import Code, StartResult, Targets, has_picture
from uast_ros.pipeline.timing import Clock

DETECTION_TYPES = "vision_msgs/msg/Detection2DArray", "yolo_msgs/msg/DetectionArray"
KEPT_SECONDS = 2.0  # For how long after it came a message can serve a point.
KEPT_MESSAGES = 128
MAX_OFFSET = 1.0  # Seconds between a point's frame and that of the detections that serve it.
TAKEN_OVERLAP = 0.5  # A detection with this IoU with another target is that target.


class Detection(NamedTuple):
    box: Box
    class_name: str
    class_number: str  # yolo_msgs numbers its classes too. Empty otherwise.
    score: float
    stamp: Any  # Of the frame that it was found in.


def class_and_score(detection: Any) -> tuple[str, float]:
    """The best hypothesis of a vision_msgs/Detection2D."""
    hypotheses = [(r.hypothesis.class_id, r.hypothesis.score) for r in detection.results]
    return max(hypotheses, key=lambda pair: pair[1], default=("", 1.0))


def read_detections(message: Any) -> list[Detection]:
    """From a message of either of the DETECTION_TYPES."""
    found, stamp = [], message.header.stamp
    for item in message.detections:
        if hasattr(item, "class_name"):
            centre, size, number = item.bbox.center.position, item.bbox.size, str(item.class_id)
            box = Box.around(centre.x, centre.y, size.x, size.y)
            found.append(Detection(box, item.class_name or number, number, item.score, stamp))
        else:
            name, score = class_and_score(item)
            # Some detectors stamp only the detections, and leave the array's header empty.
            own_stamp = stamp if seconds(stamp) else item.header.stamp
            found.append(Detection(from_bbox(item.bbox), name, "", score, own_stamp))
    return found


def has_class(detection: Detection, parameters: Parameters) -> bool:
    wanted = {name.strip() for name in parameters.candidate_class.lower().split(",")} - {""}
    return not wanted or bool(wanted & {detection.class_name.lower(), detection.class_number})


def candidates_among(found: list[Detection], size: Size, parameters: Parameters) -> list[Detection]:
    return [
        detection
        for detection in found
        if has_class(detection, parameters)
        and detection.score >= parameters.candidate_min_score
        and all(map(math.isfinite, detection.box))
        and detection.box.clipped(*size).area >= 1
    ]


def merit(detection: Detection, size: Size, rule: str) -> float:
    if rule == "central":
        return -math.dist(detection.box.centre, (size[0] / 2, size[1] / 2))
    return detection.box.area if rule == "largest" else detection.score


class HandOver:
    """Starts targets on detections. Each starts on its own frame, and catches up from there."""

    def __init__(self, targets: Targets, types: Any, clock: Clock, health: Health) -> None:
        self._targets, self._types, self._clock, self._health = targets, types, clock, health
        self._connected = False
        self._recent: deque[tuple[int, Any]] = deque(maxlen=KEPT_MESSAGES)  # By time of arrival.
        # The parameters with which a detection last qualified. They are known to work, so a frame
        # with no candidate is then no cause for a warning.
        self._qualified_under: Parameters | None = None

    def on_publishers(self, topic: str, kinds: Collection[str]) -> None:
        """`kinds` are the message types that are published on the candidates topic."""
        self._connected = any(kind in DETECTION_TYPES for kind in kinds)
        if unknown := sorted(set(kinds) - set(DETECTION_TYPES)):
            text = f"{topic} carries {unknown[0]}, and must carry {' or '.join(DETECTION_TYPES)}"
            self._health.warn("candidates", text)

    def on_detections(self, message: Any, size: Size, parameters: Parameters) -> None:
        self._connected = True
        self._recent.append((self._clock.steady, message))
        self._forget_old()
        targets = self._targets
        requests = targets.awaiting_box()
        may_start = parameters.candidate_mode == "always" or not targets.had_target
        if may_start and not targets.any_alive():
            requests = [self._types.TargetEvent(id=parameters.pose_target, source="candidates")]
        if not requests or not all(size):
            return

        found = read_detections(message)
        candidates = candidates_among(found, size, parameters)
        if candidates:
            self._qualified_under = parameters
        elif found and self._qualified_under != parameters:
            self._health.warn(
                "candidates", f"no detection has qualified: {_why(found, parameters)}"
            )
        for request in requests:
            taken = targets.boxes_of_others(request.id)
            free = [c for c in candidates if all(c.box.overlap(t) < TAKEN_OVERLAP for t in taken)]
            if free:
                best = max(free, key=lambda c: merit(c, size, parameters.candidate_rule))
                candidates.remove(best)
                if not (result := self._start_on(best, request, parameters)).success:
                    self._health.warn("candidates", f"a candidate cannot start: {result.message}")

    def start(self, request: Any, size: Size, parameters: Parameters) -> StartResult:
        """Any request. With a detector, a box of no size is a point, and all zeros the next one."""
        box = from_bbox(request.bbox)
        if box.w or box.h or has_picture(request) or not self._connected:
            return self._targets.start(request, parameters.pending_timeout)
        if not (box.x or box.y):
            return self._targets.start(request, parameters.pending_timeout, awaits_box=True)
        x = box.x * size[0] / request.image_width if request.image_width else box.x
        y = box.y * size[1] / request.image_height if request.image_height else box.y
        try:
            chosen = self.under((x, y), seconds(request.stamp), size, parameters)
        except BoxError as error:
            return self._targets.refusal(request, Code.BAD_BOX, str(error))
        return self._start_on(chosen, request, parameters)

    def under(
        self, point: tuple[float, float], stamp: float, size: Size, parameters: Parameters
    ) -> Detection:
        """The smallest candidate at a point of the frame of `stamp` (0: newest), or a BoxError."""
        self._forget_old()
        messages = [message for _, message in reversed(self._recent)]
        if stamp:
            offsets = [(abs(seconds(m.header.stamp) - stamp), i) for i, m in enumerate(messages)]
            messages = [messages[i] for offset, i in sorted(offsets) if offset <= MAX_OFFSET]
        if not messages:
            raise BoxError("a point needs detections of its frame, and none have come lately")
        x, y = point
        found = [
            detection
            for detection in read_detections(messages[0])
            if 0 <= x - detection.box.x <= detection.box.w
            and 0 <= y - detection.box.y <= detection.box.h
        ]
        if candidates := candidates_among(found, size, parameters):
            return min(candidates, key=lambda candidate: candidate.box.area)
        why = f": {_why(found, parameters)}" if found else ""
        raise BoxError(f"there is no candidate at {x:.0f},{y:.0f}{why}")

    def _start_on(self, detection: Detection, request: Any, parameters: Parameters) -> StartResult:
        request = copy(request)  # If it is refused, the original goes on waiting.
        request.bbox, request.stamp = Messages(self._types).bbox(detection.box), detection.stamp
        request.class_id = request.class_id or detection.class_name
        request.image_width = request.image_height = 0
        return self._targets.start(request, parameters.pending_timeout)

    def _forget_old(self) -> None:
        while self._recent and self._clock.since(self._recent[0][0]) > KEPT_SECONDS:
            self._recent.popleft()


def _why(found: list[Detection], parameters: Parameters) -> str:
    """Why none of these detections is a candidate."""
    scores = [detection.score for detection in found if has_class(detection, parameters)]
    if not scores:
        names = ", ".join(sorted({repr(detection.class_name) for detection in found})[:8])
        return f"candidate_class is {parameters.candidate_class!r}, and the detector sees {names}"
    if not max(scores) >= parameters.candidate_min_score:
        return f"the best score is {max(scores):.2f}, which is under candidate_min_score"
    return "the boxes are empty or outside the image; they must be in its pixels"
