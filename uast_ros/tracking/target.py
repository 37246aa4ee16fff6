"""A target's life: its states, and what may be said of it in each."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import replace
from itertools import combinations

from uast_ros.boxes import Box
from uast_ros.calibration import Calibration
from uast_ros.frame import Frame
from uast_ros.tracking.config import TrackerConfig
from uast_ros.tracking.estimate import Estimate, LostReason, State
from uast_ros.tracking.frame_context import FrameContext
from uast_ros.tracking.gate import Gate
from uast_ros.tracking.searcher import Searching
from uast_ros.tracking.single_target import Observation, SingleTargetTracker
from uast_ros.tracking.stability import TrackState

CATCH_UP = 4  # Frames per update for a target that is behind, so that it stalls no other.


class Target:
    def __init__(self, tracker: SingleTargetTracker, estimate: Estimate) -> None:
        self.tracker, self.estimate = tracker, estimate
        self.observation: Observation | None = None
        self.distinct: set[Target] = set()  # Targets known to be other things.
        self._backlog: deque[FrameContext] = deque()
        self._gate = Gate()
        self._unseen = 0.0  # Seconds since it was last TRACKING.
        self._lost_for = 0.0  # Seconds since it was lost, until its track is stable again.
        self._outage = 0.0  # Seconds of those for which no frame came.
        # Where in an outage its own count begins: 0 after a frame, and unknown after its start.
        self._outage_origin: float | None = None
        self._interval = 0.0

    @property
    def expired(self) -> bool:
        return self.estimate.lost_reason is LostReason.EXPIRED

    @property
    def behind(self) -> bool:
        return bool(self._backlog)

    def start_in_stream(self, missed: list[FrameContext]) -> None:
        """`missed` came after the box's frame. Without any, the box is right by definition."""
        self._backlog.extend(missed)
        state, certainty = (State.UNCERTAIN, 0.0) if missed else (State.TRACKING, 1.0)
        self.estimate = replace(
            self.estimate, state=state, certainty=certainty, time_since_seen=0.0
        )

    def start_elsewhere(self, newest: Frame | None) -> None:
        self.tracker.forget_position(newest)
        self._gate = Gate(is_open=False)
        self._unseen = math.nan
        self.estimate = replace(
            self.estimate, box=self._visible_box(), lost_reason=LostReason.NOT_FOUND
        )

    def track(self, context: FrameContext) -> Searching[None]:
        self._backlog.append(context)
        self._interval, self.observation = max(context.interval, self._outage), None
        self._outage = self._outage_origin = 0.0
        for _ in range(min(len(self._backlog), CATCH_UP)):
            context = self._backlog.popleft()
            if self.tracker.image_size != (context.frame.width, context.frame.height):
                self.tracker.resize(context.frame.width, context.frame.height)
            if context.jumped:
                self.tracker.mark_lost()
            if not self.expired:
                self.observation = yield from self.tracker.track(context)

    def update_estimate(self, calibration: Calibration, threshold: float, timeout: float) -> None:
        """Turn the observation into an estimate that keeps the promises to planners."""
        observation = None if self.behind else self.observation
        probability = 0.0
        if observation:
            candidate, signals, _ = observation
            probability = calibration(signals) if signals else candidate.score
        certainty = self._gate.update(probability, threshold)
        if self.behind:  # Once it has caught up, it need not wait any longer.
            self._gate = Gate()
        lost = self.tracker.state is TrackState.LOST
        self._unseen += self._interval
        # A find that comes to nothing must not start the count again, or it would never expire.
        missing = lost or (self._lost_for and self.tracker.state is not TrackState.STABLE)
        self._lost_for = self._lost_for + self._interval if missing else 0.0

        state, reason = State.UNCERTAIN, LostReason.NONE
        if self.expired or (lost and 0 < timeout <= self._lost_for):
            state, reason, certainty = State.LOST, LostReason.EXPIRED, 0.0
        elif lost:
            state, reason, certainty = State.LOST, LostReason.NOT_FOUND, 0.0
        elif observation and self._gate.is_open:
            state, self._unseen = State.TRACKING, 0.0

        name = self.estimate.id, self.estimate.class_id, self.estimate.generation
        known = *name, self._visible_box(), state, reason, certainty, self._unseen
        if observation is None or state is State.LOST:
            self.estimate = Estimate(*known)
            return
        candidate, velocity = observation.candidate, self.tracker.velocity
        self.estimate = Estimate(
            *known,
            score=candidate.score,
            box_certainty=candidate.box_certainty,
            side_certainty=candidate.side_certainty,
            side_stddev=tuple(calibration.stddev_scale * s for s in candidate.side_stddev),
            velocity=(velocity.real, velocity.imag),
            distributions=candidate.distributions,
            bin_positions=candidate.bin_positions,
            signals=observation.signals,
        )

    def suspend(self, reason: LostReason, elapsed: float, timeout: float) -> None:
        """`elapsed` counts from the last frame, which may be long before this target's start."""
        if self._outage_origin is None:
            self._outage_origin = elapsed
        elapsed = max(elapsed - self._outage_origin, 0.0)
        self.tracker.mark_lost()
        self._backlog.clear()
        self._gate, self._outage = Gate(is_open=False), elapsed
        if self.expired or 0 < timeout <= self._lost_for + elapsed:
            reason = LostReason.EXPIRED
        old = self.estimate
        self.estimate = Estimate(
            *(old.id, old.class_id, old.generation, old.box),
            lost_reason=reason,
            time_since_seen=self._unseen + elapsed,
        )

    def _visible_box(self) -> Box:
        return self.tracker.box.clipped(*self.tracker.image_size)


def keep_apart(targets: list[Target], config: TrackerConfig) -> None:
    """Targets once seen apart are different things, and may not end up on the same one.

    If they do, the one less similar to itself is lost. A lost target is never found on another.
    """
    seen = [target for target in targets if target.observation and not target.behind]
    boxes = {target: target.tracker.box for target in seen}
    for a, b in combinations(seen, 2):
        overlap = boxes[a].overlap(boxes[b])
        if b not in a.distinct:
            if overlap < config.separate_overlap:
                a.distinct.add(b)
                b.distinct.add(a)
        elif a.observation and b.observation and overlap > config.merged_overlap:
            weaker = a if a.observation.similarity < b.observation.similarity else b
            weaker.observation = None
            weaker.tracker.mark_lost()
    for target in targets:
        target.distinct.intersection_update(targets)
        others = () if target.observation else target.distinct
        target.tracker.other_targets = [
            boxes[other] for other in others if other in boxes and other.observation
        ]
