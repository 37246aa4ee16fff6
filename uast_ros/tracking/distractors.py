"""The objects that are known not to be the target, followed by place and by appearance."""

from __future__ import annotations

import math
from dataclasses import dataclass

from uast_ros.boxes import Array, Box
from uast_ros.tracking.appearance import AppearanceModel
from uast_ros.tracking.camera_motion import CameraMotion
from uast_ros.tracking.config import TrackerConfig
from uast_ros.tracking.response_map import Candidate
from uast_ros.tracking.trajectory import Trajectory


@dataclass(eq=False)
class Distractor:
    trajectory: Trajectory
    embeddings: list[Array]  # The first, and the latest that is surely not of the target.
    score: float  # The highest that it has had.
    target_similarity: float  # Its highest similarity to the target.
    is_look_alike: bool  # It could pass for the target, so searches are spent on following it.
    # The log odds that what is being followed is still this distractor, and not the target. They
    # are those of its most doubtful step since it was last seen beside the target.
    log_odds: float = math.inf
    misses: int = 0  # Searches in a row that have not found it where it was predicted.
    since_search: float = 0.0  # Seconds.

    def observe(self, box: Box, log_odds: float) -> None:
        self.trajectory.observe(box)
        self.log_odds = min(self.log_odds, log_odds)
        self.misses, self.since_search = 0, 0.0

    def similarity(self, candidate: Candidate) -> float:
        return max(float(own @ candidate.description.embedding) for own in self.embeddings)


class Distractors:
    def __init__(self, config: TrackerConfig, appearance: AppearanceModel) -> None:
        self._config, self._appearance = config, appearance
        self._known: list[Distractor] = []
        self.followed: list[Distractor] = []  # The look-alikes whose places are known.

    def advance(self, motion: CameraMotion, seconds: float) -> None:
        for distractor in self._known:
            distractor.trajectory.advance(motion, seconds)
            distractor.since_search += seconds
        self.followed = [
            distractor
            for distractor in self._known
            if distractor.is_look_alike
            and distractor.misses < self._config.distractor_misses
            and distractor.trajectory.age < self._config.max_extrapolation_seconds
        ]

    def rescale(self, sx: float, sy: float) -> None:
        for distractor in self._known:
            box = distractor.trajectory.predicted.scaled(sx, sy)
            distractor.trajectory = Trajectory(self._config, box)

    def add(self, candidate: Candidate, target: Box) -> None:
        """Record what was seen while the target was surely at this box, if it is another object."""
        config, frame = self._config, candidate.map.frame
        in_view = candidate.box.shared(Box(0, 0, frame.width, frame.height))
        if (
            candidate.score <= config.distractor_threshold
            or candidate.box.shared(target) >= config.distractor_memory_shared
            or in_view <= config.min_visible_share
        ):
            return
        matches = ((self._match(known, candidate), known) for known in self._known)
        match, distractor = max(matches, key=lambda pair: pair[0], default=(-math.inf, None))
        if distractor is None or match < config.association_log_odds:
            self.start(candidate, Trajectory(config, candidate.box))
            return
        distractor.log_odds = math.inf
        distractor.observe(candidate.box, math.inf)
        distractor.embeddings[1:] = [candidate.description.embedding]
        distractor.score = max(distractor.score, candidate.score)
        similarity = self._appearance.similarity(candidate).nearest
        distractor.target_similarity = max(distractor.target_similarity, similarity)
        distractor.is_look_alike |= self._is_look_alike(candidate)

    def start(self, candidate: Candidate, trajectory: Trajectory) -> Distractor:
        """Record a new distractor. Beyond the limit, the least dangerous one is forgotten."""
        if len(self._known) >= self._config.max_distractors:
            self._known.remove(min(self._known, key=lambda d: d.score / (1 + d.trajectory.age)))
        distractor = Distractor(
            trajectory,
            [candidate.description.embedding],
            candidate.score,
            self._appearance.similarity(candidate).nearest,
            self._is_look_alike(candidate),
        )
        self._known.append(distractor)
        return distractor

    def log_odds(self, candidate: Candidate, place: float, follow: bool = False) -> float:
        """That a candidate is the target, and not the distractor that best explains it.

        `place` is the log-likelihood of the target being there. With `follow`, a distractor that
        clearly explains the candidate is moved to it.
        """
        config, lowest, likeliest = self._config, self._config.decisive_log_odds, None
        for distractor in self._known:
            if distractor.similarity(candidate) > config.unrelated_similarity:
                there = distractor.trajectory.log_likelihood(candidate.box)
                by_place = max(place - there, -distractor.log_odds)
                odds = by_place + self.appearance_log_odds(candidate, distractor)
                if odds < lowest:
                    lowest, likeliest = odds, (distractor, -by_place)
        if follow and likeliest and lowest < -config.clear_log_odds:
            likeliest[0].observe(candidate.box, likeliest[1])
        return lowest

    def appearance_log_odds(self, candidate: Candidate, distractor: Distractor) -> float:
        """That a candidate is the target and not this distractor, by its embedding and score."""
        config = self._config
        to_target = self._appearance.similarity(candidate).nearest
        lead = to_target - distractor.similarity(candidate)
        # More views are known of the target, so a twin too is often nearer to one of those.
        lead = min(lead, max(to_target - distractor.target_similarity, 0.0))
        beyond_noise = math.copysign(max(abs(lead) - config.similarity_noise, 0.0), lead)
        # One that has always scored low is unlikely to be behind a high score. That is not so for
        # a twin, whose score the network holds down while the target is in the same window.
        is_twin = distractor.target_similarity >= config.twin_similarity
        outscored = 0.0 if is_twin else math.log(max(candidate.score / distractor.score, 1.0))
        return config.log_odds_per_similarity * beyond_noise + outscored

    def similarity(self, candidate: Candidate) -> float:
        """To the nearest distractor."""
        each = (distractor.similarity(candidate) for distractor in self._known)
        return max([self._config.unrelated_similarity, *each])

    def was_just_seen_at(self, box: Box) -> bool:
        """Such a distractor needs no new embedding."""
        return any(
            known.trajectory.age < self._config.distractor_search_seconds
            and known.trajectory.last_seen.overlap(box)
            for known in self._known
        )

    def due_for_search(self, image_size: tuple[int, int]) -> Distractor | None:
        """The look-alike in view that has waited longest for a search, if that is long enough."""
        due = [
            distractor
            for distractor in self.followed
            if distractor.since_search >= self._config.distractor_search_seconds
            and distractor.trajectory.predicted.clipped(*image_size).area
        ]
        if distractor := max(due, key=lambda d: d.since_search, default=None):
            distractor.misses += 1  # Until the search finds it.
            distractor.since_search = 0.0
        return distractor

    def _match(self, distractor: Distractor, candidate: Candidate) -> float:
        """The log odds that a candidate is this distractor and not a new one."""
        config, trajectory = self._config, distractor.trajectory
        place = trajectory.log_likelihood(candidate.box)
        if trajectory.age < config.distractor_search_seconds and place < config.association_place:
            return -math.inf  # It has just been seen elsewhere, however alike the two are.
        similarity = distractor.similarity(candidate) - config.even_similarity
        return place + config.log_odds_per_similarity * similarity

    def _is_look_alike(self, candidate: Candidate) -> bool:
        config = self._config
        scores_high = candidate.score >= config.uncertain_threshold
        least = config.uncertain_similarity if scores_high else config.twin_similarity
        return self._appearance.similarity(candidate).nearest >= least
