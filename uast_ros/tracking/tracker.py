"""The tracker: several targets on one stream of frames."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import count
from pathlib import Path

import numpy as np

from uast_ros.boxes import Array, Box, visible_box
from uast_ros.bundle import Bundle
from uast_ros.engines.select import open_engine
from uast_ros.errors import InputError, LimitError
from uast_ros.frame import Frame
from uast_ros.tracking.config import TrackerConfig
from uast_ros.tracking.estimate import Estimate, LostReason
from uast_ros.tracking.long_term import LongTermTracker
from uast_ros.tracking.searcher import Searcher
from uast_ros.tracking.single_target import PaperTracker, SingleTargetTracker
from uast_ros.tracking.target import Target, keep_apart
from uast_ros.tracking.timeline import Timeline

LOOPS: dict[str, type[SingleTargetTracker]] = {"full": LongTermTracker, "paper": PaperTracker}
RANGES: dict[str, tuple[float, float]] = {
    "threads": (1, 64),
    "certainty_threshold": (0.01, 0.99),
    "reacquire_timeout": (0, 86400),
    "max_targets": (1, 256),
    "history_seconds": (0, 30),
    "history_megabytes": (0, 8192),
}
UNCALIBRATED_LOOP = (
    "the paper's loop has no calibration, so certainty is a score, not a probability"
)
MAX_NAME_LENGTH = 256
REMEMBERED_IDS = 4096  # Of removed targets, so that their generations go on rising.


class Tracker:
    """Follows targets from frame to frame. docs/python.md describes the arguments.

    Its work is budgeted by count, never by the clock, so the same frames give the same answers.
    Use it from one thread at a time.
    """

    def __init__(
        self,
        model: str | Path = "default",
        device: str = "auto",
        threads: int = 1,
        *,
        precision: str = "auto",
        certainty_threshold: float = 0.5,
        reacquire_timeout: float = 10.0,
        max_targets: int = 32,
        history_seconds: float = 0.0,
        history_megabytes: float = 256.0,
        loop: str = "full",
    ) -> None:
        arguments = locals()
        for name, (low, high) in RANGES.items():
            if not low <= arguments[name] <= high:
                raise InputError(f"{name} must be from {low} to {high}, not {arguments[name]}")
        if loop not in LOOPS:
            raise InputError(f"loop must be one of {', '.join(LOOPS)}, not {loop!r}")
        self.certainty_threshold, self.reacquire_timeout = certainty_threshold, reacquire_timeout
        self.max_targets = max_targets
        bundle = Bundle.load(model)
        engine, self.device_warning = open_engine(bundle, device, precision, threads)
        self.engine_name = engine.name
        self.calibration = bundle.calibration
        # Why `certainty` is only a score and not a probability. It is empty when it is one.
        self.calibration_warning = (
            bundle.calibration_warning if loop == "full" else UNCALIBRATED_LOOP
        )
        self.config = TrackerConfig()  # A change applies to the targets that are started after it.
        self._searcher, self._loop = Searcher(engine, bundle.architecture), LOOPS[loop]
        self._timeline = Timeline(history_seconds, int(history_megabytes * 1e6))
        self._targets: dict[str, Target] = {}
        # Each id's last generation. A tracker that takes over from another can be given its count.
        self.generations: dict[str, int] = {}

    def update(
        self,
        frame: Array | Frame,
        stamp: float | None = None,
        *,
        camera_motion: Array | None = None,
        expected: Mapping[str, Box] | None = None,
        gates: Mapping[str, Callable[[Box], bool]] | None = None,
    ) -> list[Estimate]:
        """Take the next frame. Gives one estimate for each target, in the order added.

        The other arguments pass on what a robot knows. `camera_motion` is the homography from the
        last frame's pixels to this one's. By id, `expected` has where to search first for a lost
        target, and `gates` says whether it can be at a box at all.
        """
        context = self._timeline.advance(_as_frame(frame, stamp), _homography(camera_motion))
        for name, target in self._targets.items():
            target.tracker.expected = (expected or {}).get(name)
            target.tracker.is_possible = (gates or {}).get(name)
        targets = list(self._targets.values())
        self._searcher.run([target.track(context) for target in targets])
        keep_apart(targets, self.config)
        for target in targets:
            target.update_estimate(
                self.calibration, self.certainty_threshold, self.reacquire_timeout
            )
        return self.estimates

    def add(
        self,
        frame: Array | Frame,
        box: Iterable[float],
        id: str | None = None,
        *,
        class_id: str = "",
        stamp: float | None = None,
    ) -> str:
        """Start a target, or restart the one with this id, at a box in the newest frame.

        If the frame is an older one from `frame_at`, the target catches up over the next updates.
        """
        frame = _as_frame(frame, stamp)
        name, inside = self._checked(frame, box, id, class_id)
        if (missed := self._timeline.after(frame)) is None:
            missed = []
            self._timeline.begin(frame, restart=not self._targets)
        self._start(frame, inside, name, class_id).start_in_stream(missed)
        return name

    def find(
        self,
        picture: Array | Frame,
        box: Iterable[float],
        id: str | None = None,
        *,
        class_id: str = "",
    ) -> str:
        """Start a target from a picture that is not of the stream. It is lost until found."""
        picture = _as_frame(picture, None)
        name, inside = self._checked(picture, box, id, class_id)
        self._start(picture, inside, name, class_id).start_elsewhere(self.newest_frame)
        return name

    def remove(self, id: str) -> None:
        if self._targets.pop(id, None) is None:
            raise InputError(f"there is no target {id!r}")

    def clear(self) -> None:
        self._targets.clear()

    def suspend(self, reason: LostReason, elapsed: float = 0.0) -> list[Estimate]:
        """No frame has come for `elapsed` seconds: all targets are lost, until found again."""
        for target in self._targets.values():
            target.suspend(reason, elapsed, self.reacquire_timeout)
        return self.estimates

    @property
    def estimates(self) -> list[Estimate]:
        """The latest of each target; after `add`, that is its starting box."""
        return [target.estimate for target in self._targets.values()]

    @property
    def newest_frame(self) -> Frame | None:
        return context.frame if (context := self._timeline.newest) else None

    def frame_at(self, stamp: float) -> Frame:
        """The frame in the history nearest to this stamp, or a TooOldError."""
        return self._timeline.frame_at(stamp)

    def generation(self, id: str) -> int:
        """How often this id has been started."""
        target = self._targets.get(id)
        return self.generations.get(id, target.estimate.generation if target else 0)

    def check_room(self, id: str, class_id: str = "", reserved: Collection[str] = ()) -> None:
        """A LimitError if this target could not be started beside those `reserved`."""
        if max(len(id), len(class_id)) > MAX_NAME_LENGTH:
            raise LimitError(f"an id or class is limited to {MAX_NAME_LENGTH} characters")
        if len({id, *self._targets, *reserved}) > self.max_targets:
            raise LimitError(f"max_targets is {self.max_targets}: remove one, or raise it")

    def _checked(
        self, frame: Frame, box: Iterable[float], id: str | None, class_id: str
    ) -> tuple[str, Box]:
        free = ("target" if n == 1 else f"target_{n}" for n in count(1))
        name = next(n for n in free if n not in self._targets) if id in (None, "") else str(id)
        self.check_room(name, class_id)
        return name, visible_box(box, frame.width, frame.height)

    def _start(self, frame: Frame, box: Box, name: str, class_id: str) -> Target:
        tracker = self._loop(self._searcher, self.config, frame, box)
        generation = self.generation(name) + 1
        self.generations.pop(name, None)
        self.generations[name] = generation
        if len(self.generations) > REMEMBERED_IDS:
            del self.generations[next(iter(self.generations))]
        self._targets[name] = Target(tracker, Estimate(name, class_id, generation, box))
        return self._targets[name]


def _homography(given: Array | None) -> Array | None:
    """Scaled to a determinant of 1, so that any number of them can be chained."""
    if given is None:
        return None
    matrix = np.asarray(given, float)
    if matrix.shape != (3, 3) or not np.isfinite(matrix).all() or not np.linalg.det(matrix):
        raise InputError("camera_motion must be an invertible 3x3 matrix of finite numbers")
    return np.asarray(matrix / np.cbrt(np.linalg.det(matrix)))


def _as_frame(frame: Array | Frame, stamp: float | None) -> Frame:
    if not isinstance(frame, Frame):
        return Frame.from_array(frame, stamp)
    if stamp is not None:
        frame.stamp = stamp
    return frame
