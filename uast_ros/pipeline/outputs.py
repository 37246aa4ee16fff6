"""What the pipeline gives out. `Messages.outgoing` turns each into messages on topics."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from uast_ros.frame import Frame
from uast_ros.pipeline.camera_model import CameraModel, Size
from uast_ros.pipeline.transforms import Pose
from uast_ros.pipeline.world_track import WorldEstimate
from uast_ros.tracking.estimate import Estimate

UNKNOWN_ANGLE_VARIANCE = 1e6  # rad²

# A topic, below the node's name unless it begins with a slash, and its message.
Outgoing = Iterator[tuple[str, Any]]


class WorldState(NamedTuple):
    frame: str
    camera: Pose | None  # None if it is not known, and then no target has a position.
    targets: list[WorldEstimate]


@dataclass(slots=True)
class Answer:
    """Every target's estimate on a frame; or, with no `frame`, every target as lost."""

    header: Any  # Of that frame, or of the last one.
    size: Size
    time: int  # When it was ready, in nanoseconds on the pipeline's clock.
    estimates: list[Estimate]
    frame: Frame | None = None
    camera: CameraModel | None = None
    pose_target: str = ""
    world: WorldState | None = None  # With a world_frame.


class Notice(NamedTuple):
    """A finished message, such as a TargetEvent."""

    topic: str  # Below the node's name.
    message: Any


Output = Answer | Notice
