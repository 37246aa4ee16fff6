"""Estimates drawn on a picture."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2

from uast_ros.boxes import Array
from uast_ros.tracking.estimate import Estimate, State

Colour = tuple[int, int, int]

SIDES = ("left", "top", "right", "bottom")
STATE_COLOURS: dict[State, Colour] = {
    State.TRACKING: (90, 220, 60),
    State.UNCERTAIN: (0, 200, 255),
    State.LOST: (90, 90, 255),
}
UNKNOWN: Colour = (170, 170, 170)
FONT = cv2.FONT_HERSHEY_SIMPLEX


def side_colour(certainty: float) -> Colour:
    """Red up to 0.25, through yellow at 0.5, to green from 0.75."""
    if math.isnan(certainty):
        return UNKNOWN
    level = min(max(4 * certainty - 1, 0.0), 2.0)
    return 0, round(255 * min(level, 1)), round(255 * min(2 - level, 1))


def draw(image: Array, estimates: Sequence[Estimate]) -> Array:
    """Draws each box in place, with its state above it and its sides coloured by certainty."""
    scale = max(min(image.shape[:2]) / 800, 0.4)
    line = max(round(3 * scale), 1)
    for estimate in estimates:
        x, y, w, h = estimate.box
        left, top, right, bottom = round(x), round(y), round(x + w), round(y + h)
        corners = [(left, bottom), (left, top), (right, top), (right, bottom), (left, bottom)]
        width = 1 if estimate.state is State.LOST else line
        for side, certainty in enumerate(estimate.side_certainty):
            cv2.line(image, corners[side], corners[side + 1], side_colour(certainty), width)

        text = f"{estimate.id} {estimate.state.name} {estimate.certainty:.2f}"
        (wide, tall), below = cv2.getTextSize(text, FONT, scale, 1)
        start = max(min(left, image.shape[1] - wide - 4), 0)
        base = max(top - below - line - 1, tall + 2)
        corner, colour = (start + wide + 4, base + below), STATE_COLOURS[estimate.state]
        cv2.rectangle(image, (start, base - tall - 3), corner, colour, cv2.FILLED)
        cv2.putText(image, text, (start + 2, base), FONT, scale, (0, 0, 0), 1, cv2.LINE_AA)
    return image
