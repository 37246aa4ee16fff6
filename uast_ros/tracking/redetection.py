"""Searching beyond the predicted box, and judging whether what turns up is the target."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from uast_ros.boxes import Box
from uast_ros.calibration import logit
from uast_ros.frame import Frame
from uast_ros.tracking.appearance import AppearanceModel
from uast_ros.tracking.camera_motion import CameraMotion
from uast_ros.tracking.config import TrackerConfig
from uast_ros.tracking.distractors import Distractors
from uast_ros.tracking.keyframe import Keyframe
from uast_ros.tracking.motion_prior import MotionPrior
from uast_ros.tracking.provisional import Evidence
from uast_ros.tracking.response_map import Candidate
from uast_ros.tracking.searcher import Searcher, Searching
from uast_ros.tracking.trajectory import Trajectory


@dataclass
class Proposal:
    """A candidate that may be the target. A search on a later frame has to confirm it."""

    candidate: Candidate
    trajectory: Trajectory
    plausibility: float
    keyframe_places: list[Box]  # Those that are yet to be searched.


class Redetector:
    """Each of its generators makes one search, so the caller keeps the budget."""

    def __init__(
        self,
        searcher: Searcher,
        config: TrackerConfig,
        appearance: AppearanceModel,
        distractors: Distractors,
        prior: MotionPrior,
        is_allowed: Callable[[Box], bool],
    ) -> None:
        self._searcher, self._config, self._is_allowed = searcher, config, is_allowed
        self._appearance, self._distractors, self._prior = appearance, distractors, prior
        self.keyframe: Keyframe | None = None
        self.proposal: Proposal | None = None
        self._frames = self._tile_turns = self._distractor_turns = 0

    def advance(self, motion: CameraMotion, seconds: float) -> None:
        self._frames += 1
        if self.keyframe:
            self.keyframe.advance(motion, seconds)
        if self.proposal:
            self.proposal.trajectory.advance(motion, seconds)

    def step(
        self,
        frame: Frame,
        tracked: Candidate | None = None,
        to_beat: float = 0.0,
        *,
        first: bool = False,
    ) -> Searching[Candidate | None]:
        """Check the proposal, or search for one. Gives the target once a proposal is confirmed.

        `tracked` is what is being followed in doubt, and `to_beat` the plausibility that another
        candidate needs to take its place. `first` is for a lost target's first search of a frame.
        """
        config, proposal = self._config, self.proposal
        if proposal and proposal.keyframe_places:
            yield from self.search_keyframe(proposal.candidate, proposal.keyframe_places.pop())
            if self.weigh(proposal.candidate, follow=True).against_distractor < 0:
                self.proposal = None
        elif proposal and proposal.trajectory.age > 0:
            self.proposal, around = None, proposal.trajectory.predicted
            candidate = yield from self._search(frame, around, config.confirm_window_influence)
            plausibility = self._plausibility(candidate, tracked)
            if plausibility > to_beat and candidate.score >= config.redetect_threshold:
                return candidate
            if plausibility > proposal.plausibility:  # A search at its own size may do better yet.
                trajectory = Trajectory(config, candidate.box)
                self.proposal = Proposal(candidate, trajectory, plausibility, [])
        else:
            around = self._next_place(frame, first)
            best = yield from self._search(frame, around, config.lost_window_influence)
            for peak in best, best.second_peak:
                self._propose(peak, tracked, to_beat - config.proposal_slack)
        return None

    def weigh(
        self, candidate: Candidate, place: float | None = None, follow: bool = False
    ) -> Evidence:
        """`place` is the log-likelihood of the target being there, by default the prior's.

        With `follow`, a distractor that clearly explains the candidate is moved to it.
        """
        config, box, usual = self._config, candidate.box, self._prior.usual_box
        place = self._prior.log_likelihood(box) if place is None else place
        by_place = config.find_place_weight * (
            max(place, config.remote_place) - config.unknown_place
        )
        similarity = self._appearance.similarity(candidate).nearest
        reshaped = abs(math.log((box.w + 1e-3) / (box.h + 1e-3) * usual.h / usual.w))
        against_background = (
            by_place
            + config.find_score_weight * logit(candidate.score)
            + config.find_similarity_weight * (similarity - config.even_similarity)
            - config.find_shape_weight * reshaped
            + config.find_bias
        )
        by_similarity = config.log_odds_per_similarity * (similarity - config.stranger_similarity)
        against_distractor = self._distractors.log_odds(candidate, place, follow)
        return Evidence(against_background, by_similarity + by_place, against_distractor)

    def search_for_distractors(self, frame: Frame, target: Box) -> Searching[None]:
        """While the target is surely at this box: follow a look-alike, or search for new ones.

        Those that are about to cross the target matter most, so its surroundings get their turn.
        """
        self._distractor_turns += 1
        if self._distractor_turns % self._config.surroundings_turns == 1:
            around = target.grown(self._config.max_tile_zoom)
        elif known := self._distractors.due_for_search((frame.width, frame.height)):
            around = known.trajectory.predicted
        else:
            around = self._prior.next_distractor_tile()
        best = (yield from self._appearance.search(frame, around, hidden=target)).best()
        for peak in best, best.second_peak:
            self._distractors.add(peak, target)

    def keep_keyframe(self, snapshot: Frame, target: Box, image_size: tuple[int, int]) -> None:
        known = [target, *(other.trajectory.predicted for other in self._distractors.followed)]
        self.keyframe = Keyframe(self._config, snapshot, image_size, known)

    def keyframe_places_around(self, box: Box) -> list[Box]:
        """Where else in the keyframe to search, for an object that may have walked to a box."""
        if not self.keyframe or self.keyframe.age < self._config.keyframe_walk_seconds:
            return []
        return self.keyframe.places_around(box, self._searcher.window(box))

    def search_keyframe(self, candidate: Candidate, around: Box) -> Searching[None]:
        """What is like a candidate there was beside the target, and so becomes a distractor."""
        assert self.keyframe
        if found := (yield from self.keyframe.search(self._searcher, candidate, around)):
            peak, trajectory = found
            trajectory.camera_error = self._prior.trajectory.camera_error
            self._distractors.start(peak, trajectory).is_look_alike = True

    def _next_place(self, frame: Frame, first: bool) -> Box:
        prior = self._prior
        is_recent = prior.trajectory.age < self._config.likely_search_seconds
        if first and prior.is_known and (is_recent or prior.expected or self._frames % 2):
            return prior.next_likely_box()
        self._tile_turns += 1
        size = frame.width, frame.height
        if self._tile_turns % 2 and (distractor := self._distractors.due_for_search(size)):
            return distractor.trajectory.predicted
        return prior.next_target_tile()

    def _propose(self, peak: Candidate, tracked: Candidate | None, to_beat: float) -> None:
        plausibility = self._plausibility(peak, tracked)
        if plausibility > max(to_beat, self.proposal.plausibility if self.proposal else -math.inf):
            places = self.keyframe.places_of(peak.box) if self.keyframe else []
            self.proposal = Proposal(peak, Trajectory(self._config, peak.box), plausibility, places)

    def _plausibility(self, candidate: Candidate, tracked: Candidate | None) -> float:
        config, box = self._config, candidate.box
        if (
            candidate.score < config.proposal_threshold
            or (tracked and box.overlap(tracked.box) > config.same_object_overlap)
            or not self._is_allowed(box)
            or self._appearance.is_blank(candidate)
        ):
            return -math.inf
        return self.weigh(candidate, follow=True).plausibility

    def _search(self, frame: Frame, around: Box, window_influence: float) -> Searching[Candidate]:
        response_map = yield from self._appearance.search(frame, around)
        return response_map.pick(window_influence, 0.0, self._config.score_power)
