"""Choosing a target among a detector's boxes."""

from __future__ import annotations

import math
from typing import Any

from uast_ros.pipeline.camera_model import Size
from uast_ros.pipeline.messages import from_bbox
from uast_ros.pipeline.parameters import Parameters


def class_and_score(detection: Any) -> tuple[str, float]:
    """The best hypothesis of a Detection2D."""
    hypotheses = [(r.hypothesis.class_id, r.hypothesis.score) for r in detection.results]
    return max(hypotheses, key=lambda pair: pair[1], default=("", 1.0))


def best_candidate(candidates: Any, size: Size, parameters: Parameters) -> Any:
    """The Detection2D that the candidate_* parameters choose, or None."""

    def qualifies(detection: Any) -> bool:
        name, score = class_and_score(detection)
        return (
            parameters.candidate_class.lower() in ("", name.lower())
            and score >= parameters.candidate_min_score
            and from_bbox(detection.bbox).clipped(*size).area >= 1
        )

    def merit(detection: Any) -> float:
        box = from_bbox(detection.bbox)
        return {
            "score": class_and_score(detection)[1],
            "largest": box.area,
            "central": -math.dist(box.centre, (size[0] / 2, size[1] / 2)),
        }[parameters.candidate_rule]

    return max(filter(qualifies, candidates.detections), key=merit, default=None)
