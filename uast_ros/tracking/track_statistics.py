"""How well tracking has gone so far: the evidence from which certainty is worked out.

The numbers here define the signals that stored calibrations were fitted to. They are not settings.
"""

from __future__ import annotations

import math

from uast_ros.boxes import Box
from uast_ros.calibration import Signals, logit, sigmoid
from uast_ros.tracking.appearance import Similarity
from uast_ros.tracking.provisional import ProvisionalFind
from uast_ros.tracking.response_map import Candidate

TICKS = 30  # To a second. The signals count time in these, whatever the camera's rate.
MISSED_SCORE = logit(0.05)  # What a frame without the target adds to the score's averages.
SURE_SCORE = logit(0.82)
EDGE_MARGIN = 0.4  # Within this share of its size from the image's edge, a box may be cut by it.
TINY = 24.0  # Pixels.
MAX_TINY = 0.8  # Footage has few targets under 11 pixels, so a fit says nothing of smaller ones.
SURE_FIND = 4.0  # Log odds.
HELD_SWAP_CHANCE = 0.7


class TrackStatistics:
    def __init__(self, box: Box) -> None:
        self.first_box = box  # Sizes and shapes are compared with this.
        self.similarity = Similarity(1.0, 1.0)  # As last measured.
        self._distractor_similarity = 0.0
        self._ticks = 1.0  # Between the last two frames.
        self._ticks_tracked = 100.0  # Since the last re-detection. A start counts as long ago.
        self._first_score = self._recent_score = self._lasting_score = 1.0
        self._lowest_similarity = self._lasting_first_similarity = 1.0
        self._anchor_overlap, self._identity_doubt = 0.9, 0.0
        self._crossed = self._found_after = self._weak_find = 0.0
        self._swap_chance = self._lasting_swap_chance = self._unconfirmed = 0.0

    def advance(self, seconds: float) -> None:
        self._ticks = ticks = TICKS * seconds
        self._lowest_similarity += 0.001 * ticks
        self._lasting_first_similarity += (1 - 0.97**ticks) * (
            self.similarity.first - self._lasting_first_similarity
        )
        self._crossed *= 0.997**ticks
        self._weak_find *= 0.995**ticks
        self._lasting_swap_chance *= 0.99**ticks
        self._swap_chance = self._unconfirmed = 0.0

    def record_anchor(self, score: float, overlap: float) -> None:
        """The score by the first template alone, and how well its box agrees with the target's."""
        self._first_score = logit(score)
        self._anchor_overlap += 0.5 * (overlap - self._anchor_overlap)

    def record_similarity(self, target: Similarity, distractor: float) -> None:
        self.similarity, self._distractor_similarity = target, distractor
        self._lowest_similarity = min(target.nearest, self._lowest_similarity)

    def record_identity(self, log_odds: float) -> None:
        """That the box holds the target. It stands until the embedding is next compared."""
        self._identity_doubt = sigmoid(-log_odds)

    def record_swap_chance(self, chance: float, lasts: bool) -> None:
        """It `lasts` if the loop goes on from this choice, so that no later frame can undo it."""
        self._swap_chance = max(self._swap_chance, chance)
        if lasts:
            self._lasting_swap_chance = max(self._lasting_swap_chance, chance)

    def record_miss(self) -> None:
        self._average(MISSED_SCORE)

    def record_redetection(self, score: float, seconds_missing: float) -> None:
        self._ticks_tracked = self._lasting_swap_chance = self._identity_doubt = 0.0
        self._found_after = math.log(1 + TICKS * seconds_missing)
        self._first_score = min(self._first_score, logit(score))

    def record_provisional(self, find: ProvisionalFind, is_confirmed: bool) -> None:
        self._unconfirmed = max(1 - find.progress, 0.0)
        self._weak_find = min(max(1 - min(find.evidence) / SURE_FIND, 0.0), 1.5)
        self.record_swap_chance(sigmoid(-find.evidence.identity), lasts=is_confirmed)
        if find.is_held:
            self.record_swap_chance(HELD_SWAP_CHANCE, lasts=False)

    def record_hit(self, candidate: Candidate) -> None:
        self._ticks_tracked += self._ticks
        score = candidate.score
        self._average(logit(score))
        peak_ratio = min(candidate.second_peak.score / score, 1.0) if score > 0.15 else 0.0
        self._crossed = max(peak_ratio, self._crossed)

    def signals(
        self, candidate: Candidate, box: Box, usual: Box, image_size: tuple[int, int]
    ) -> Signals:
        """`box` is the one that is reported."""
        (first, nearest), distractor, (x, y, w, h) = (
            self.similarity,
            self._distractor_similarity,
            box,
        )
        to_edge = min(min(x, image_size[0] - x - w) / w, min(y, image_size[1] - y - h) / h)
        at_edge = min(max(1 - to_edge / EDGE_MARGIN, 0.0), 1.0)
        shrunk = max(1 - box.area / usual.area, 0.0)
        first_margin = min(max(first - distractor, -0.3), 0.1)
        return Signals(
            score=logit(candidate.score),
            recent_score=self._recent_score,
            lasting_score=self._lasting_score,
            first_score=self._first_score,
            rival_score=candidate.second_peak.score,
            crossed=self._crossed,
            edge_spread=math.log(sum(candidate.side_stddev) / (w + h) + 1e-3),
            like_own=nearest,
            like_other=distractor,
            least_like=min(self._lowest_similarity, nearest),
            own_margin=min(max(nearest - distractor, -0.1), 0.15),
            first_margin=first_margin,
            just_found=1 / (1 + self._ticks_tracked / 5),
            found_after=self._found_after,
            found_unlike=self._found_after * max(SURE_SCORE - self._first_score, 0.0),
            at_edge=at_edge,
            resized=min(abs(math.log(box.area / self.first_box.area)), 3.0),
            reshaped=abs(math.log(w / h * self.first_box.h / self.first_box.w)),
            first_similarity=first,
            lasting_first_similarity=self._lasting_first_similarity,
            unconfirmed=self._unconfirmed,
            weak_find=self._weak_find,
            shrunk=shrunk,
            cut_off=at_edge * shrunk,
            anchor_overlap=self._anchor_overlap,
            crossed_unlike=self._crossed * (0.1 - first_margin),
            tiny=min(max(math.log(TINY / box.size), 0.0), MAX_TINY),
            swap_chance=max(self._identity_doubt, self._swap_chance, self._lasting_swap_chance),
        )

    def _average(self, score: float) -> None:
        self._recent_score += (1 - 0.6**self._ticks) * (score - self._recent_score)
        self._lasting_score += (1 - 0.92**self._ticks) * (score - self._lasting_score)
