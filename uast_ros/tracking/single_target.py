"""What every tracking loop provides, and the paper's own loop."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from uast_ros.boxes import Box
from uast_ros.calibration import Signals
from uast_ros.frame import Frame
from uast_ros.tracking.config import TrackerConfig
from uast_ros.tracking.frame_context import FrameContext
from uast_ros.tracking.response_map import Candidate
from uast_ros.tracking.searcher import Searcher, Searching
from uast_ros.tracking.stability import TrackState

MIN_SIDE = 2.0  # Pixels.


class Observation(NamedTuple):
    """The target, as it was seen on one frame."""

    candidate: Candidate
    signals: Signals | None  # For the calibration. Without them, the score is the certainty.
    similarity: float  # Decides which of two targets keeps an object that both claim.


class SingleTargetTracker(ABC):
    def __init__(self, searcher: Searcher, config: TrackerConfig, frame: Frame, box: Box) -> None:
        self.searcher, self.config = searcher, config
        self.image_size = frame.width, frame.height
        self.state = TrackState.STABLE
        self.box = box  # As last believed. It may reach past the image's edge.
        self.velocity = 0j  # In pixels a second, as x + yj.
        self.other_targets: list[Box] = []  # Filled in while this target is not seen.
        # What the robot's knowledge of the world says on this frame, if anything.
        self.expected: Box | None = None
        self.is_possible: Callable[[Box], bool] | None = None  # Whether it can be at a box.

    @abstractmethod
    def track(self, context: FrameContext) -> Searching[Observation | None]:
        """Move the box to the next frame. Gives None if the target was not seen there."""

    def mark_lost(self) -> None:
        self.state, self.velocity = TrackState.LOST, 0j

    def forget_position(self, newest: Frame | None) -> None:
        """The box was in a reference picture, so it says nothing of where the target is."""
        self.mark_lost()
        if newest:
            self.resize(newest.width, newest.height)

    def resize(self, width: int, height: int) -> None:
        """The stream has changed its resolution."""
        sx, sy = width / self.image_size[0], height / self.image_size[1]
        self.image_size, self.box = (width, height), self.box.scaled(sx, sy)
        self.velocity = complex(self.velocity.real * sx, self.velocity.imag * sy)

    def move_to(self, box: Box, size_rate: float) -> None:
        """Take a box's centre, and go part of the way to its size, staying within the image."""
        (x, y), (width, height) = box.centre, self.image_size
        w = self.box.w + size_rate * (box.w - self.box.w)
        h = self.box.h + size_rate * (box.h - self.box.h)
        self.box = Box.around(
            min(max(x, 0.0), width),
            min(max(y, 0.0), height),
            min(max(w, MIN_SIDE), width),
            min(max(h, MIN_SIDE), height),
        )


class PaperTracker(SingleTargetTracker):
    """Algorithm 1 alone: one template, and one search around the last box. It never re-detects."""

    def __init__(self, searcher: Searcher, config: TrackerConfig, frame: Frame, box: Box) -> None:
        super().__init__(searcher, config, frame, box)
        self._templates = searcher.repeated(searcher.describe(frame, box).template)

    def track(self, context: FrameContext) -> Searching[Observation | None]:
        config, before = self.config, self.box.point
        response_map = yield from self.searcher.search(context.frame, self.box, self._templates)
        candidate = response_map.pick(config.paper_window_influence, config.scale_penalty)
        self.move_to(candidate.box, config.paper_size_rate * candidate.score)
        self.velocity = (self.box.point - before) / context.interval
        self.state = TrackState.STABLE
        return Observation(candidate, None, candidate.score)
