"""Notices when a target's box has become too short for it, as when a wall hides its legs.

Such a box would put the target too far away, whether by its height or by where its foot is.
"""

from __future__ import annotations

import math

from uast_ros.pipeline.outline import Upright

MEMORY_SECONDS = 2.0  # The usual height and width are averages over about this long.
HIDDEN_BELOW, SHOWN_ABOVE = 0.8, 0.85  # Shares of the usual height.
TURNED = 1.35  # A box that grows this much wider shows another side of the target, as of a car.


class Stature:
    """One target's usual height and width in the picture."""

    def __init__(self) -> None:
        self.shown = 1.0  # The share of the target's height that its box seems to hold.
        self.hidden = False  # That share is too small to be chance.
        self.hidden_for = 0.0  # Seconds.
        self._height = self._width = 0.0

    def update(self, body: Upright, seconds: float) -> None:
        """Takes a box that the image's edge does not cut, and the time since the last frame."""
        if body.overhead:
            self.shown, self.hidden, self._height = 1.0, False, 0.0
            return
        if not self._height:
            self._height, self._width = body.height, body.width
        taller, wider = body.height / self._height, body.width / self._width
        if self.hidden:
            self.shown = min(taller / wider, 1.0)
            self.hidden = self.shown < SHOWN_ABOVE
        else:
            # A target that walks away shrinks too, but keeps its shape. One that swings its arms
            # changes its shape, but keeps its height.
            self.shown = 1.0 if wider > TURNED else min(max(taller, taller / wider), 1.0)
            self.hidden = self.shown < HIDDEN_BELOW
        self.hidden_for = self.hidden_for + seconds if self.hidden else 0.0
        if not self.hidden:
            rate = 1 - math.exp(-seconds / MEMORY_SECONDS)
            self._height *= taller**rate
            self._width *= wider**rate
