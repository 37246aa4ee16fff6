"""A target's position and velocity from measured positions: an interacting multiple model filter.

One Kalman filter must choose between a quiet velocity and one that keeps up with a turn. This runs
three side by side, for a target that stands, one that goes steadily and one that manoeuvres, and
weighs them by how well each has predicted (Blom and Bar-Shalom, 1988).
"""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

from uast_ros.boxes import Array

# For the standing, the steady and the manoeuvring model.
ACCELERATION_NOISE = np.array([0.005, 0.2, 3.0])  # m²/s³
VELOCITY_DECAY = np.array([4.0, 0.0, 0.0])  # 1/s
USUAL_SHARES = np.array([0.35, 0.45, 0.2])  # Of the time.
START_SPEED = np.array([0.1, 1.5, 10.0])  # m/s; the standard deviation of a new target's velocity.
SWITCH_SECONDS = 5.0  # How long a target keeps to one model.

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


def _fit(
    covariance: list[list[float]], x: float, y: float, z: float
) -> tuple[tuple[float, ...], float, float]:
    """For a residual with this 3×3 covariance, in plain floats, as LAPACK takes longer to start.

    Gives the rows of the inverse, each followed by its product with the residual; the squared
    Mahalanobis distance; and the determinant.
    """
    (a, b, c), (_, d, e), (_, _, f) = covariance
    xx, xy, xz = d * f - e * e, c * e - b * f, b * e - c * d
    det = a * xx + b * xy + c * xz
    xx, xy, xz = xx / det, xy / det, xz / det
    yy, yz, zz = (a * f - c * c) / det, (b * c - a * e) / det, (a * d - b * b) / det
    u, v, w = xx * x + xy * y + xz * z, xy * x + yy * y + yz * z, xz * x + yz * y + zz * z
    return (xx, xy, xz, u, xy, yy, yz, v, xz, yz, zz, w), x * u + y * v + z * w, det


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
        self._moments = np.tile(np.diag([0.0, 0, 0, 0, 0, 0, 1]), (3, 1, 1))
        self._moments[:, :3, :3] = covariance
        axes = np.diag([1, 1, GROUND_CLIMB_NOISE if on_ground else CLIMB_NOISE])
        self._moments[:, 3:6, 3:6] = START_SPEED[:, None, None] ** 2 * axes

    def copy(self) -> MotionFilter:
        """It can share the arrays, as each step makes new ones."""
        twin = object.__new__(MotionFilter)
        vars(twin).update(vars(self))
        return twin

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
        x, y, z = (position - self._origin).tolist()
        innovations = (covariances[:, :3, :3] + covariance).tolist()
        fits = [
            _fit(innovation, x - mean[0], y - mean[1], z - mean[2])
            for innovation, mean in zip(innovations, self._moments[:, 6].tolist(), strict=True)
        ]
        solutions, distances, determinants = zip(*fits, strict=True)
        if not (least := min(distances)) <= limit:
            return False
        # The first three columns are the Kalman gain, and the last is the mean's correction.
        gains = covariances[:, :, :3] @ np.array(solutions).reshape(3, 3, 4)
        means = means + gains[:, :, 3:]
        moments = covariances - gains[:, :, :3] @ covariances[:, :3] + means * means.swapaxes(1, 2)
        self._moments = (moments + moments.swapaxes(1, 2)) * 0.5
        weights = [
            weight * math.exp((least - distance) / 2) / math.sqrt(determinant)
            for weight, distance, determinant in zip(
                self._weights.tolist(), distances, determinants, strict=True
            )
        ]
        self._weights = np.array([max(weight / sum(weights), 1e-12) for weight in weights])
        return True
