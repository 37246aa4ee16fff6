"""Keeping the target and a look-alike apart while one search window shows both."""

from __future__ import annotations

import math
from typing import NamedTuple

from uast_ros.calibration import sigmoid
from uast_ros.tracking.config import TrackerConfig
from uast_ros.tracking.distractors import Distractors
from uast_ros.tracking.response_map import Candidate
from uast_ros.tracking.trajectory import Trajectory, log_density


class Assignment(NamedTuple):
    target: Candidate | None
    swap_chance: float = 0.0  # That it is the look-alike after all.
    is_merged: bool = False  # The two overlap, so only their earlier motion tells them apart.


def has_neighbour(config: TrackerConfig, candidate: Candidate) -> bool:
    """Whether the second peak of a candidate's search is an object of its own."""
    second = candidate.second_peak
    return (
        second.score > config.distractor_threshold
        and second.box.shared(candidate.box) < config.distractor_shared
    )


def assign(
    config: TrackerConfig,
    best: Candidate,
    target: Trajectory,
    distractors: Distractors,
    was_merged: bool,
) -> Assignment:
    """Share a search's two highest peaks out between the target and the nearest look-alike."""
    window = best.map.window
    beside = [d for d in distractors.followed if window.contains(d.trajectory.predicted.point)]
    if not beside:
        return Assignment(best)
    neighbour = min(beside, key=lambda d: abs(d.trajectory.predicted.point - best.box.point))
    second = best.second_peak

    def fits(peak: Candidate) -> tuple[float, float]:
        """The log-likelihoods of a peak being the target, and being the neighbour."""
        as_target = target.log_likelihood(peak.box, crossing=True)
        if not was_merged:  # Then the last frame's box was the target's, and predicts it best.
            distance = abs(peak.box.point - best.map.around.point)
            as_target = max(
                as_target,
                log_density(distance, config.position_error * peak.box.size + 1e-6, peak.box),
            )
        as_neighbour = neighbour.trajectory.log_likelihood(peak.box, crossing=True)
        if abs(as_target - as_neighbour) > config.decisive_log_odds:  # It saves an embedding.
            return as_target, as_neighbour
        appearance = distractors.appearance_log_odds(peak, neighbour)
        if neighbour.target_similarity >= config.twin_similarity:
            appearance = min(max(appearance, -config.twin_log_odds), config.twin_log_odds)
        return as_target + appearance / 2, as_neighbour - appearance / 2

    best_as_target, best_as_neighbour = fits(best)
    second_as_target, second_as_neighbour = (
        fits(second) if has_neighbour(config, best) else (-math.inf, -math.inf)
    )
    kept = best_as_target + max(second_as_neighbour, config.unseen_neighbour)
    swapped = best_as_neighbour + max(second_as_target, config.unseen_target)
    chance = sigmoid(-abs(kept - swapped))  # That the likelier of the two is wrong.
    own: Candidate | None
    if kept >= swapped:
        own, other = best, second if second_as_neighbour > config.unseen_neighbour else None
    else:
        own, other = second if second_as_target > config.unseen_target else None, best
    near = neighbour.trajectory.predicted
    if was_merged:  # The network goes on seeing them as one until they are well apart.
        near = near.grown(config.touch_margin)
        touching = near.overlap(target.predicted) or (
            near.overlap(best.box) and best.box.overlap(target.predicted)
        )
    else:
        touching = near.shared(best.box) > config.distractor_memory_shared and best.box.overlap(
            best.map.around
        )
    if touching and not (own and other and chance < config.clear_swap_chance):
        neighbour.since_search = 0.0  # A search for it would only find the target.
        if own and other:
            return Assignment(own, chance, is_merged=True)
        # While the box covers the target's predicted place, it does not matter whose box it is.
        apart = 1 - min(best.box.overlap(target.predicted) / config.same_object_overlap, 1.0)
        return Assignment(best, apart * sigmoid(swapped - kept), is_merged=True)
    if other:
        neighbour.observe(other.box, abs(kept - swapped))
    return Assignment(own, chance)
