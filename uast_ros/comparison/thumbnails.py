"""Pictures of a comparison's worst moments, from the footage that the run was made on."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

import cv2

from uast_ros.boxes import Array
from uast_ros.comparison.judging import Comparison, Pair
from uast_ros.media.bags.topics import CameraTopics
from uast_ros.media.source import open_source
from uast_ros.tracking.estimate import State

COUNT, WIDTH = 9, 480
MINE, THEIRS = (255, 144, 30), (0, 165, 255)  # BGR.


def worst_moments(comparison: Comparison) -> list[Pair]:
    """Differences first, then the least certain; spread out, lest one spell take all."""
    pairs, chosen = comparison.pairs, list[int]()

    def badness(index: int) -> tuple[bool, float]:
        pair = pairs[index]
        return bool(pair.difference), pair.error + (
            0 if pair.difference else 1 - pair.mine.certainty
        )

    gap = len(pairs) / (3 * COUNT)
    for index in sorted(range(len(pairs)), key=badness, reverse=True):
        if all(abs(index - other) > gap or pairs[other].id != pairs[index].id for other in chosen):
            chosen.append(index)
        if len(chosen) == COUNT:
            break
    return [pairs[index] for index in chosen]


def thumbnails(
    comparison: Comparison, pairs: list[Pair], footage: Path, image: str
) -> dict[int, bytes]:
    """A JPEG for each of the pairs, by its place, whose frame is in the footage."""
    run, found = comparison.run, {}
    stamps = Counter(moment.stamp for moment in run.moments)
    # A video's stamps depend on --fps, and a bag's may repeat.
    with open_source(footage, CameraTopics(image)) as source:
        for shot in source.shots():
            for place, pair in enumerate(pairs):
                number, stamp, _ = pair.moment
                by_stamp = source.bag and stamp is not None and stamps[stamp] == 1
                if shot.stamp == stamp if by_stamp else shot.number == number:
                    found[place] = _drawn(shot.frame.bgr(), pair)
            if len(found) == len(pairs):
                break
    return found


def _drawn(image: Array, pair: Pair) -> bytes:
    scale = WIDTH / image.shape[1]
    small = cv2.resize(image, (WIDTH, round(len(image) * scale) or 1), interpolation=cv2.INTER_AREA)
    for row, colour, line in (pair.theirs, THEIRS, 4), (pair.mine, MINE, 2):
        if row.state is not State.LOST:
            x, y, w, h = map(round, row.box.scaled(scale, scale).clipped(WIDTH, len(small)))
            cv2.rectangle(small, (x, y), (x + w, y + h), colour, line)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
