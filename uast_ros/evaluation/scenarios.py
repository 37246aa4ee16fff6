"""Scenarios: labelled footage as it is, altered so that the target is lost, or made into scenes."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from uast_ros.boxes import Array, Box
from uast_ros.evaluation import splits
from uast_ros.evaluation.synthetic.scenes import KINDS, SceneBuilder
from uast_ros.evaluation.synthetic.sprites import Source
from uast_ros.media.footage import Sample, Sequence

LENGTH = 160  # Frames. Shorter sequences are left out of the altered scenarios.
PARTNER = 23  # The scenery comes from the sequence this many places on.
BACK_BY = 100  # The frame by which the target is back in the altered scenarios.
GRACE = 10  # Frames that a tracker is given to find a target that is back.
MAX_SOURCES = 48  # Sequences that each half of the synthetic scenes is made from.
ABSENT = np.full(4, np.nan)

Alteration = Callable[[int, Sample, Array], Sample]


class Trial(NamedTuple):
    """Labelled frames for a tracker to follow. They can be gone through any number of times."""

    sequence: str  # In a synthetic scene, the one that the target was cut from.
    scenario: str
    samples: Iterable[Sample]
    back_from: int | None = None  # The frame from which a tracker should have the target again.
    # Only a synthetic scene has these.
    distractor: Array | None = None  # Its box on each frame, or NaN.
    half: str | None = None
    number: int | None = None  # Among the scenes of its kind and half.


def _panned(frames: list[int], widths: list[int], i: int, sample: Sample, scenery: Array) -> Sample:
    """The view slides right onto the scenery, by `widths` at `frames`."""
    height, width = sample.image.shape[:2]
    offset = round(np.interp(i, frames, widths) * width)
    image = np.hstack([sample.image[:, offset:], scenery[:, :offset]])
    if np.isnan(sample.label[0]):
        return sample._replace(image=image)
    box = Box(*(sample.label - (offset, 0, 0, 0)))
    shown = box.clipped(width, height)
    return Sample(sample.stamp, image, np.array(shown) if shown.area >= box.area / 2 else ABSENT)


def _covered(i: int, sample: Sample, scenery: Array) -> Sample:
    """A piece of the scenery hides the target where it is, from frame 50 to 89."""
    if not 50 <= i < 90 or np.isnan(sample.label[0]):
        return sample
    image = sample.image.copy()
    x, y, w, h = (round(v) for v in Box(*sample.label).grown(1.6).clipped(*image.shape[1::-1]))
    image[y : y + h, x : x + w] = scenery[y : y + h, x : x + w]
    return Sample(sample.stamp, image, ABSENT)


ALTERATIONS: dict[str, Alteration] = {
    "pan-away": partial(_panned, [40, 55, 85, BACK_BY], [0, 1, 1, 0]),
    "covered": _covered,
    "gone": partial(_panned, [40, 55], [0, 1]),
}
SYNTHETIC = list(KINDS)
SCENARIOS = ["plain", *ALTERATIONS, *SYNTHETIC]
STANDARD = ["plain", "pan-away"]  # What the headline figures pool.


def trials(
    sequences: list[Sequence],
    scenarios: Collection[str],
    halves: Collection[str] = (splits.TUNING,),
) -> list[Trial]:
    """The trials of each scenario that the footage is enough for.

    `halves` chooses among the synthetic scenes. Only their sprites are read at once.
    """
    found = []
    for scenario in scenarios:
        if scenario == "plain":
            found += [Trial(sequence.name, scenario, sequence) for sequence in sequences]
        elif scenario in ALTERATIONS:
            found += _altered_trials(sequences, scenario)
    if kinds := [scenario for scenario in scenarios if scenario in KINDS]:
        for half in halves:
            found += _synthetic_trials(sequences, kinds, half)
    return found


@dataclass(frozen=True)
class _Altered:
    alter: Alteration
    sequence: Sequence
    partner: Sequence

    def __iter__(self) -> Iterator[Sample]:
        scenery = next(iter(self.partner)).image
        for index, sample in enumerate(islice(self.sequence, LENGTH)):
            if scenery.shape != sample.image.shape:
                scenery = cv2.resize(scenery, sample.image.shape[1::-1])
            yield self.alter(index, sample, scenery)


def _altered_trials(sequences: list[Sequence], scenario: str) -> Iterator[Trial]:
    for index, sequence in enumerate(sequences):
        partner = sequences[(index + PARTNER) % len(sequences)]
        if partner is sequence:  # Its own first frame would show the target.
            partner = sequences[index - 1]
        if partner is not sequence and len(sequence.labels) >= LENGTH:
            samples = _Altered(ALTERATIONS[scenario], sequence, partner)
            yield Trial(sequence.name, scenario, samples, BACK_BY + GRACE)


def _synthetic_trials(sequences: list[Sequence], kinds: list[str], half: str) -> Iterator[Trial]:
    """The two halves share no seed and no video, neither as a sprite nor as a backdrop."""
    names = [sequence.name for sequence in sequences]
    video, half_of = splits.videos(names), splits.halves(names)
    own = [sequence for sequence in sequences if half_of[sequence.name] == half]
    own = own[:: len(own) // MAX_SOURCES + 1]
    if len({video[sequence.name] for sequence in own}) < 2:  # A backdrop is of another video.
        return
    sources = [Source.read(sequence, video[sequence.name]) for sequence in own]
    targets = [source for source in sources if source.sprite]
    for kind in kinds if targets else ():
        make, count = KINDS[kind]
        seed = [splits.HALVES.index(half), SYNTHETIC.index(kind)]
        order = np.random.default_rng(seed).permutation(len(targets))
        for number in range(count):
            target, rng = (
                targets[order[number % len(order)]],
                np.random.default_rng([*seed, number]),
            )
            scene = make(SceneBuilder(rng, target, sources, number))
            back_from = None if scene.back_at is None else scene.back_at + GRACE
            distractor = scene.distractor.boxes if scene.distractor else None
            yield Trial(target.name, kind, scene, back_from, distractor, half, number)
