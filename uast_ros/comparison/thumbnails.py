"""Pictures of a comparison's first and worst differences, from the footage of the run."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from uast_ros.boxes import Array, Box
from uast_ros.comparison.judging import Comparison, Pair, spells
from uast_ros.media.bags.topics import CameraTopics
from uast_ros.media.source import open_source
from uast_ros.tracking.estimate import State

COUNT = 8
DISTINCT = 15  # Two differences of one kind are the same event unless this many frames apart.
HEIGHT = 220  # Of a picture, in pixels. Its close-ups are square.
CONTEXT, MIN_CLOSE_UP = 2.5, 48  # A close-up's side: as a multiple of the box's, and in pixels.
RUN_COLOUR, REFERENCE_COLOUR = (255, 144, 30), (0, 165, 255)  # BGR.


class Exhibit(NamedTuple):
    """A frame that the report shows."""

    pair: Pair
    frames: int  # How long its spell of that kind of difference lasts.


def exhibits(comparison: Comparison) -> list[Exhibit]:
    """The first failure, then the worst frame of each of the worst spells.

    Each kind of difference is shown once before any is shown twice.
    """
    first = comparison.first_failure or next((p for p in comparison.pairs if p.difference), None)
    chosen: list[tuple[int, Exhibit]] = []  # Each has its place among its target's frames.
    candidates = []
    for target in comparison.targets.values():
        pairs = target.pairs
        for spell in spells(pairs, lambda pair: pair.kind):
            frames = target.frames_in(spell)
            worst = spell[np.argmax([_severity(pairs[index]) for index in spell])]
            candidates.append((worst, Exhibit(pairs[worst], frames)))
            if pairs[spell[0]] is first:
                chosen.append((spell[0], Exhibit(pairs[spell[0]], frames)))
    while chosen and len(chosen) < COUNT:
        last_place, (last, _) = chosen[-1]
        candidates = [
            (place, exhibit)
            for place, exhibit in candidates
            if (exhibit.pair.id, exhibit.pair.kind) != (last.id, last.kind)
            or abs(place - last_place) >= DISTINCT
        ]
        if not candidates:
            break
        shown = {exhibit.pair.kind for _, exhibit in chosen}
        ranks = [(e.pair.kind not in shown, _severity(e.pair), e.frames) for _, e in candidates]
        chosen.append(candidates[ranks.index(max(ranks))])
    return [exhibit for _, exhibit in chosen]


def _severity(pair: Pair) -> float:
    return pair.difference.severity if pair.difference else 0.0


def thumbnails(
    comparison: Comparison, pairs: list[Pair], footage: Path, image: str
) -> dict[int, bytes]:
    """A JPEG for each of the pairs whose frame is in the footage, by its place in the list."""
    run, found = comparison.run, {}
    stamps = Counter(moment.stamp for moment in run.moments)
    with open_source(footage, CameraTopics(image)) as source:
        for shot in source.shots():
            for place, pair in enumerate(pairs):
                number, stamp, _ = pair.moment
                # A video's stamps depend on --fps, and a bag's may repeat.
                by_stamp = source.bag and stamp is not None and stamps[stamp] == 1
                if shot.stamp == stamp if by_stamp else shot.number == number:
                    found[place] = _picture(shot.frame.bgr(), pair)
            if len(found) == len(pairs):
                break
    return found


def _picture(image: Array, pair: Pair) -> bytes:
    """The whole frame, and close-ups: one for both boxes, or one each if they are far apart."""
    height, width = image.shape[:2]
    whole = Box(0, 0, width, height)
    rows = (pair.reference, REFERENCE_COLOUR, 4), (pair.row, RUN_COLOUR, 2)
    boxes = [(row.box, colour, gap) for row, colour, gap in rows if row.state is not State.LOST]
    windows: list[Box] = []
    for box in sorted(
        (box.clipped(width, height) for box, *_ in boxes), key=lambda box: -max(box.w, box.h)
    ):
        if not any(abs(box.pushed_into(window).point - box.point) < 1 for window in windows):
            side = min(max(CONTEXT * max(box.w, box.h), MIN_CLOSE_UP), max(width, height))
            windows.append(Box.around(*box.centre, side, side).pushed_into(whole))
    panels = []
    for window in (whole, *windows):
        panel = _view(image, window)
        scale = HEIGHT / window.h
        for box, colour, gap in boxes:
            inside = box.moved(-complex(window.x, window.y)).scaled(scale, scale)
            # The line goes around the box, so that it hides nothing of a small target.
            around = Box.around(*inside.centre, inside.w + 2 * gap, inside.h + 2 * gap)
            x, y, w, h = np.clip(around, -1e6, 1e6).round().astype(int).tolist()
            cv2.rectangle(panel, (x, y), (x + w, y + h), colour, 2)
        panels += [panel, np.full((HEIGHT, 6, 3), 255, np.uint8)]
    return cv2.imencode(".jpg", np.hstack(panels[:-1]), [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def _view(image: Array, window: Box) -> Array:
    """This part of the image at the pictures' height. It is black outside the image."""
    x, y, w, h = map(round, window)
    part = cv2.warpAffine(image, np.array([[1.0, 0, -x], [0, 1, -y]]), (w, h))
    interpolation = cv2.INTER_AREA if h > HEIGHT else cv2.INTER_CUBIC
    return cv2.resize(part, (round(w * HEIGHT / h) or 1, HEIGHT), interpolation=interpolation)
