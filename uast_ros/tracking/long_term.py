"""The default loop: predict, localise, re-detect, update. A frame costs at most two searches."""

from __future__ import annotations

import math

from uast_ros.boxes import Box
from uast_ros.frame import Frame
from uast_ros.tracking import crossing
from uast_ros.tracking.appearance import AppearanceModel
from uast_ros.tracking.box_filter import BoxFilter
from uast_ros.tracking.config import TrackerConfig
from uast_ros.tracking.distractors import Distractors
from uast_ros.tracking.frame_context import FrameContext, snapshot
from uast_ros.tracking.motion_prior import MotionPrior
from uast_ros.tracking.provisional import ProvisionalFind
from uast_ros.tracking.redetection import Redetector
from uast_ros.tracking.response_map import Candidate
from uast_ros.tracking.searcher import Searcher, Searching
from uast_ros.tracking.single_target import Observation, SingleTargetTracker
from uast_ros.tracking.stability import ROUNDING, Stability, TrackState
from uast_ros.tracking.track_statistics import TrackStatistics
from uast_ros.tracking.trajectory import Trajectory


class LongTermTracker(SingleTargetTracker):
    """It decides by the network's output alone, so no calibration or threshold changes a track."""

    def __init__(self, searcher: Searcher, config: TrackerConfig, frame: Frame, box: Box) -> None:
        super().__init__(searcher, config, frame, box)
        self._appearance = AppearanceModel(searcher, config, frame, box)
        self._distractors = Distractors(config, self._appearance)
        self._filter, self._stability = BoxFilter(config), Stability(config)
        self._statistics = TrackStatistics(box)
        self._start_motion_prior()
        self._redetector.keep_keyframe(snapshot(frame), box, self.image_size)
        self._find: ProvisionalFind | None = None
        self._frames = 0  # Since the start or the last re-detection. It schedules the checks.
        self._is_merged = False  # With a look-alike.
        # In seconds:
        self._since_learning, self._since_crowded, self._since_merged = 0.0, math.inf, math.inf

    def track(self, context: FrameContext) -> Searching[Observation | None]:
        # Predict
        self._advance(context)
        predicted = self._filter.predict(
            self.box, self.velocity, self._trajectory.velocity, context
        )

        # Localise
        candidate = found = anchor = None
        if self.state is TrackState.LOST:
            found = yield from self._redetector.step(context.frame, first=True)
        else:
            candidate = yield from self._localise(context, predicted)

        # Re-detect. While all is well, the second search is a check instead.
        if candidate and self._is_good(candidate) and (not self._find or self._frames == 1):
            anchor = yield from self._check(context.frame, candidate)
        elif shift := self._camera_jump(context, candidate):
            candidate = yield from self._follow_camera(context.frame, shift, candidate)
        elif not found:
            found = yield from self._redetect(context.frame, candidate)

        # Update
        if found:
            self._restart_at(candidate := found)
        elif candidate:
            self._update_box(candidate, anchor, predicted, context.interval)
        else:
            self._update_missed(predicted, context.interval)
            return None
        self._update_state(candidate, context.interval)
        if self._is_stable and not self._is_merged:
            self._learn(context, candidate, anchor)
        statistics = self._statistics
        signals = statistics.signals(candidate, self.box, self._prior.usual_box, self.image_size)
        return Observation(candidate, signals, statistics.similarity.nearest)

    def mark_lost(self) -> None:
        super().mark_lost()
        self._find = self._redetector.proposal = None

    def forget_position(self, newest: Frame | None) -> None:
        self._prior.is_known, self._redetector.keyframe = False, None
        super().forget_position(newest)

    def resize(self, width: int, height: int) -> None:
        if self.image_size == (width, height):
            return
        before, is_known, statistics = self.box, self._prior.is_known, self._statistics
        sx, sy = width / self.image_size[0], height / self.image_size[1]
        statistics.first_box = statistics.first_box.scaled(sx, sy)
        self._distractors.rescale(sx, sy)
        super().resize(width, height)
        if not is_known:
            # Its size in this stream is unknown too, so the search starts from a middling one.
            scale = min(width, height) / 6 / before.size
            self.box = Box.around(width / 2, height / 2, before.w * scale, before.h * scale)
        self._start_motion_prior()
        self._prior.is_known = is_known
        if self._find:
            self.mark_lost()

    def _start_motion_prior(self) -> None:
        self._prior = MotionPrior(self.searcher, self.config, self.box, self.image_size)
        models = self._appearance, self._distractors, self._prior
        self._redetector = Redetector(self.searcher, self.config, *models, self._may_be_found_at)

    # Predict

    @property
    def _trajectory(self) -> Trajectory:
        """Of the object that is being followed."""
        return (self._find or self._prior).trajectory

    def _advance(self, context: FrameContext) -> None:
        seconds = self.config.time_jump_seconds if context.jumped else context.interval
        for part in self._prior, self._distractors, self._redetector, self._find:
            if part:
                part.advance(context.camera_motion, seconds)
        self._statistics.advance(context.interval)
        self._prior.expected = self.expected
        self._frames += 1
        self._since_learning += context.interval
        self._since_crowded += context.interval
        self._since_merged = 0.0 if self._is_merged else self._since_merged + context.interval

    # Localise

    def _localise(self, context: FrameContext, predicted: Box) -> Searching[Candidate | None]:
        config, best = self.config, (yield from self._search(context.frame, predicted))
        if best.score < config.target_not_found_threshold:
            return None
        was_merged = self._is_merged
        candidate, swap_chance, self._is_merged = crossing.assign(
            config, best, self._trajectory, self._distractors, was_merged
        )
        self._statistics.record_swap_chance(swap_chance, lasts=was_merged and not self._is_merged)
        if candidate is None or not self._is_free(candidate.box):
            return None
        if self._is_merged or (self._is_stable and crossing.has_neighbour(config, candidate)):
            self._since_crowded = 0.0
        return candidate if self._is_target(context, candidate, predicted) else None

    def _is_target(self, context: FrameContext, candidate: Candidate, predicted: Box) -> bool:
        """Check the identity of a local candidate, when there is cause or a check is due."""
        config = self.config
        is_similar = self._statistics.similarity.nearest >= config.sure_similarity
        patience = config.max_faint_seconds if is_similar else config.max_unsteady_seconds
        if (
            self._stability.seconds_unsteady > patience
            and candidate.score < config.redetect_threshold
        ):
            return False
        jumped = candidate.box.overlap(predicted) < config.jump_overlap
        is_cut = context.camera_motion.is_cut
        is_due = self._frames % config.compare_frames == 0 or self._frames == 1
        if self._is_stable and self._is_good(candidate) and not (jumped or is_cut or is_due):
            return True
        self._compare(candidate)
        if self._appearance.is_blank(candidate) or (
            is_cut and self._statistics.similarity.nearest < config.cut_similarity
        ):
            self.mark_lost()
            return False
        if jumped and not self._may_be_found_at(candidate.box):
            return False
        is_broken = jumped or self.state is TrackState.COASTING
        evidence = self._redetector.weigh(
            candidate, config.jumped_place if is_broken else config.tracked_place
        )
        # While two objects are merged, the crossing's own rule tells them apart.
        against_distractor = math.inf if self._is_merged else evidence.against_distractor
        log_odds = min(evidence.against_stranger, against_distractor)
        self._statistics.record_identity(log_odds)
        # An unbroken track is followed through a change of appearance, though with low certainty.
        return (log_odds if is_broken else against_distractor) > -config.clear_log_odds

    def _compare(self, candidate: Candidate) -> None:
        to_target = self._appearance.similarity(candidate)
        self._statistics.record_similarity(to_target, self._distractors.similarity(candidate))

    # Re-detect

    def _camera_jump(self, context: FrameContext, local: Candidate | None) -> complex:
        """The picture's estimated shift, if that may have taken the target out of the window."""
        measured, is_fine = context.homography is not None, local and self._is_good(local)
        if self.state is TrackState.LOST or measured or is_fine:
            return 0j
        shift = context.camera_motion.shift_at(self.box.point)
        return shift if abs(shift) > self.config.camera_jump_sizes * self.box.size else 0j

    def _follow_camera(
        self, frame: Frame, shift: complex, local: Candidate | None
    ) -> Searching[Candidate | None]:
        config, found = self.config, (yield from self._search(frame, self.box.moved(shift)))
        to_beat = local.score + config.camera_jump_advantage if local else 0.0
        if found.score < max(to_beat, config.redetect_threshold) or not self._is_free(found.box):
            return local
        log_odds = self._redetector.weigh(found, config.tracked_place).identity
        if log_odds <= -config.clear_log_odds:
            return local
        self._compare(found)
        self._statistics.record_identity(log_odds)
        return found

    def _redetect(self, frame: Frame, local: Candidate | None) -> Searching[Candidate | None]:
        """Gives the target, if it turns up elsewhere with more evidence than `local` has."""
        find, redetector = self._find, self._redetector
        if local is None:
            return (yield from redetector.step(frame))
        if find and find.keyframe_places:
            yield from redetector.search_keyframe(local, find.keyframe_places.pop())
            return None
        log_odds = (
            find.evidence.plausibility if find else redetector.weigh(local).against_background
        )
        to_beat = max(log_odds, 0.0) + self.config.switch_log_odds
        return (yield from redetector.step(frame, local, to_beat))

    def _check(self, frame: Frame, target: Candidate) -> Searching[Candidate | None]:
        """Now and then, search by the first template alone, or for distractors elsewhere.

        Gives the first template's candidate, the anchor, if it agrees with the tracked one.
        """
        config, turn = self.config, self._frames % self.config.check_frames
        self._redetector.proposal = None
        if turn == 0 or self._frames == 1:
            response_map = yield from self._appearance.search(frame, target.box, first_only=True)
            anchor = response_map.pick(config.anchor_window_influence, 0.0)
            overlap = anchor.box.overlap(target.box)
            self._statistics.record_anchor(anchor.score, overlap)
            if self._is_sure(target):
                self._distractors.add(anchor.second_peak, target.box)
            agrees = overlap > config.anchor_overlap and anchor.score > config.anchor_threshold
            return anchor if agrees else None
        is_turn = turn == config.check_frames // 2 or self._frames <= config.early_search_frames
        if is_turn and self._is_sure(target):
            yield from self._redetector.search_for_distractors(frame, target.box)
        return None

    # Update

    def _update_missed(self, predicted: Box, interval: float) -> None:
        self._statistics.record_miss()
        state = self._stability.miss(interval)
        if TrackState.LOST in (state, self.state):
            self.state, self.velocity, self._find = TrackState.LOST, 0j, None
            return
        self.state = state
        if self._visible_share(predicted) > self.config.min_visible_share:
            self.move_to(predicted, 0.0)

    def _restart_at(self, candidate: Candidate) -> None:
        self._statistics.record_redetection(candidate.score, self._stability.seconds_unsteady)
        self._stability.restart()
        self._compare(candidate)
        self._put_on_trial(candidate)
        self.move_to(candidate.box, 1.0)
        if not self._prior.is_known:
            self._statistics.first_box = self.box
        self.velocity, self._frames, self._is_merged = 0j, 0, False

    def _update_box(
        self, candidate: Candidate, anchor: Candidate | None, predicted: Box, interval: float
    ) -> None:
        config, seen = self.config, candidate.box
        size_rate = self._filter.update(self.box, seen)
        is_crowded = self._since_crowded < config.crowded_seconds and seen.area > self.box.area
        if self._is_merged or is_crowded:
            # The box may hold both objects. The target is then the part nearest to the prediction.
            seen = Box.around(*predicted.pushed_into(seen).centre, seen.w, seen.h)
            size_rate, anchor = config.crowded_size_rate, None
        measured = (seen.point - self.box.point) / interval
        self.velocity += config.velocity_rate * (measured - self.velocity)
        self.move_to(seen, size_rate * min(candidate.score / config.full_size_rate_score, 1))
        if anchor:
            self.move_to(Box.around(*self.box.centre, *anchor.box[2:]), config.anchor_size_rate)

    def _update_state(self, candidate: Candidate, interval: float) -> None:
        config = self.config
        self._statistics.record_hit(candidate)
        self.state = self._stability.hit(self._is_good(candidate), interval)
        in_doubt_for = min(self._prior.trajectory.age - interval, self._since_merged)
        patience = config.max_unsteady_seconds if self._is_stable else config.max_faint_seconds
        if not self._find and in_doubt_for > patience:
            self._put_on_trial(candidate)  # It may be anything that the box has wandered onto.
        if self._find:
            self._try_find(self._find, candidate)

    def _put_on_trial(self, candidate: Candidate) -> None:
        redetector, box = self._redetector, candidate.box
        evidence, places = redetector.weigh(candidate), redetector.keyframe_places_around(box)
        self._find = ProvisionalFind(self.config, self._prior, box, evidence, places)

    def _try_find(self, find: ProvisionalFind, candidate: Candidate) -> None:
        find.observe(self.box, self._redetector.weigh(candidate, find.place))
        is_confirmed = find.is_confirmed and self._is_stable
        self._statistics.record_provisional(find, is_confirmed)
        if find.is_newcomer:
            self._distractors.start(candidate, find.trajectory).is_look_alike = True
            self.mark_lost()
        elif find.is_refuted:
            self.mark_lost()
        elif is_confirmed:
            self._prior.trajectory, self._find = find.trajectory, None
        else:
            self.state = TrackState.PROVISIONAL

    def _learn(self, context: FrameContext, candidate: Candidate, anchor: Candidate | None) -> None:
        config, keyframe = self.config, self._redetector.keyframe
        self._prior.update(self.box)
        is_sure = self._is_sure(candidate)
        # Keyframes are renewed by the stream's clock, so that all targets share one snapshot.
        is_old = (
            keyframe is None or keyframe.age > context.clock % config.keyframe_seconds + ROUNDING
        )
        if is_sure and is_old:
            self._redetector.keep_keyframe(context.snapshot, self.box, self.image_size)
        if is_sure and crossing.has_neighbour(config, candidate):
            neighbour = candidate.second_peak
            if not self._distractors.was_just_seen_at(neighbour.box):
                self._distractors.add(neighbour, candidate.box)
        too_soon = self._since_learning + ROUNDING < config.update_seconds
        if too_soon or self._frames % config.compare_frames:
            return
        self._since_learning = 0.0
        if (
            candidate.score >= config.update_threshold
            and candidate.second_peak.score < config.update_distractor_ratio * candidate.score
            and candidate.central
            and self._visible_share(self.box) > config.update_visible_share
        ):
            self._appearance.update(anchor or candidate)

    # What several stages ask

    def _search(self, frame: Frame, around: Box) -> Searching[Candidate]:
        config = self.config
        response_map = yield from self._appearance.search(frame, around)
        return response_map.pick(config.window_influence, config.scale_penalty, config.score_power)

    @property
    def _is_stable(self) -> bool:
        return self.state is TrackState.STABLE

    def _is_good(self, candidate: Candidate) -> bool:
        return (
            candidate.score >= self.config.uncertain_threshold
            and self._statistics.similarity.nearest >= self.config.uncertain_similarity
        )

    def _is_sure(self, candidate: Candidate) -> bool:
        """Whether everything else in view may be taken for a distractor."""
        return (
            self._is_stable
            and not self._is_merged
            and candidate.score >= self.config.sure_threshold
            and self._statistics.similarity.nearest >= self.config.sure_similarity
        )

    def _may_be_found_at(self, box: Box) -> bool:
        return self._is_free(box) and (self.is_possible is None or self.is_possible(box))

    def _is_free(self, box: Box) -> bool:
        """Whether a box is in view, and not on another target."""
        config = self.config
        return self._visible_share(box) > config.min_visible_share and all(
            box.overlap(other) < config.other_target_overlap for other in self.other_targets
        )

    def _visible_share(self, box: Box) -> float:
        return box.clipped(*self.image_size).area / (box.area + 1e-9)
