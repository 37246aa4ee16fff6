"""The world's state as messages: ~/world, ~/odometry, the targets' TF frames and ~/markers."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from uast_ros.boxes import Array
from uast_ros.pipeline.outputs import UNKNOWN_ANGLE_VARIANCE, Answer, Outgoing, WorldState
from uast_ros.pipeline.transforms import Pose, Vector
from uast_ros.pipeline.world_track import WorldEstimate
from uast_ros.tracking.estimate import State

UNKNOWN_POSE = Pose((math.nan, math.nan, math.nan), (math.nan, math.nan, math.nan, math.nan))
CYLINDER, LINE_STRIP, TEXT, DELETE_ALL = 3, 4, 9, 3  # Constants of visualization_msgs/Marker.
COLOURS = {
    State.TRACKING: (0.2, 0.85, 0.3),
    State.UNCERTAIN: (1.0, 0.7, 0.1),
    State.LOST: (0.95, 0.25, 0.2),
}
ELLIPSE_95 = math.sqrt(-2 * math.log(0.05))  # Standard deviations, in two dimensions.


def ellipse(covariance: Array) -> tuple[float, float, float]:
    """The 95% ellipse in x and y: its long and short diameters, and the long one's heading."""
    (xx, xy), (_, yy) = covariance[:2, :2].tolist()
    mean, excess = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
    long, short = (2 * ELLIPSE_95 * math.sqrt(max(v, 0)) for v in (mean + excess, mean - excess))
    return long, short, math.atan2(2 * xy, xx - yy) / 2


class WorldMessages:
    """`types` has a constructor for each message. The targets' frames are named `node`/ID."""

    def __init__(self, types: Any, node: str) -> None:
        self._types, self._node = types, node.strip("/")

    def outgoing(
        self, answer: Answer, world: WorldState, published: Any, wanted: Callable[[str], bool]
    ) -> Outgoing:
        types = self._types
        header = types.Header(stamp=answer.header.stamp, frame_id=world.frame)
        targets, camera = [self._target(e) for e in world.targets], world.camera or UNKNOWN_POSE
        array = types.WorldTargetArray(
            header=header, published=published, camera=self._pose(camera), targets=targets
        )
        yield "world", array

        # These cannot say that a position is only predicted.
        measured = [e for e in world.targets if not e.predicted]
        if measured:
            yield "/tf", types.TFMessage(transforms=[self._frame(e, header) for e in measured])
        for estimate in measured:
            if estimate.target.id == answer.pose_target and wanted("odometry"):
                yield "odometry", self._odometry(estimate, header)
        if wanted("markers"):
            markers = [types.Marker(header=header, action=DELETE_ALL)]
            for index, estimate in enumerate(world.targets):
                markers += self._markers(index, estimate, header, camera.position)
            yield "markers", types.MarkerArray(markers=markers)

    def _target(self, estimate: WorldEstimate) -> Any:
        target = estimate.target
        return self._types.WorldTarget(
            id=target.id,
            class_id=target.class_id,
            generation=target.generation,
            state=int(target.state),
            certainty=target.certainty,
            predicted=estimate.predicted,
            time_since_seen=estimate.time_since_seen,
            position=self._point(estimate.position),
            velocity=self._vector(estimate.velocity),
            covariance=estimate.covariance.ravel(),
        )

    def _frame_name(self, estimate: WorldEstimate) -> str:
        return f"{self._node}/{estimate.target.id}"

    def _frame(self, estimate: WorldEstimate, header: Any) -> Any:
        types = self._types
        transform = types.Transform(
            translation=self._vector(estimate.position), rotation=types.Quaternion(w=1.0)
        )
        child = self._frame_name(estimate)
        return types.TransformStamped(header=header, child_frame_id=child, transform=transform)

    def _odometry(self, estimate: WorldEstimate, header: Any) -> Any:
        """The target's frame has the world's axes, so the twist is the same in both."""
        types = self._types
        place, speed = np.tile(np.eye(6) * UNKNOWN_ANGLE_VARIANCE, (2, 1, 1))
        place[:3, :3], speed[:3, :3] = estimate.covariance[:3, :3], estimate.covariance[3:, 3:]
        pose = self._pose(Pose(estimate.position))
        twist = types.Twist(linear=self._vector(estimate.velocity))
        return types.Odometry(
            header=header,
            child_frame_id=self._frame_name(estimate),
            pose=types.PoseWithCovariance(pose=pose, covariance=place.ravel()),
            twist=types.TwistWithCovariance(twist=twist, covariance=speed.ravel()),
        )

    def _markers(
        self, index: int, estimate: WorldEstimate, header: Any, camera: Vector
    ) -> Iterator[Any]:
        types, target, (x, y, z) = self._types, estimate.target, estimate.position
        red, green, blue = COLOURS[target.state]

        def marker(name: str, kind: int, scale: Vector, pose: Pose, **fields: Any) -> Any:
            colour = types.ColorRGBA(r=red, g=green, b=blue, a=0.4 if kind == CYLINDER else 1.0)
            return types.Marker(
                header=header,
                ns=name,
                id=index,
                type=kind,
                pose=self._pose(pose),
                scale=self._vector(scale),
                color=colour,
                lifetime=types.Duration(sec=1),  # So that a dead node leaves nothing on the screen.
                **fields,
            )

        for name, start in ("ray", [camera]), ("trail", estimate.trail):
            points = [self._point(point) for point in (*start, estimate.position)]
            yield marker(name, LINE_STRIP, (0.03, 0.0, 0.0), Pose(), points=points)
        long, short, heading = ellipse(estimate.covariance)
        tall = 2 * 1.96 * math.sqrt(estimate.covariance[2, 2])
        turn = 0.0, 0.0, math.sin(heading / 2), math.cos(heading / 2)
        yield marker("covariance", CYLINDER, (long, short, tall), Pose(estimate.position, turn))
        state = "predicted" if estimate.predicted else f"{target.certainty:.2f}"
        text = f"{target.id} {state} {math.hypot(*estimate.velocity):.1f} m/s"
        yield marker("label", TEXT, (0.0, 0.0, 0.4), Pose((x, y, z + 1.3)), text=text)

    def _point(self, values: Vector) -> Any:
        return self._types.Point(x=values[0], y=values[1], z=values[2])

    def _vector(self, values: Vector) -> Any:
        return self._types.Vector3(x=values[0], y=values[1], z=values[2])

    def _pose(self, pose: Pose) -> Any:
        x, y, z, w = pose.orientation
        orientation = self._types.Quaternion(x=x, y=y, z=z, w=w)
        return self._types.Pose(position=self._point(pose.position), orientation=orientation)
