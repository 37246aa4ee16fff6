"""Certainty as a probability: a logistic function of the signals that tracking gives."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import NamedTuple


def logit(chance: float) -> float:
    chance = min(max(chance, 1e-3), 1 - 1e-3)
    return math.log(chance / (1 - chance))


def sigmoid(log_odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(log_odds / 2)


class Signals(NamedTuple):
    """Stored models name these, so none may be renamed or change its meaning."""

    score: float  # The logit of the joint confidence.
    recent_score: float  # Its average over about a tenth of a second.
    lasting_score: float  # Its average over about half a second.
    first_score: float  # The score's logit when last checked against the first template alone.
    rival_score: float  # The joint confidence of the second peak in the search window.
    crossed: float  # The highest ratio of that to the target's, fading over about ten seconds.
    edge_spread: float  # The logarithm of the sides' spread, relative to the box's size.
    like_own: float  # The embedding's similarity to the nearest of the target's.
    like_other: float  # Its similarity to the nearest distractor's.
    least_like: float  # The lowest like_own of the last seconds.
    own_margin: float  # like_own less like_other, within limits.
    first_margin: float  # first_similarity less like_other, within limits.
    just_found: float  # Near 1 when the target has been re-detected, and then fading.
    found_after: float  # The logarithm of how long it had been missing, in thirtieths of a second.
    found_unlike: float  # That, times how far first_score is under a sure score.
    at_edge: float  # 1 where the box touches the image's edge, and 0 well clear of it.
    resized: float  # The change of area since the start, as a logarithm.
    reshaped: float  # The change of aspect ratio since the start, as a logarithm.
    first_similarity: float  # The embedding's similarity to the target's first.
    lasting_first_similarity: float  # Its average over about a second.
    unconfirmed: float  # The share of its evidence that a provisional find still lacks.
    weak_find: float  # How poor the evidence for the last find was, fading over some seconds.
    shrunk: float  # The share of its usual area that the box has lost.
    cut_off: float  # That, times at_edge.
    anchor_overlap: float  # The IoU of the box with the one that the first template finds.
    crossed_unlike: float  # crossed, times how far first_margin is under its upper limit.
    tiny: float  # How far the box's size is under 24 pixels, as a logarithm with a limit.
    swap_chance: float  # That a distractor or a stranger has taken the target's place.


@dataclass(frozen=True)
class Calibration:
    """Until it is fitted, certainty is the joint confidence."""

    names: list[str] = field(default_factory=lambda: ["score"])  # Of Signals.
    weights: list[float] = field(default_factory=lambda: [1.0])
    bias: float = 0.0
    stddev_scale: float = 1.0  # From the spread of a side's distribution to its real error.
    # The checksum of the weights that it was fitted to, or empty. With any other weights,
    # certainty is only a score. `Bundle.with_calibration` sets it.
    fitted_to: str = ""

    def __post_init__(self) -> None:
        if len(self.names) != len(self.weights) or not set(self.names) <= set(Signals._fields):
            raise ValueError(f"it needs a weight for each signal, of {', '.join(Signals._fields)}")

    def __call__(self, signals: Signals) -> float:
        terms = zip(self.names, self.weights, strict=True)
        odds = self.bias + sum(weight * getattr(signals, name) for name, weight in terms)
        # However few such mistakes the footage of a fit had, certainty never ignores that chance.
        return min(sigmoid(odds), 1 - signals.swap_chance) if math.isfinite(odds) else 0.0
