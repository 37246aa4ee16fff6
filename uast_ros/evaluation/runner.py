"""Running trackers through trials."""

from __future__ import annotations

import time
import zlib
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from uast_ros.boxes import Array, Box
from uast_ros.errors import BoxError, InputError
from uast_ros.evaluation.metrics import Run
from uast_ros.evaluation.scenarios import Trial
from uast_ros.media.footage import Sample
from uast_ros.tracking.estimate import Estimate

JITTER = 0.05  # The most by which a perturbed start box is moved and resized, as a share of it.
LATEST_START = 10  # A perturbed run starts up to this many frames late, if the target shows then.


class TrackerLike(Protocol):
    """The part of `Tracker` that an evaluation uses."""

    def clear(self) -> None: ...

    def add(self, frame: Array, box: Box, *, stamp: float) -> str: ...

    def update(self, frame: Array, stamp: float) -> list[Estimate]: ...


def run_trial(
    trial: Trial, trackers: Sequence[TrackerLike], perturbations: Sequence[int] | None = None
) -> list[Run]:
    """One pass of each tracker, with no restarts. Each frame is read once, for all of them.

    `perturbations` has a seed for each tracker's start. With 0, which is the default, it starts
    from the first frame's label. With any other it starts a little later, from a jittered box.
    """
    seeds = perturbations or [0] * len(trackers)
    passes = [_Pass(trial, *pair) for pair in zip(trackers, seeds, strict=True)]
    for frame, sample in enumerate(trial.samples):
        for turn in range(len(passes)):  # Each goes first in turn, to share the cold cache.
            passes[(frame + turn) % len(passes)].take(frame, sample)
    return [each.result() for each in passes]


class _Pass:
    """One tracker on its way through a trial."""

    def __init__(self, trial: Trial, tracker: TrackerLike, perturbation: int) -> None:
        self.trial, self.tracker, self.perturbation = trial, tracker, perturbation
        self.start_frame = 0
        self.jitter: Array = np.zeros(4)
        if perturbation:
            name = f"{trial.sequence} {trial.scenario} {trial.number}"
            rng = np.random.default_rng([perturbation, zlib.crc32(name.encode())])
            self.start_frame = int(rng.integers(1, LATEST_START + 1))
            self.jitter = rng.uniform(-JITTER, JITTER, 4)
        self.start_seconds: float | None = None
        self.labels: list[Array] = []
        self.estimates: list[Estimate] = []
        self.seconds: list[float] = []
        tracker.clear()

    def take(self, frame: int, sample: Sample) -> None:
        began = time.perf_counter()
        if self.start_seconds is not None:
            self.estimates.append(self.tracker.update(sample.image, sample.stamp)[0])
            self.seconds.append(time.perf_counter() - began)
            self.labels.append(sample.label)
        elif frame >= self.start_frame and not np.isnan(sample.label[0]):
            across, down, wider, higher = self.jitter * np.tile(sample.label[2:], 2)
            box = sample.label + np.array([across - wider / 2, down - higher / 2, wider, higher])
            try:
                self.tracker.add(sample.image, Box(*box), stamp=sample.stamp)
            except BoxError as error:
                raise InputError(f"{self.trial.sequence}, label {frame + 1}: {error}") from error
            self.start_frame, self.start_seconds = frame, time.perf_counter() - began

    def result(self) -> Run:
        trial, first = self.trial, self.start_frame + 1
        if self.start_seconds is None or not self.estimates:
            if self.perturbation:
                raise InputError(f"{trial.sequence} is too short to be started on a later frame")
            raise InputError(f"{trial.sequence} has only one frame")
        return Run(
            trial.sequence,
            trial.scenario,
            np.array(self.labels),
            boxes=np.array([estimate.box for estimate in self.estimates]),
            certainty=np.array([estimate.certainty for estimate in self.estimates]),
            seconds=np.array(self.seconds),
            side_stddev=np.array([estimate.side_stddev for estimate in self.estimates]),
            signals=[estimate.signals for estimate in self.estimates],
            start_seconds=self.start_seconds,
            back_from=None if trial.back_from is None else max(trial.back_from - first, 0),
            distractor=None if trial.distractor is None else trial.distractor[first:],
            half=trial.half,
            number=trial.number,
            perturbation=self.perturbation,
        )
