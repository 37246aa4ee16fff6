"""The pipeline's outputs as the node's messages, for rclpy and for bags alike."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from uast_ros.boxes import Box
from uast_ros.pipeline.outputs import UNKNOWN_ANGLE_VARIANCE, Answer, Notice, Outgoing, Output
from uast_ros.pipeline.ranging import position_covariance, size_in_metres
from uast_ros.pipeline.world_messages import WorldMessages
from uast_ros.tracking.estimate import Estimate, State


def from_bbox(bbox: Any) -> Box:
    return Box.around(bbox.center.position.x, bbox.center.position.y, bbox.size_x, bbox.size_y)


class Messages:
    """`types` has a constructor for each message, by its short name. `node` names TF frames."""

    def __init__(self, types: Any, node: str = "tracker") -> None:
        self._types, self._world = types, WorldMessages(types, node)

    def bbox(self, box: Box) -> Any:
        bbox = self._types.BoundingBox2D(size_x=float(box.w), size_y=float(box.h))
        bbox.center.position.x, bbox.center.position.y = map(float, box.centre)
        return bbox

    def time(self, nanoseconds: int) -> Any:
        return self._types.Time(sec=nanoseconds // 10**9, nanosec=nanoseconds % 10**9)

    def outgoing(self, output: Output, wanted: Callable[[str], bool] = bool) -> Outgoing:
        """Each message is built only when it is asked for, so the first goes out soonest.

        Messages that take long to build are left out unless their topic is `wanted`.
        """
        if isinstance(output, Notice):
            yield output
        else:
            yield from self._boxes(output)
            if wanted("detections_3d") or wanted("pose"):
                yield from self._positions(output)
            if output.world:
                yield from self._world.outgoing(
                    output, output.world, self.time(output.time), wanted
                )

    def _boxes(self, answer: Answer) -> Outgoing:
        """What goes out with every answer."""
        header, estimates = answer.header, answer.estimates
        certainties = self._types.CertaintyArray(
            header=header,
            published=self.time(answer.time),
            image_width=answer.size[0],
            image_height=answer.size[1],
            targets=[self._certainty(estimate) for estimate in estimates],
        )
        yield "certainty", certainties
        seen = [self._detection(e, header) for e in estimates if e.state is not State.LOST]
        yield "detections", self._types.Detection2DArray(header=header, detections=seen)

    def _positions(self, answer: Answer) -> Outgoing:
        """What goes out only while a target is TRACKING with a known range."""
        header, camera = answer.header, answer.camera
        found = [
            self._detection_3d(estimate, header, size_in_metres(estimate, camera, answer.size))
            for estimate in answer.estimates
            if camera and estimate.state is State.TRACKING and estimate.range_source
        ]
        if found:
            yield "detections_3d", self._types.Detection3DArray(header=header, detections=found)
        for detection in found:
            if detection.id == answer.pose_target:
                yield "pose", self._types.PoseStamped(header=header, pose=detection.bbox.center)

    def _certainty(self, estimate: Estimate) -> Any:
        x, y, z = estimate.bearing
        return self._types.Certainty(
            id=estimate.id,
            class_id=estimate.class_id,
            generation=estimate.generation,
            state=int(estimate.state),
            lost_reason=int(estimate.lost_reason),
            certainty=estimate.certainty,
            bbox=self.bbox(estimate.box),
            score=estimate.score,
            box_certainty=estimate.box_certainty,
            side_certainty=np.array(estimate.side_certainty, np.float32),
            side_stddev=np.array(estimate.side_stddev, np.float32),
            velocity=np.array(estimate.velocity, np.float32),
            time_since_seen=estimate.time_since_seen,
            bearing=self._types.Vector3(x=x, y=y, z=z),
            bearing_stddev=estimate.bearing_stddev,
            range=estimate.range,
            range_stddev=estimate.range_stddev,
            range_source=int(estimate.range_source),
        )

    def _result(self, estimate: Estimate) -> Any:
        result = self._types.ObjectHypothesisWithPose()
        result.hypothesis.class_id, result.hypothesis.score = estimate.class_id, estimate.certainty
        return result

    def _detection(self, estimate: Estimate, header: Any) -> Any:
        bbox, results = self.bbox(estimate.box), [self._result(estimate)]
        return self._types.Detection2D(header=header, id=estimate.id, bbox=bbox, results=results)

    def _detection_3d(self, estimate: Estimate, header: Any, size: tuple[float, float]) -> Any:
        """The position is the visible surface's; the box has no known depth or orientation."""
        types = self._types
        x, y, z = (estimate.range * part for part in estimate.bearing)
        pose = types.Pose(position=types.Point(x=x, y=y, z=z), orientation=types.Quaternion(w=1.0))
        covariance = np.eye(6) * UNKNOWN_ANGLE_VARIANCE
        covariance[:3, :3] = position_covariance(estimate)
        result = self._result(estimate)
        result.pose.pose, result.pose.covariance = pose, covariance.ravel()
        detection = types.Detection3D(header=header, id=estimate.id, results=[result])
        detection.bbox.center, detection.bbox.size = pose, types.Vector3(x=size[0], y=size[1])
        return detection
