"""The target's appearance model: its templates, and its embeddings."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from uast_ros.boxes import Array, Box
from uast_ros.frame import Frame
from uast_ros.tracking.config import TrackerConfig
from uast_ros.tracking.response_map import Candidate, ResponseMap
from uast_ros.tracking.searcher import Searcher, Searching

CONTRAST_PATCH = 16  # Pixels across and down.
MIN_CONTRAST = 0.25  # In grey levels. Under it, a picture is of one colour.


class Similarity(NamedTuple):
    first: float  # To the target's first embedding.
    nearest: float  # To the nearest of all its embeddings.


class AppearanceModel:
    """The first template and the first embedding are never forgotten.

    The recent templates are of different ages, so that one spoilt by an occluder or a poor box
    is outvoted.
    """

    def __init__(self, searcher: Searcher, config: TrackerConfig, frame: Frame, box: Box) -> None:
        template, embedding = searcher.describe(frame, box)
        self._config, self._first_contrast = config, _contrast(frame, box)
        self._first_templates = self._templates = searcher.repeated(template)
        self._embeddings: Array = embedding[None]
        self._updates = 0
        self._searcher = searcher
        self._compared: tuple[Candidate, Similarity] | None = None

    def search(
        self, frame: Frame, around: Box, *, first_only: bool = False, hidden: Box | None = None
    ) -> Searching[ResponseMap]:
        templates = self._first_templates if first_only else self._templates
        return self._searcher.search(frame, around, templates, hidden)

    def update(self, candidate: Candidate) -> None:
        template, embedding = candidate.description
        ageing = self._config.template_ageing
        self._updates += 1
        self._templates = self._templates.copy()  # An engine may hold on to the old array.
        for place in range(len(self._templates) - 1, 1, -1):
            if self._updates % ageing ** (place - 1) == place - 2:
                self._templates[place] = self._templates[place - 1]
        self._templates[1] = template
        if self._updates % ageing == 0:
            recent = self._embeddings[1:][2 - self._config.target_embeddings :]
            self._embeddings = np.vstack([self._embeddings[:1], recent, embedding])

    def similarity(self, candidate: Candidate) -> Similarity:
        if self._compared is None or self._compared[0] is not candidate:
            each = (self._embeddings @ candidate.description.embedding).tolist()
            self._compared = candidate, Similarity(each[0], max(each))
        return self._compared[1]

    def is_blank(self, candidate: Candidate) -> bool:
        """Whether nothing is left to be seen there. The network can score high on noise."""
        config = self._config
        least = min(config.blank_contrast, config.blank_share * self._first_contrast)
        return _contrast(candidate.map.frame, candidate.box) < max(least, MIN_CONTRAST)


def _contrast(frame: Frame, box: Box) -> float:
    """The spread of grey levels in and around a box, less the sensor's noise.

    Noise differs from one pixel to the next, so it drops out of the covariance of neighbours.
    """
    around = Box.around(*box.centre, *(max(2 * side, CONTRAST_PATCH) for side in box[2:]))
    region = Box(*map(round, around.pushed_into(Box(0, 0, frame.width, frame.height))))
    patch = frame.crop(region.clipped(frame.width, frame.height), CONTRAST_PATCH)
    grey = cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY).astype(np.float32)
    grey -= cv2.mean(grey)[0]
    neighbours = (grey[1:], grey[:-1]), (grey[:, 1:], grey[:, :-1])
    covariance = max(0.0, *(float(np.vdot(*pair)) for pair in neighbours))
    return math.sqrt(covariance / grey[1:].size)
