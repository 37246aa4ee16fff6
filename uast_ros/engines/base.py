"""What the tracker asks of an engine."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from uast_ros.architecture import Architecture
from uast_ros.boxes import Array, Box
from uast_ros.engines.exposure import reid_patch
from uast_ros.frame import Frame


class Query(NamedTuple):
    crop: Array
    templates: Array  # From `Engine.describe`, as rows: the first, then the recent ones.
    # Never change such an array: an engine may keep its copy for as long as it is the same object.


class Response(NamedTuple):
    """Per cell of the search crop, as in `model.head.Prediction`."""

    score: Array
    sides: Array
    distributions: Array
    features: Array


class Description(NamedTuple):
    template: Array
    embedding: Array


class Engine(ABC):
    def __init__(self, name: str, architecture: Architecture) -> None:
        self.architecture = architecture
        self.name = name  # Library, device, and precision as its last word.
        self._asked: list[Query] = []
        self._answers: list[Response] = []

    @abstractmethod
    def describe(self, cells: Array, box: Box) -> Description:
        """Of a box, from a square of a response's features: see `model.network.Describe`."""

    @abstractmethod
    def search(self, queries: Sequence[Query]) -> list[Response]:
        """One response to each query."""

    @abstractmethod
    def reidentify(self, patch: Array) -> Array:
        """The re-identification network's unit vector. Only for a model with a `patch_size`."""

    def embed(self, frame: Frame, box: Box, pooled: Array) -> Array:
        """The unit vector by which the tracker tells objects apart, for a box in a frame.

        It joins `pooled`, the embedding that `describe` gives for that box, with the
        re-identification network's. So the dot product of two is a weighted mean of the two
        similarities. A model without that network has only the first.
        """
        size, share = self.architecture.patch_size, self.architecture.reid_share
        if not size:
            return pooled
        individual = self.reidentify(reid_patch(frame, box, size))
        return np.concatenate([math.sqrt(1 - share) * pooled, math.sqrt(share) * individual])

    def start(self, query: Query) -> Callable[[], Response]:
        """Gives a function to call once for the response. Unless an engine can work ahead, all
        that were started run as one batch when the first of them is wanted."""
        asked, answers, place = self._asked, self._answers, len(self._asked)
        asked.append(query)

        def response() -> Response:
            if not answers:
                self._asked, self._answers = [], []
                answers.extend(self.search(asked))
            return answers[place]

        return response


def blank_cells(architecture: Architecture) -> tuple[Array, Box]:
    size = architecture.template_size
    shape = architecture.template_rows**2, architecture.feature_channels
    return np.zeros(shape, np.float32), Box(0, 0, size, size).grown(0.5)


def blank_patch(architecture: Architecture) -> Array:
    return np.zeros((architecture.patch_size, architecture.patch_size, 3), np.uint8)


def blank_query(engine: Engine, architecture: Architecture) -> Query:
    """One that describes and shows nothing."""
    template = engine.describe(*blank_cells(architecture)).template
    crop = np.zeros((architecture.search_size, architecture.search_size, 3), np.uint8)
    return Query(crop, np.tile(template, (1 + architecture.recent_templates, 1)))
