"""Certainty as a probability: a logistic function of the signals that tracking gives."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import NamedTuple


def logit(chance: float) -> float:
    chance = min(max(chance, 1e-3), 1 - 1e-3)
    return math.log(chance / (1 - chance))


class Signals(NamedTuple):
    """Stored models name these, so none may be renamed or change its meaning."""

    score: float  # The logit of the joint confidence,
    recent_score: float  # its average over a few frames,
    lasting_score: float  # and over a dozen.
    first_score: float  # The score's logit when last checked against the first template alone.
    rival_score: float  # The joint confidence of the best other thing in the window.
    crossed: float  # How near that has come to the target's, fading over some hundred frames.
    edge_spread: float  # The logarithm of the sides' spread, relative to the box's size.
    like_own: float  # Likeness of its look: to the nearest remembered sight of the target,
    like_other: float  # and to the nearest thing known not to be it.
    least_like: float  # The lowest like_own of late.
    own_margin: float  # like_own less like_other, within limits,
    first_margin: float  # and the same for its likeness to the first sight.
    just_found: float  # Near 1 when it has been found again, and fading.
    found_after: float  # The logarithm of how many frames it was missing then,
    found_unlike: float  # and that times how far first_score is under a sure one.
    at_edge: float  # 1 where the box touches the image's edge, and 0 well clear of it.
    resized: float  # Change since the start, as a logarithm: of area,
    reshaped: float  # and of aspect ratio.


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
        return 0.5 + 0.5 * math.tanh(odds / 2) if math.isfinite(odds) else 0.0
