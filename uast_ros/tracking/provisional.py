"""A re-detected object, on trial until there is enough evidence that it is the target."""

from __future__ import annotations

from typing import NamedTuple

from uast_ros.boxes import Box
from uast_ros.tracking.camera_motion import CameraMotion
from uast_ros.tracking.config import TrackerConfig
from uast_ros.tracking.motion_prior import MotionPrior
from uast_ros.tracking.stability import ROUNDING
from uast_ros.tracking.trajectory import Trajectory


class Evidence(NamedTuple):
    """The log odds that a candidate is the target, against each thing that it may be instead."""

    against_background: float
    against_stranger: float  # An object of the same kind that has not been seen before.
    against_distractor: float

    @property
    def plausibility(self) -> float:
        """Over 0, it is worth following. It is not believed until the stranger is ruled out too."""
        return min(self.against_background, self.against_distractor)

    @property
    def identity(self) -> float:
        return min(self.against_stranger, self.against_distractor)


class ProvisionalFind:
    def __init__(
        self,
        config: TrackerConfig,
        prior: MotionPrior,
        box: Box,
        evidence: Evidence,
        keyframe_places: list[Box],
    ) -> None:
        self._config, self._prior = config, prior
        self.place = prior.log_likelihood(box)  # Of the target being where this was found.
        self.evidence = evidence  # Its mean over the last frames.
        self.keyframe_places = keyframe_places  # Where it may have come from, yet to be searched.
        self.trajectory = Trajectory(config, box)
        self.progress = 0.0  # Towards being confirmed, at 1.
        self._is_far = prior.is_far(box)
        self._origin = Trajectory(config, box)  # It is never observed again, so it stays there.

    def advance(self, motion: CameraMotion, seconds: float) -> None:
        self.trajectory.advance(motion, seconds)
        self._origin.advance(motion, seconds)

    def observe(self, box: Box, evidence: Evidence) -> None:
        config, seconds = self._config, self.trajectory.age
        self.trajectory.observe(box)
        share = seconds / max(min(self._origin.age, config.min_confirm_seconds), seconds, 1e-9)
        pairs = zip(self.evidence, evidence, strict=True)
        self.evidence = Evidence(*(old + share * (new - old) for old, new in pairs))
        if not self.is_held:
            strength = min(max(min(self.evidence) / config.strong_log_odds, 0.0), 1.0)
            self.progress += strength * seconds / config.min_confirm_seconds

    @property
    def is_confirmed(self) -> bool:
        return self.progress + ROUNDING >= 1 and not self.keyframe_places

    @property
    def is_refuted(self) -> bool:
        """Whether it has had its time, and the evidence is against it."""
        config, age = self._config, self._origin.age
        log_odds = (
            min(self.evidence) if age >= config.max_trial_seconds else self.evidence.plausibility
        )
        return age >= config.min_confirm_seconds and log_odds < -config.clear_log_odds

    @property
    def is_held(self) -> bool:
        """A find far from where the target was lost is not believed until its heading is known."""
        return self._is_far and self._origin.age < self._config.heading_seconds

    @property
    def is_newcomer(self) -> bool:
        """Whether it was found far from where the target was lost, and is not coming from there."""
        if not self._is_far or self.is_held:
            return False
        now, origin = self.trajectory.last_seen, self._origin.if_stationary
        moved = abs(now.point - origin.point)
        if moved < self._config.heading_distance * now.size + self._origin.camera_error:
            return False
        return self._prior.distance(now) - self._prior.distance(origin) < moved / 2
