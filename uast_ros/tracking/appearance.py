"""The appearance model: templates and embeddings of the target, and embeddings of distractors."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from uast_ros.boxes import Array, Box
from uast_ros.tracking.config import TrackerConfig
from uast_ros.tracking.response_map import Candidate


class Similarity(NamedTuple):
    """How a candidate's embedding compares with the remembered ones."""

    first: float  # With the target's first embedding.
    target: float  # With the nearest of the target's.
    distractor: float  # With the nearest of the distractors'.


class AppearanceModel:
    """The first template and the first embedding are never forgotten.

    The recent templates are of different ages, so that one spoilt by an occluder or a poor box
    is outvoted.
    """

    def __init__(self, config: TrackerConfig, templates: Array, embedding: Array) -> None:
        self._config = config
        self.first_templates = self.templates = templates
        self._target: Array = embedding[None]
        self._distractors: Array = self._target[:0]
        self._updates = 0
        self._compared: tuple[Candidate, Similarity] | None = None

    def update(self, candidate: Candidate) -> None:
        template, embedding = candidate.description
        ageing = self._config.template_ageing
        self._updates += 1
        self.templates = self.templates.copy()  # An engine may hold on to the old array.
        for place in range(len(self.templates) - 1, 1, -1):
            if self._updates % ageing ** (place - 1) == place - 2:
                self.templates[place] = self.templates[place - 1]
        self.templates[1] = template
        if self._updates % ageing == 0:
            recent = self._target[1:][2 - self._config.target_embeddings :]
            self._target = np.vstack([self._target[:1], recent, embedding])

    def add_distractor(self, candidate: Candidate, target: Box) -> None:
        """Remember a candidate that was seen while the target was elsewhere."""
        config = self._config
        if (
            candidate.score > config.distractor_threshold
            and candidate.box.overlap(target) < config.distractor_memory_overlap
        ):
            kept = self._distractors[1 - config.distractor_embeddings :]
            self._distractors = np.vstack([kept, candidate.description.embedding])

    def similarity(self, candidate: Candidate) -> Similarity:
        if self._compared is None or self._compared[0] is not candidate:
            embedding = candidate.description.embedding
            target = (self._target @ embedding).tolist()
            others = [self._config.unrelated_similarity, *(self._distractors @ embedding).tolist()]
            self._compared = candidate, Similarity(target[0], max(target), max(others))
        return self._compared[1]

    def is_distractor(self, candidate: Candidate, margin: float) -> bool:
        """Whether it resembles a distractor, and the target by less than `margin` more."""
        _, target, distractor = self.similarity(candidate)
        return distractor > max(target - margin, self._config.unrelated_similarity)
