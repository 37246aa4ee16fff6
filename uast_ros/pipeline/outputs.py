"""What the pipeline gives out. `Messages.outgoing` turns each into messages on topics."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from uast_ros.frame import Frame
from uast_ros.pipeline.camera_model import CameraModel
from uast_ros.tracking.estimate import Estimate

Size = tuple[int, int]  # Width and height, in pixels.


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


class Notice(NamedTuple):
    """A finished message, such as a TargetEvent."""

    topic: str  # Below the node's name.
    message: Any


Output = Answer | Notice
