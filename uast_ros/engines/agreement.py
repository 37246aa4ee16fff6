"""Holding one engine to another, on pictures made for the purpose."""

from __future__ import annotations

from collections.abc import Iterable

import cv2
import numpy as np

from uast_ros.architecture import Architecture
from uast_ros.engines.base import Engine, Query, blank_cells, blank_query
from uast_ros.errors import ModelError

SCORE_TOLERANCE, SIDE_TOLERANCE = 0.05, 0.25  # The second is in bins, on average.
MIN_SIMILARITY = 0.999  # Between the two re-identification vectors of one patch.


def check_agreement(
    engine: Engine, reference: Engine, architecture: Architecture, batches: Iterable[int]
) -> None:
    """A ModelError unless the two describe and find the same, in each size of batch."""
    rng, size = np.random.default_rng(0), architecture.search_size
    rows, kept = architecture.feature_rows, architecture.template_rows
    middle = slice((rows - kept) // 2, (rows - kept) // 2 + kept)
    blank, box = blank_query(reference, architecture).templates, blank_cells(architecture)[1]
    queries = []
    for _ in range(3):  # An odd number, so that neighbouring rows and batches differ.
        crop = cv2.resize(rng.integers(0, 256, (12, 12, 3), np.uint8), (size, size))
        features = reference.search([Query(crop, blank)])[0].features
        cells = features.reshape(rows, rows, -1)[middle, middle].reshape(kept**2, -1)
        own, template = (e.describe(cells, box).template for e in (engine, reference))
        if not np.allclose(own, template, atol=0.02 * abs(template).max()):
            raise ModelError(f"{engine.name} describes a target otherwise than {reference.name}")
        if architecture.patch_size:
            patch = cv2.resize(crop, (architecture.patch_size,) * 2)
            if not engine.reidentify(patch) @ reference.reidentify(patch) >= MIN_SIMILARITY:
                raise ModelError(f"{engine.name} embeds a patch otherwise than {reference.name}")
        queries.append(Query(crop, np.tile(template, (len(blank), 1))))
    expected = reference.search(queries)
    for batch in batches:
        picks = [(batch + row) % len(queries) for row in range(batch)]
        for pick, got in zip(picks, engine.search([queries[i] for i in picks]), strict=True):
            score = abs(got.score - expected[pick].score).max()
            side = abs(got.sides - expected[pick].sides).mean()
            if not (score <= SCORE_TOLERANCE and side <= SIDE_TOLERANCE):
                raise ModelError(
                    f"{engine.name} differs from {reference.name} in a batch of {batch}: "
                    f"by {score:.3f} in score, and {side:.2f} bins"
                )
