"""Seeded flights behind one person, flown on the truth so that tracking cannot change them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from uast_ros.boxes import Array, Box
from uast_ros.pipeline.transforms import Pose
from uast_ros.simulation import park
from uast_ros.simulation.drone import FRAME_RATE, Drone
from uast_ros.simulation.walks import Walk, random_outfit, random_walk

SECONDS = {"follow": 12.0, "stand": 5.0, "yaw-away": 6.0}  # The kinds of flight.
AWAY = 2.0, 4.0  # When a "yaw-away" flight turns from the person, and when it turns back.
MAX_YAW_RATE = math.radians(120)


class Moment(NamedTuple):
    time: float
    header: Any
    transforms: list[Any]  # The /tf messages since the last moment, up to just after this one.
    camera: Pose  # True, as is the person.
    person: park.Person

    def picture(self) -> Array:
        return park.render(self.camera, [self.person])

    def box(self) -> Box:
        return park.true_box(self.camera, self.person)


class Flight:
    """The drone is 5 to 10 m up, and looks down at 30° to 50°.

    In "follow" it keeps its distance from a walker. In "stand" it yaws 20° to each side of someone
    standing. In "yaw-away" it follows a walker, but turns 70° to 110° away for two seconds.
    """

    def __init__(self, kind: str, seed: int, types: Any) -> None:
        random = np.random.default_rng([seed, list(SECONDS).index(kind)])
        self._kind = kind
        self._walk = random_walk(random, SECONDS[kind])
        if kind == "stand":
            keys = [(SECONDS[kind], 0, random.uniform(0, 2 * math.pi))]
            self._walk = Walk(random_outfit(random), (0, 0), keys)
        height, pitch = random.uniform(5, 10), math.radians(random.uniform(30, 50))
        self._distance = (height - 0.9) / math.tan(pitch)
        self._turn = math.radians(random.uniform(70, 110)) * random.choice([-1, 1])
        self.drone = Drone(types, (-self._distance, 0, height), pitch, seed)

    def __iter__(self) -> Iterator[Moment]:
        drone = self.drone
        for index in range(round(SECONDS[self._kind] * FRAME_RATE)):
            time = index / FRAME_RATE
            transforms, person = list(drone.fly(time)), self._walk.at(time)
            yield Moment(time, drone.header(time), transforms, drone.camera(time), person)
            self._steer(time, person)

    def _steer(self, time: float, person: park.Person) -> None:
        drone = self.drone
        offset = complex(*(person.place - drone.position[:2]))
        wanted = complex(*person.velocity) + offset * (1 - self._distance / abs(offset))
        wanted *= complex(math.cos(drone.yaw), -math.sin(drone.yaw))
        yaw = math.atan2(offset.imag, offset.real)
        if self._kind == "stand":
            yaw += math.radians(22) * math.sin(2.5 * time)
        elif self._kind == "yaw-away" and AWAY[0] <= time < AWAY[1]:
            yaw += self._turn
        rate = 4 * math.remainder(yaw - drone.yaw, 2 * math.pi)
        drone.command = wanted.real, wanted.imag, min(max(rate, -MAX_YAW_RATE), MAX_YAW_RATE)
