"""The default loop: predict, localise, re-detect, update. A frame costs at most two searches."""

from __future__ import annotations

import math

from uast_ros.boxes import Box
from uast_ros.frame import Frame
from uast_ros.tracking.appearance import AppearanceModel
from uast_ros.tracking.config import TrackerConfig
from uast_ros.tracking.frame_context import FrameContext
from uast_ros.tracking.motion_prior import MotionPrior
from uast_ros.tracking.response_map import Candidate
from uast_ros.tracking.searcher import Searcher, Searching
from uast_ros.tracking.single_target import Observation, SingleTargetTracker, TrackState
from uast_ros.tracking.track_statistics import TrackStatistics

# Where distractors are sought at the start, in search windows from the target.
NEIGHBOURHOOD = [(0.0, 0.0), (-0.6, 0.0), (0.6, 0.0), (0.0, -0.6), (0.0, 0.6)]


class LongTermTracker(SingleTargetTracker):
    """It decides by the network's output alone, so no calibration or threshold changes a track."""

    def __init__(self, searcher: Searcher, config: TrackerConfig, frame: Frame, box: Box) -> None:
        super().__init__(searcher, config, frame, box)
        template, embedding = searcher.describe(frame, box)
        self._appearance = AppearanceModel(config, searcher.repeated(template), embedding)
        self._statistics = TrackStatistics(box)
        self._prior = MotionPrior(searcher, config, box, self.image_size)
        self._good_frames = config.stable_frames  # In a row, at `uncertain_threshold` or over.
        self._position_unknown = False  # The box is still that of a reference picture.
        self._proposal: Box | None = None  # From a tile. Another search has to confirm it.
        self._distractor: Box | None = None  # The one beside the target on the last frame.
        self._frames_alone = config.crowded_frames

        _, _, width, height = searcher.window(box)
        places = [box.moved(complex(x * width, y * height)) for x, y in NEIGHBOURHOOD]
        visible = [place for place in places if place.clipped(*self.image_size).area]
        searcher.run([self._search_for_distractor(frame, place, box) for place in visible])

    def track(self, context: FrameContext) -> Searching[Observation | None]:
        config, statistics = self.config, self._statistics
        statistics.frames_unstable += 1
        self._frames_alone = 0 if self._distractor else self._frames_alone + 1

        # Predict
        predicted = self._predict(context.interval)

        # Localise
        tiles_only = self._is_turn_for_tiles()
        if tiles_only:
            candidate = yield from self._search_tiles(context.frame, 0j, None)
        else:
            candidate = yield from self._localise(context.frame, predicted)

        # Re-detect, or spend the second search on a check
        redetected, anchor = self.state is TrackState.LOST, None
        if candidate is None or candidate.score < config.uncertain_threshold or self._proposal:
            candidate, from_tile = yield from self._redetect(context, candidate, tiles_only)
            redetected |= from_tile
        else:
            anchor = yield from self._check(context.frame, candidate)

        # Update
        if candidate is None:
            self._update_missed(predicted)
            return None
        self._update(candidate, anchor, predicted, redetected, context.interval)
        signals = statistics.signals(candidate, self.box, self.image_size)
        return Observation(candidate, signals, statistics.similarity.target)

    def mark_lost(self) -> None:
        super().mark_lost()
        self._good_frames, self._proposal = 0, None

    def forget_position(self, newest: Frame | None) -> None:
        self._position_unknown = True
        super().forget_position(newest)

    def resize(self, width: int, height: int) -> None:
        before, (old_width, old_height), statistics = self.box, self.image_size, self._statistics
        statistics.first_box = statistics.first_box.scaled(width / old_width, height / old_height)
        super().resize(width, height)
        if self._position_unknown and (old_width, old_height) != (width, height):
            # Its size in this stream is unknown too, so the search starts from a middling one.
            scale = min(width, height) / 6 / math.sqrt(before.area)
            self.box = Box.around(width / 2, height / 2, before.w * scale, before.h * scale)
        self._prior = MotionPrior(self.searcher, self.config, self.box, self.image_size)
        self._proposal = self._distractor = None

    def _predict(self, interval: float) -> Box:
        if self.state is not TrackState.LOST:
            seconds = min(interval, self.config.max_prediction_seconds)
            return self.box.moved(self.velocity * seconds * self.config.momentum)
        # Alternate between where it would be if it had stood still, and where it was last seen.
        stationary = self._prior.if_stationary
        in_turn = self._statistics.frames_missed % 2 and self._visible_share(stationary) > 0
        return stationary if in_turn else self.box

    def _is_turn_for_tiles(self) -> bool:
        missed = self._statistics.frames_missed
        return missed > self.config.full_search_frames and missed % 4 > 1 and not self._proposal

    def _localise(self, frame: Frame, predicted: Box) -> Searching[Candidate | None]:
        config, statistics, lost = self.config, self._statistics, self.state is TrackState.LOST
        influence = config.lost_window_influence if lost else config.window_influence
        candidate = yield from self._search(frame, predicted, influence, config.scale_penalty)
        candidate = self._avoid_distractor(candidate, predicted)
        threshold = config.target_not_found_threshold
        if lost:
            threshold = self._redetect_threshold(candidate.box, config.redetect_threshold)
        if not self._is_acceptable(candidate, threshold):
            return None
        jumped = candidate.box.overlap(predicted) < config.jump_overlap
        if lost or (jumped and not self._good_frames):
            margin = config.redetect_similarity_margin
        elif jumped or statistics.frames_missed or self._is_update_due():
            margin = config.tracking_similarity_margin
        else:
            return candidate
        return None if self._appearance.is_distractor(candidate, margin) else candidate

    def _avoid_distractor(self, candidate: Candidate, predicted: Box) -> Candidate:
        """If the best peak is where the distractor just was, the target is the second peak."""
        config, second, place = self.config, candidate.second_peak, candidate.box.point
        distractor, self._distractor = self._distractor, None
        if distractor and self.state is not TrackState.LOST:
            limit = config.distractor_distance_ratio * abs(place - predicted.point)
            if abs(place - distractor.point) < limit:
                self._distractor = candidate.box
                return second
        if (
            self.state is TrackState.STABLE
            and second.score > config.distractor_threshold
            and second.box.overlap(candidate.box) < config.distractor_overlap
        ):
            self._distractor = second.box
        return candidate

    def _redetect(
        self, context: FrameContext, local: Candidate | None, same_frame: bool
    ) -> Searching[tuple[Candidate | None, bool]]:
        """The better of the local candidate and one from elsewhere, and whether a tile gave it."""
        config, frame, shift = self.config, context.frame, context.camera_shift
        self._prior.camera_shift += shift
        camera_jumped = abs(shift) > config.camera_jump_sizes * math.sqrt(self.box.area)
        if self.state is TrackState.LOST or not camera_jumped:
            found = yield from self._search_tiles(frame, 0j if same_frame else shift, local)
            return found or local, found is not None
        # This is only the second choice, because a camera that follows the target holds it still.
        self._proposal, around = None, self.box.moved(shift)
        found = yield from self._search(
            frame, around, config.window_influence, config.scale_penalty
        )
        to_beat = local.score + config.camera_jump_advantage if local else 0.0
        accepted = self._is_acceptable(found, max(to_beat, config.redetect_threshold))
        return found if accepted else local, False

    def _search_tiles(
        self, frame: Frame, shift: complex, local: Candidate | None
    ) -> Searching[Candidate | None]:
        """Search the next tile for a proposal, or confirm the one that the last tile gave."""
        proposal, self._proposal, config = self._proposal, None, self.config
        local_score = local.score if local else 0.0
        if proposal:
            influence = config.confirm_window_influence
            candidate = yield from self._search(frame, proposal.moved(shift), influence, 0.0)
            threshold = self._redetect_threshold(candidate.box, config.near_redetect_threshold)
            threshold = max(threshold, local_score + config.redetect_advantage)
        else:
            candidate = yield from self._search(frame, self._prior.next_target_tile(), 0.0, 0.0)
            threshold = max(config.uncertain_threshold, local_score)
        if (
            not self._is_acceptable(candidate, threshold)
            or (local and candidate.box.overlap(local.box) > config.same_object_overlap)
            or self._appearance.is_distractor(candidate, config.redetect_similarity_margin)
        ):
            return None
        if not proposal:
            self._proposal = candidate.box
        return candidate if proposal else None

    def _check(self, frame: Frame, target: Candidate) -> Searching[Candidate | None]:
        """Now and then, search by the first template alone, or for distractors elsewhere.

        Gives the first template's candidate, the anchor, if it agrees with the tracked one.
        """
        config, frames = self.config, self._statistics.frames_tracked
        if frames % config.anchor_frames == 0 or frames == 1:
            templates = self._appearance.first_templates
            response_map = yield from self.searcher.search(frame, target.box, templates)
            anchor = response_map.pick(config.anchor_window_influence, 0.0)
            self._statistics.record_anchor(anchor.score)
            agrees = anchor.box.overlap(target.box) > config.anchor_overlap
            return anchor if agrees and anchor.score > config.anchor_threshold else None
        if frames % config.distractor_search_frames == 10 and self._is_reliable(target):
            tile = self._prior.next_distractor_tile()
            yield from self._search_for_distractor(frame, tile, target.box)
        return None

    def _search_for_distractor(self, frame: Frame, around: Box, target: Box) -> Searching[None]:
        best = (yield from self.searcher.search(frame, around, self._appearance.templates)).best()
        other = best.second_peak if best.box.overlap(target) else best
        self._appearance.add_distractor(other, target)

    def _update_missed(self, predicted: Box) -> None:
        self._statistics.record_miss()
        self._good_frames = 0
        if self._statistics.frames_missed >= self.config.lost_frames:
            self.state, self.velocity = TrackState.LOST, 0j
        elif self.state is not TrackState.LOST:
            self.state = TrackState.COASTING
            if self._visible_share(predicted) > self.config.min_visible_share:
                self.move_to(predicted, 0.0)

    def _update(
        self,
        candidate: Candidate,
        anchor: Candidate | None,
        predicted: Box,
        redetected: bool,
        interval: float,
    ) -> None:
        config, statistics = self.config, self._statistics
        update_due = redetected or self._is_update_due()
        if update_due:
            statistics.record_similarity(self._appearance.similarity(candidate))
        if redetected:
            self._restart_at(candidate)
        else:
            self._update_box(candidate, anchor, predicted, interval)
        statistics.record_hit(candidate)
        good = candidate.score >= config.uncertain_threshold
        self._good_frames = self._good_frames + 1 if good else 0
        stable = self._good_frames >= config.stable_frames
        self.state = TrackState.STABLE if stable else TrackState.UNSTABLE
        if stable:
            statistics.frames_unstable = 0
            self._prior.update(self.box)
            if update_due:
                self._update_appearance(candidate, anchor)

    def _restart_at(self, candidate: Candidate) -> None:
        self._statistics.record_redetection(candidate.score)
        self.move_to(candidate.box, 1.0)
        if self._position_unknown:
            self._statistics.first_box = self.box
        self.velocity, self._good_frames, self._position_unknown = 0j, 0, False

    def _update_box(
        self, candidate: Candidate, anchor: Candidate | None, predicted: Box, interval: float
    ) -> None:
        config, seen, size_rate = self.config, candidate.box, self.config.size_rate
        if self._frames_alone < config.crowded_frames and seen.area > self.box.area:
            # The box may hold both objects. The target is then the part nearest to the prediction.
            seen = Box.around(*predicted.pushed_into(seen).centre, seen.w, seen.h)
            size_rate, anchor = config.crowded_size_rate, None
        measured = (seen.point - self.box.point) / interval
        self.velocity += config.velocity_rate * (measured - self.velocity)
        self.move_to(seen, size_rate * min(candidate.score / config.full_size_rate_score, 1))
        if anchor:
            self.move_to(Box.around(*self.box.centre, *anchor.box[2:]), config.anchor_size_rate)
        first = self._statistics.first_box
        if max(first.w, first.h) > config.thin_aspect * min(first.w, first.h):
            scale = self.box.w / first.w if first.w > first.h else self.box.h / first.h
            self.box = Box.around(*self.box.centre, scale * first.w, scale * first.h)

    def _update_appearance(self, candidate: Candidate, anchor: Candidate | None) -> None:
        config = self.config
        whole = candidate.central and self._visible_share(self.box) > config.update_visible_share
        if whole and self._is_reliable(candidate):
            self._appearance.add_distractor(candidate.second_peak, candidate.box)
            if candidate.second_peak.score < config.update_distractor_ratio * candidate.score:
                self._appearance.update(anchor or candidate)

    def _search(
        self, frame: Frame, around: Box, window_influence: float, scale_penalty: float
    ) -> Searching[Candidate]:
        response_map = yield from self.searcher.search(frame, around, self._appearance.templates)
        return response_map.pick(window_influence, scale_penalty, self.config.score_power)

    def _redetect_threshold(self, box: Box, within_reach: float) -> float:
        """The score needed at a box. It is higher where the target could not yet have got to."""
        config = self.config
        if self._position_unknown:  # It may be anywhere, but nothing speaks for any one place.
            return config.near_redetect_threshold
        reach = config.reach_sizes + config.reach_sizes_per_frame * self._statistics.frames_unstable
        return within_reach if self._prior.distance(box) < reach else config.far_redetect_threshold

    def _is_update_due(self) -> bool:
        return self._statistics.frames_tracked % self.config.update_frames == 0

    def _is_reliable(self, candidate: Candidate) -> bool:
        return self.state is TrackState.STABLE and candidate.score >= self.config.update_threshold

    def _is_acceptable(self, candidate: Candidate, threshold: float) -> bool:
        config, box = self.config, candidate.box
        return (
            candidate.score >= threshold
            and self._visible_share(box) > config.min_visible_share
            and all(
                box.overlap(other) < config.other_target_overlap for other in self.other_targets
            )
        )

    def _visible_share(self, box: Box) -> float:
        return box.clipped(*self.image_size).area / (box.area + 1e-9)
