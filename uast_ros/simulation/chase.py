"""The closed loop's scene: a walker passes behind a tree as a bystander comes the other way."""

from __future__ import annotations

import math

import numpy as np

from uast_ros.boxes import Array, Box
from uast_ros.pipeline.transforms import Pose
from uast_ros.simulation import park
from uast_ros.simulation.walks import Walk, random_outfit

SECONDS = 18.0
ALTITUDE, DISTANCE = 6.0, 7.0  # Metres: the drone's, and what it is to keep along the ground.
PITCH = math.atan2(ALTITUDE - 0.9, DISTANCE)


class Chase:
    """The seed chooses the clothes, the paces, and where and when the two people meet."""

    def __init__(self, seed: int) -> None:
        random, left = np.random.default_rng(seed), math.pi / 2
        pace = random.uniform(1.2, 1.5)
        keys = [(0, 0, 0), (1, pace, 0), (3, pace, 0), (4.5, pace, left), (12.5, pace, left)]
        keys += [(13.5, pace, 0), (15.5, pace, 0), (16.5, 0, 0), (SECONDS, 0, 0)]
        self.walker = Walk(random_outfit(random), (0, 0), keys)
        hidden = self.walker.at(8.5).place
        self.tree = park.Tree(hidden - (DISTANCE / 2, 0), (ALTITUDE + 0.9) / 2, 0.9)
        # While the walker is hidden, the bystander is in plain view where they will come out.
        stroll, beside = random.uniform(0.3, 0.8), random.uniform(0.8, 1.5) * random.choice([-1, 1])
        start = hidden[0] + beside, hidden[1] + random.uniform(3.5, 5) + 8.5 * stroll
        keys = [(0, stroll, -left), (SECONDS, stroll, -left)]
        self.bystander = Walk(random_outfit(random), start, keys)

    def picture(self, camera: Pose, time: float) -> Array:
        return park.render(camera, [self.walker.at(time), self.bystander.at(time), self.tree])

    def is_on_bystander(self, box: Box, camera: Pose, time: float) -> bool:
        """Whether the box fits the bystander, and fits them better than the walker."""
        walker, bystander = (
            box.overlap(park.true_box(camera, walk.at(time)))
            for walk in (self.walker, self.bystander)
        )
        return bystander > max(walker, 0.3)
