"""Notices when a target's box has become too short for it, as when a wall hides its legs.

Such a box would put the target too far away, whether by its height or by where its foot is. It
gives itself away by losing height but not width. Side on, the width goes with the stride and says
little, so there the sign is a loss of height that is too sudden for a change of pace.
"""

from __future__ import annotations

import math

from uast_ros.pipeline.outline import Upright

HIDDEN_BELOW, SHOWN_ABOVE = 0.85, 0.9  # Shares of the usual height.
TURNED = 1.35  # A box that grows this much wider shows another side of the target, as of a car.
UNCOVERED = 1.15  # A hidden target's box grows at least this much when its foot shows again.
USUAL_SECONDS = 3.0  # The usual height and width are averages over about this long,
RECENT_SECONDS = 0.3  # and the recent height over this long.
TREND_SECONDS = 0.6  # The same for the rate at which the height changes.
STRIDING = 0.08  # The usual deviation of a box's shape, above which its width says little.
# After this long, a box that shrank suddenly but has the target's shape is believed again.
PATIENCE_SECONDS = 10.0


def _rate(seconds: float, memory: float) -> float:
    return 1 - math.exp(-seconds / memory)


class Stature:
    """One target's usual size in the picture."""

    def __init__(self) -> None:
        self.shown = 1.0  # The share of the target's height that its box seems to hold.
        self.hidden = False  # That share is too small to be chance.
        self.hidden_for = 0.0  # Seconds.
        self._height = self._width = self._recent = 0.0
        self._trend = 0.0  # Of the height's logarithm, each second.
        self._wobble = 0.0  # How far the shape usually is from the usual, as a logarithm.
        self._shortest = 0.0  # Since it shrank suddenly; 0 if it did not.
        self._time = 0.0

    def update(self, body: Upright, time: float, sure: bool) -> None:
        """Takes a box that the image's edge does not cut.

        Every box is judged, but only one that the tracker is `sure` of is learnt from.
        """
        seconds, self._time = time - self._time, time
        if body.overhead or not self._height:
            self.shown, self.hidden = 1.0, False
            self._height = self._recent = body.height if sure and not body.overhead else 0.0
            self._width, self._trend = body.width, 0.0
            return
        if seconds > RECENT_SECONDS:  # It may have gone anywhere meanwhile.
            self._recent, self._trend = body.height, 0.0
        taller, wider = body.height / self._height, body.width / self._width
        if self.hidden:
            self.hidden_for += seconds
            self._shortest = min(self._shortest, body.height)
            grown = body.height > UNCOVERED * self._shortest or self.hidden_for > PATIENCE_SECONDS
            as_before = taller > SHOWN_ABOVE and wider < TURNED
            self.hidden = not (as_before or (grown and taller / wider > SHOWN_ABOVE))
            self.shown = min(taller / wider, self.shown) if self.hidden else 1.0
            self._recent, self._trend = body.height, 0.0
            return

        # A target that walks away shrinks too, but keeps its shape. One that swings its arms
        # changes its shape, but keeps its height.
        self._recent *= math.exp(self._trend * seconds)
        slowly = 1.0 if wider > TURNED else max(taller, taller / wider)
        change = body.height / self._recent
        suddenly = change if self._wobble > STRIDING else 1.0
        self.shown = min(slowly, suddenly, 1.0)
        self.hidden, self.hidden_for = self.shown < HIDDEN_BELOW, 0.0
        if self.hidden:
            self._shortest = body.height if suddenly < HIDDEN_BELOW else 0.0
        elif sure:
            step = _rate(seconds, RECENT_SECONDS) * math.log(change)
            self._recent *= math.exp(step)
            self._trend += step / TREND_SECONDS
            deviation = abs(math.log(taller / wider))
            self._wobble += _rate(seconds, TREND_SECONDS) * (deviation - self._wobble)
            self._height *= taller ** _rate(seconds, USUAL_SECONDS)
            self._width *= wider ** _rate(seconds, USUAL_SECONDS)
