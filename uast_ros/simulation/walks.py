"""People who walk, turn and stop."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from uast_ros.simulation.park import Outfit, Person

STEP = 0.01  # Seconds between the samples of a walk.


class Walk:
    """`keys` are rows of time, speed and heading, between which both change steadily."""

    def __init__(
        self, outfit: Outfit, start: tuple[float, float], keys: Sequence[Sequence[float]]
    ) -> None:
        times, speeds, headings = np.transpose(keys)
        self.outfit = outfit
        samples = np.arange(0, times[-1] + 1, STEP)
        speed = np.interp(samples, times, speeds)
        self._heading = np.interp(samples, times, headings)
        self._velocity = (speed * np.array([np.cos(self._heading), np.sin(self._heading)])).T
        self._place = start + STEP * np.cumsum(self._velocity, axis=0)
        self._walked = STEP * np.cumsum(speed)

    def at(self, time: float) -> Person:
        i = min(max(int(time / STEP), 0), len(self._place) - 1)
        place = self._place[i] + self._velocity[i] * (max(time, 0) - i * STEP)
        return Person(self.outfit, place, self._velocity[i], self._heading[i], self._walked[i])


def random_outfit(random: np.random.Generator) -> Outfit:
    shirt, trousers = random.uniform(20, 245, 3), random.uniform(20, 130, 3)
    return Outfit(tuple(shirt), tuple(trousers), height=random.uniform(1.55, 1.9))


def random_walk(random: np.random.Generator, seconds: float) -> Walk:
    """Every three to five seconds it stops, sets off, or turns by up to a right angle."""
    time, speed, heading = 0.0, random.uniform(1.0, 1.7), random.uniform(-0.5, 0.5)
    keys = [(time, speed, heading)]
    while time < seconds:
        time += random.uniform(2, 4)
        keys.append((time, speed, heading))
        time += random.uniform(0.8, 1.5)
        speed = 0.0 if speed and random.random() < 0.25 else random.uniform(1.0, 1.7)
        heading += random.uniform(-math.pi / 2, math.pi / 2)
        keys.append((time, speed, heading))
    return Walk(random_outfit(random), (0, 0), keys)
