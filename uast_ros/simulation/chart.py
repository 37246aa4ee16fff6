"""A map of the chase from above: the truth, and where the tracker puts the walker."""

from __future__ import annotations

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from uast_ros.boxes import Array
from uast_ros.media.drawing import FONT, STATE_COLOURS, Colour
from uast_ros.pipeline.world_messages import ellipse
from uast_ros.simulation import park
from uast_ros.simulation.chase import Chase
from uast_ros.simulation.drone import Drone
from uast_ros.tracking.estimate import State

SIDE, SCALE = park.HEIGHT, 17  # Pixels, and pixels a metre.
MIDDLE = 2.0, 6.5  # The place in the middle of the map. Its x axis points up, and y to the left.
PAPER, GRID, LEAVES = (45, 40, 36), (62, 57, 52), (55, 105, 50)
COLOURS: dict[str, Colour] = {
    "drone": (255, 190, 90),
    "walker": (255, 255, 255),
    "bystander": (200, 130, 220),
    "measured": STATE_COLOURS[State.TRACKING],
    "predicted": STATE_COLOURS[State.UNCERTAIN],
}


def _pixel(place: ArrayLike) -> tuple[int, int]:
    x, y = (np.asarray(place)[:2] - MIDDLE) * SCALE
    return round(SIDE / 2 - y), round(SIDE / 2 - x)


class Chart:
    def __init__(self, chase: Chase) -> None:
        self._chase = chase
        self._paper = paper = np.full((SIDE, SIDE, 3), PAPER, np.uint8)  # Trails stay on it.
        paper[:: 2 * SCALE] = paper[:, :: 2 * SCALE] = GRID
        radius = round(chase.tree.radius * SCALE)
        cv2.circle(paper, _pixel(chase.tree.place), radius, LEAVES, cv2.FILLED, cv2.LINE_AA)
        x = 6
        for text, colour in COLOURS.items():
            cv2.putText(paper, text, (x, SIDE - 8), FONT, 0.4, colour, 1, cv2.LINE_AA)
            x += cv2.getTextSize(text, FONT, 0.4, 1)[0][0] + 16

    def draw(self, time: float, drone: Drone, target: Any) -> Array:
        """`target` is a WorldTarget message, or None."""
        places = {
            "drone": drone.position,
            "walker": self._chase.walker.at(time).place,
            "bystander": self._chase.bystander.at(time).place,
        }
        for name, place in places.items():
            cv2.circle(self._paper, _pixel(place), 0, COLOURS[name])
        picture = self._paper.copy()
        for name, place in places.items():
            cv2.circle(picture, _pixel(place), 3, COLOURS[name], cv2.FILLED, cv2.LINE_AA)
        for side in -1, 1:  # The edges of the camera's view.
            angle = drone.yaw + side * math.atan(park.WIDTH / 2 / park.FOCAL)
            end = _pixel(drone.position[:2] + 2 * np.array([math.cos(angle), math.sin(angle)]))
            cv2.line(picture, _pixel(drone.position), end, COLOURS["drone"], 1, cv2.LINE_AA)
        if target:
            colour = COLOURS["predicted" if target.predicted else "measured"]
            place = np.array([target.position.x, target.position.y])
            velocity = np.array([target.velocity.x, target.velocity.y])
            long, short, heading = ellipse(np.reshape(target.covariance, (6, 6)))
            shape = _pixel(place), (short * SCALE, long * SCALE), -math.degrees(heading)
            cv2.ellipse(picture, shape, colour, 1, cv2.LINE_AA)
            cv2.arrowedLine(
                picture, _pixel(place), _pixel(place + velocity), colour, 1, cv2.LINE_AA
            )
            cv2.circle(self._paper, _pixel(place), 1, colour, cv2.FILLED)
            text = f"{math.hypot(*velocity):.1f} m/s, with its 95% ellipse"
            cv2.putText(picture, text, (6, 16), FONT, 0.4, colour, 1, cv2.LINE_AA)
        return picture
