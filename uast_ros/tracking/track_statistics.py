"""How well tracking has gone so far: the evidence from which certainty is worked out.

The numbers here define the signals that stored calibrations were fitted to. They are not settings.
"""

from __future__ import annotations

import math

from uast_ros.boxes import Box
from uast_ros.calibration import Signals, logit
from uast_ros.tracking.appearance import Similarity
from uast_ros.tracking.response_map import Candidate

MISSED_SCORE = logit(0.05)  # What a frame without the target adds to the score's averages.
SURE_SCORE = logit(0.82)
EDGE_MARGIN = 0.4  # Within this share of its size from the image's edge, a box may be cut by it.


class TrackStatistics:
    def __init__(self, box: Box) -> None:
        self.first_box = box  # Sizes and shapes are compared with this.
        self.similarity = Similarity(1.0, 1.0, 0.0)  # As last measured.
        self.frames_missed = 0  # In a row.
        self.frames_unstable = 0  # Since the track was last stable.
        self.frames_tracked = 100  # Since the last re-detection. A start counts as long ago.
        self._first_score = self._recent_score = self._lasting_score = 1.0
        self._lowest_similarity = 1.0
        self._crossed = self._found_after = 0.0

    def record_anchor(self, score: float) -> None:
        """The target's score against the first template alone."""
        self._first_score = logit(score)

    def record_similarity(self, similarity: Similarity) -> None:
        self.similarity = similarity
        self._lowest_similarity = min(similarity.target, self._lowest_similarity + 0.003)

    def record_miss(self) -> None:
        self.frames_missed += 1
        self._average(MISSED_SCORE)

    def record_redetection(self, score: float) -> None:
        self.frames_tracked = 0
        self._found_after = math.log(1 + self.frames_unstable)
        self._first_score = min(self._first_score, logit(score))

    def record_hit(self, candidate: Candidate) -> None:
        self.frames_missed = 0
        self.frames_tracked += 1
        score = candidate.score
        self._average(logit(score))
        peak_ratio = min(candidate.second_peak.score / score, 1.0) if score > 0.15 else 0.0
        self._crossed = max(peak_ratio, 0.997 * self._crossed)

    def signals(self, candidate: Candidate, box: Box, image_size: tuple[int, int]) -> Signals:
        """`box` is the one that is reported."""
        (first, target, distractor), (x, y, w, h) = self.similarity, box
        to_edge = min(min(x, image_size[0] - x - w) / w, min(y, image_size[1] - y - h) / h)
        return Signals(
            score=logit(candidate.score),
            recent_score=self._recent_score,
            lasting_score=self._lasting_score,
            first_score=self._first_score,
            rival_score=candidate.second_peak.score,
            crossed=self._crossed,
            edge_spread=math.log(sum(candidate.side_stddev) / (w + h) + 1e-3),
            like_own=target,
            like_other=distractor,
            least_like=self._lowest_similarity,
            own_margin=min(max(target - distractor, -0.1), 0.15),
            first_margin=min(max(first - distractor, -0.3), 0.1),
            just_found=1 / (1 + self.frames_tracked / 5),
            found_after=self._found_after,
            found_unlike=self._found_after * max(SURE_SCORE - self._first_score, 0.0),
            at_edge=min(max(1 - to_edge / EDGE_MARGIN, 0.0), 1.0),
            resized=min(abs(math.log(box.area / self.first_box.area)), 3.0),
            reshaped=abs(math.log(w / h * self.first_box.h / self.first_box.w)),
        )

    def _average(self, score: float) -> None:
        self._recent_score += 0.4 * (score - self._recent_score)
        self._lasting_score += 0.08 * (score - self._lasting_score)
