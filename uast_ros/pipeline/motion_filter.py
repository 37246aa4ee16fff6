"""A target's position and velocity from measured positions: an interacting multiple model filter.

One Kalman filter must choose between a quiet velocity and one that keeps up with a turn. This runs
three side by side, for a target that stands, one that goes steadily and one that manoeuvres, and
weighs them by how well each has predicted (Blom and Bar-Shalom, 1988).
"""

from __future__ import annotations

import math
from functools import lru_cache

import cv2
import numpy as np

from uast_ros.boxes import Array

# For the standing, the steady and the manoeuvring model.
ACCELERATION_NOISE = np.array([0.005, 0.1, 3.0])  # m²/s³
VELOCITY_DECAY = np.array([4.0, 0.0, 0.0])  # 1/s
USUAL_SHARES = np.array([0.35, 0.45, 0.2])  # Of the time.
SWITCH_SECONDS = 2.5  # How long a target keeps to one model.

START_SPEED = 5.0  # m/s; the standard deviation of a new target's velocity.
CLIMB_NOISE = 0.3  # The vertical acceleration noise, as a share of the horizontal.
GROUND_CLIMB_NOISE = 0.003  # The same for a target that stands on flat ground.


@lru_cache(maxsize=64)
def _step(milliseconds: int, on_ground: bool) -> tuple[Array, Array, Array, Array]:
    """The models' transitions, their transposes and noise, and the chances of changing model."""
    dt = milliseconds / 1e3
    decay = np.repeat(VELOCITY_DECAY[:, None], 3, axis=1)
    if on_ground:
        decay[:, 2] = VELOCITY_DECAY[0]
    noise = np.outer(ACCELERATION_NOISE, (1, 1, GROUND_CLIMB_NOISE if on_ground else CLIMB_NOISE))
    kept = np.exp(-decay * dt)
    travel = np.where(decay > 0, (1 - kept) / np.maximum(decay, 1e-9), dt)
    place, speed = np.arange(3), np.arange(3, 6)
    transition, spread = np.tile(np.eye(7), (3, 1, 1)), np.zeros((3, 7, 7))
    transition[:, place, speed], transition[:, speed, speed] = travel, kept
    spread[:, place, place] = noise * travel**2 * dt / 3
    spread[:, place, speed] = spread[:, speed, place] = noise * travel**2 / 2
    spread[:, speed, speed] = noise * travel
    stay = math.exp(-dt / SWITCH_SECONDS)
    switch = stay * np.eye(3) + (1 - stay) * USUAL_SHARES[:, None]  # To a row, from a column.
    return transition, transition.swapaxes(1, 2).copy(), spread, switch


class MotionFilter:
    """The state is x, y, z, vx, vy, vz, in metres and seconds.

    Each model is kept as the 7×7 second moment of its state with a 1 appended. That holds both mean
    and covariance, and a mix of models is then a plain weighted sum, which saves most NumPy calls.
    """

    def __init__(self, position: Array, covariance: Array, on_ground: bool) -> None:
        self.on_ground = on_ground
        self._weights = USUAL_SHARES
        # Positions are kept relative to the first, so that large map coordinates cost no digits.
        self._origin = position
        self._moments = np.tile(np.diag([0, 0, 0, 0.01, 0.01, 0.01, 1]), (3, 1, 1))
        self._moments[:, :3, :3] = covariance
        self._moments[1:, 3:6, 3:6] += np.diag([1, 1, 0 if on_ground else 0.1]) * START_SPEED**2

    def estimate(self) -> tuple[Array, Array]:
        """The mean and the covariance over all three models."""
        moment = self._weights.dot(self._moments.reshape(3, 49)).reshape(7, 7)
        mean = moment[6, :6]
        covariance = moment[:6, :6] - mean[:, None] * mean
        mean[:3] += self._origin
        return mean, covariance

    def predict(self, seconds: float) -> None:
        transition, transposed, spread, switch = _step(round(seconds * 1e3), self.on_ground)
        joint, self._weights = switch * self._weights, switch.dot(self._weights)
        mixed = (joint / self._weights[:, None]).dot(self._moments.reshape(3, 49))
        self._moments = transition @ mixed.reshape(3, 7, 7) @ transposed + spread
        self._moments[:, 6, 6] = 1  # An update would amplify any rounding error here.

    def update(self, position: Array, covariance: Array, limit: float = math.inf) -> bool:
        """Refuses a position whose squared Mahalanobis distance from each model is over `limit`."""
        means = self._moments[:, :, 6:]
        covariances = self._moments - means * self._moments[:, 6:]
        innovation = covariances[:, :3, :3] + covariance
        inverse = np.linalg.inv(innovation)
        residuals = (position - self._origin)[:, None] - means[:, :3]
        distances = (residuals.swapaxes(1, 2) @ inverse @ residuals).ravel().tolist()
        if not (least := min(distances)) <= limit:
            return False
        gain = covariances[:, :, :3] @ inverse
        means = means + gain @ residuals
        moments = covariances - gain @ covariances[:, :3] + means * means.swapaxes(1, 2)
        self._moments = (moments + moments.swapaxes(1, 2)) / 2
        weights = [
            weight * math.exp((least - distance) / 2) / math.sqrt(cv2.determinant(spread))
            for weight, distance, spread in zip(
                self._weights.tolist(), distances, innovation, strict=True
            )
        ]
        self._weights = np.array([max(weight / sum(weights), 1e-12) for weight in weights])
        return True
