"""The figures by which a tracker is judged. docs/evaluation.md defines them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from uast_ros.boxes import Array, iou
from uast_ros.calibration import Signals

OVERLAPS = np.linspace(0, 1, 21)
DISTANCES = np.arange(51)
GATE = 0.5  # The certainty from which a frame is confident.
GOOD_IOU, LOST_IOU = 0.5, 0.1


@dataclass(frozen=True)
class Run:
    """One pass over a trial, with a row for each frame after the one that gave the start box."""

    sequence: str
    scenario: str
    labels: Array
    boxes: Array
    certainty: Array
    seconds: Array  # How long each update took.
    side_stddev: Array = field(default_factory=lambda: np.full((1, 4), np.nan))
    signals: Sequence[Signals | None] = ()
    start_seconds: float = math.nan  # How long the start took.
    back_from: int | None = None  # The row from which the tracker should have the target again.
    distractor: Array | None = None  # This, `half` and `number` are the trial's.
    half: str | None = None
    number: int | None = None
    perturbation: int = 0  # The seed of its start; 0 is the first frame's label itself.

    @cached_property
    def visible(self) -> Array:
        return ~np.isnan(self.labels[:, 0])

    @cached_property
    def overlap(self) -> Array:
        """IoU, which is 0 where the target is absent."""
        return np.nan_to_num(iou(self.boxes, self.labels))

    @property
    def good(self) -> Array:
        return self.overlap >= GOOD_IOU

    @property
    def lost(self) -> Array:
        return self.overlap < LOST_IOU

    @property
    def confident(self) -> Array:
        return self.certainty >= GATE

    @property
    def confident_off_target(self) -> Array:
        return np.asarray(self.confident & self.lost)

    @property
    def confident_on_another(self) -> Array:
        """NaN on every frame of a run that is not known to have a distractor."""
        if self.distractor is None:
            return np.full(len(self.boxes), np.nan)
        return self.confident_off_target & (iou(self.boxes, self.distractor) >= LOST_IOU)

    def success_curve(self) -> Array:
        return np.array([mean(self.overlap[self.visible] > limit) for limit in OVERLAPS])

    def success(self) -> float:
        return float(self.success_curve().mean())

    def precision_curve(self, normalised: bool = False) -> Array:
        """Share of visible frames whose centre is within 0, 1 … 50 pixels; or, normalised, as
        many hundredths of the label's width and height."""
        error = (self.boxes - self.labels)[self.visible]
        unit = self.labels[self.visible, 2:] / 100 if normalised else 1
        distance = np.hypot(*((error[:, :2] + error[:, 2:] / 2) / unit).T)
        return np.array([mean(distance <= limit) for limit in DISTANCES])

    @property
    def edge_errors(self) -> Array:
        """In stated standard deviations, on the frames that are confident and not lost."""
        error = self.boxes - self.labels
        sides = abs(np.hstack([error[:, :2], error[:, :2] + error[:, 2:]])) / self.side_stddev
        sides = sides[self.confident & ~self.lost]
        return np.asarray(sides[np.isfinite(sides)])

    def recovered(self) -> float:
        """1 or 0; NaN if the target does not go away and come back."""
        return self._mostly_once_back(self.good)

    def found_again(self) -> float:
        """Like `recovered`, but the tracker must also be confident, as a planner needs."""
        return self._mostly_once_back(self.good & self.confident)

    def _mostly_once_back(self, holds: Array) -> float:
        if self.back_from is None:
            return math.nan
        share = mean(holds[self.back_from :][self.visible[self.back_from :]])
        return share if math.isnan(share) else float(share > 0.5)

    def wrong_spells(self) -> Array:
        """The length of each unbroken spell of being confident while lost."""
        edges = np.flatnonzero(np.diff(np.r_[0, self.confident_off_target, 0]))
        return edges[1::2] - edges[::2]


def mean(values: Array | list[float]) -> float:
    """Of those that are not NaN; NaN if there are none."""
    known = np.asarray(values, float)
    known = known[~np.isnan(known)]
    return float(known.mean()) if known.size else math.nan


def reliability(certainty: Array, good: Array) -> Array:
    """For each of 10 equal bins that is not empty: mean certainty, share good, and frames."""
    bins = np.minimum((certainty * 10).astype(int), 9)
    members = [bins == index for index in np.unique(bins)]
    return np.array([(certainty[m].mean(), good[m].mean(), m.sum()) for m in members])


def pooled(runs: Sequence[Run], name: str) -> Array:
    return np.concatenate([getattr(run, name) for run in runs])


def summary(runs: Sequence[Run]) -> dict[str, float]:
    """The figures of a set of runs. One that they cannot give is NaN."""
    certainty, good, lost = (pooled(runs, name) for name in ("certainty", "good", "lost"))
    keeps_90 = np.sort(certainty[good])[good.sum() // 10] if good.any() else math.nan
    claimed, true, frames = reliability(certainty, good).T
    spells = np.concatenate([run.wrong_spells() for run in runs])
    real = [run.confident[run.lost] for run in runs if run.scenario == "plain"]
    return {
        "success": mean([run.success() for run in runs if run.scenario == "plain"]),
        "false_confident": mean(certainty[lost] >= GATE),
        "false_confident_real": mean(np.concatenate([[], *real])),
        "kept": mean(certainty[good] >= GATE),
        "false_at_90": mean(certainty[lost] >= keeps_90) if good.any() else math.nan,
        "ece": float(np.average(abs(claimed - true), weights=frames)),
        "recovered": mean([run.recovered() for run in runs]),
        "found_again": mean([run.found_again() for run in runs]),
        "confident_off_target": mean(pooled(runs, "confident_off_target")),
        "confident_on_another": mean(pooled(runs, "confident_on_another")),
        "edges_within_1": mean(pooled(runs, "edge_errors") <= 1),
        "edges_within_2": mean(pooled(runs, "edge_errors") <= 2),
        "wrong_spells": len(spells),
        "longest_wrong_spell": int(spells.max(initial=0)),
        "median_ms": 1e3 * float(np.median(pooled(runs, "seconds"))),
        "p99_ms": 1e3 * float(np.quantile(pooled(runs, "seconds"), 0.99)),
    }


def mean_summary(runs: Sequence[Run]) -> dict[str, float]:
    """Each figure's mean over the perturbations, which are summed up one at a time."""
    seeds = {run.perturbation for run in runs}
    each = [summary([run for run in runs if run.perturbation == seed]) for seed in seeds]
    if len(each) == 1:
        return each[0]
    return {name: mean([figures[name] for figures in each]) for name in each[0]}
