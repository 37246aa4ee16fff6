"""Fitting a calibration to labelled runs, and cross-validating it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from uast_ros.boxes import Array
from uast_ros.calibration import Calibration, Signals
from uast_ros.errors import InputError
from uast_ros.evaluation.metrics import GATE, Run, pooled
from uast_ros.evaluation.splits import HELD_OUT
from uast_ros.tracking.gate import Gate

RIDGE = 200.0  # On standardised signals. It is large, as frames are far from independent.
# A lost frame counts as this many. A planner pays more for it than for a loose box, and a plain fit
# spends its weights on the loose boxes, which are more common.
LOST_WEIGHT = 3.0
MIN_FRAMES = 50  # Of each kind, good and not.
WITHIN_ONE_STDDEV = 0.683
# The signals that speak for the box as they rise. All the others speak against it.
REASSURING = {
    *("score", "recent_score", "lasting_score", "first_score", "anchor_overlap"),
    *("like_own", "least_like", "own_margin", "first_margin"),
    *("first_similarity", "lasting_first_similarity"),
}


def recalibrated(run: Run, used: Calibration, calibration: Calibration) -> Run:
    """The run as it would have been with another calibration than the one that it `used`.

    Where the tracker looks does not depend on the calibration, so nothing is tracked again.
    """
    gate = Gate()
    certainty = [gate.update(calibration(s) if s else 0.0, GATE) for s in run.signals]
    side_stddev = run.side_stddev * calibration.stddev_scale / used.stddev_scale
    return replace(run, certainty=np.array(certainty), side_stddev=side_stddev)


def cross_validated(
    runs: Sequence[Run],
    used: Calibration,
    fold: Mapping[str, int],
    lost_weight: float = LOST_WEIGHT,
) -> list[Run]:
    """Each run as it would have been with a fit that has seen nothing of its sequence's fold."""
    fits = {
        own: fit([run for run in runs if fold[run.sequence] != own], used, lost_weight)
        for own in {fold[run.sequence] for run in runs}
    }
    return [recalibrated(run, used, fits[fold[run.sequence]]) for run in runs]


def brier_score(runs: Sequence[Run], lost_weight: float = LOST_WEIGHT) -> float:
    """The mean squared error of certainty, on the frames and with the weights that a fit uses."""
    runs = _for_tuning(runs)
    errors = (pooled(runs, "certainty") - pooled(runs, "good")) ** 2
    return float(np.average(errors, weights=np.where(pooled(runs, "lost"), lost_weight, 1.0)))


def _for_tuning(runs: Sequence[Run]) -> list[Run]:
    if not (allowed := [run for run in runs if run.half != HELD_OUT]):
        raise InputError("there is nothing to fit to: add footage, or the scenario plain")
    return allowed


def fit(runs: Sequence[Run], used: Calibration, lost_weight: float = LOST_WEIGHT) -> Calibration:
    """Logistic regression. `used` is the calibration that the runs had.

    Runs of the held-out scenes are passed over. A signal whose weight comes out with the wrong
    sign is left out, since that is an accident of the footage and would mislead on any other.
    """
    runs = _for_tuning(runs)
    repeats = len({run.perturbation for run in runs})  # Tracking a frame again adds no evidence.
    signals = np.array([s for run in runs for s in run.signals if s])
    seen = np.array([s is not None for run in runs for s in run.signals])
    truth, lost = pooled(runs, "good")[seen], pooled(runs, "lost")[seen]
    on, off = truth.sum() // repeats, (~truth).sum() // repeats
    if min(on, off) < MIN_FRAMES:
        raise InputError(
            f"a fit needs {MIN_FRAMES} frames on the target and {MIN_FRAMES} off it, and has "
            f"{on} and {off}: add more footage, with hard moments in it"
        )
    counts = np.where(lost, lost_weight, 1.0) / repeats
    centre, scale = signals.mean(0), signals.std(0) + 1e-3
    inputs = np.column_stack([(signals - centre) / scale, np.ones(len(signals))])
    ridge = np.array([*[RIDGE] * len(centre), 1e-6])
    # With little footage the fit stays near the joint confidence, and not near a constant.
    prior = np.append(scale * [name == "score" for name in Signals._fields], 0.0)
    signs = np.array([*(1 if name in REASSURING else -1 for name in Signals._fields), 0])
    weights, free = np.zeros(len(ridge)), np.ones(len(ridge), bool)
    while True:
        weights[free] = _newton(inputs[:, free], truth, counts, ridge[free], prior[free])
        if not (wrong := weights * signs < 0).any():
            break
        weights[wrong], free = 0.0, free & ~wrong
    raw = weights[:-1] / scale
    errors = pooled(runs, "edge_errors")
    widen = float(np.quantile(errors, WITHIN_ONE_STDDEV)) if len(errors) else 1.0
    bias = float(weights[-1] - raw @ centre)
    return Calibration(list(Signals._fields), raw.tolist(), bias, used.stddev_scale * widen)


def _newton(inputs: Array, truth: Array, counts: Array, ridge: Array, prior: Array) -> Array:
    """The weights of a logistic regression that is drawn towards `prior`."""
    weights = np.zeros(len(prior))
    for _ in range(10):
        chance = 0.5 + 0.5 * np.tanh(inputs @ weights / 2)
        curvature = (inputs.T * (counts * chance * (1 - chance))) @ inputs + np.diag(ridge)
        slope = inputs.T @ (counts * (chance - truth)) + ridge * (weights - prior)
        weights -= np.linalg.solve(curvature, slope)
    return weights
