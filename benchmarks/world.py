"""Position and velocity against exact truth, on rendered flights; and what they cost.

The flights go through the whole pipeline, with noisy poses and no depth. `closed-loop` flies by the
real node and the example follower. The filter was tuned on seeds from 100 on.
"""

from __future__ import annotations

import argparse
import statistics
import time
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np

from uast_ros import Frame, State
from uast_ros.media.camera_messages import seconds
from uast_ros.pipeline.outputs import Answer, Output
from uast_ros.pipeline.parameters import Parameters
from uast_ros.pipeline.pipeline import Pipeline
from uast_ros.pipeline.world_messages import ELLIPSE_95
from uast_ros.ros.messages import TYPES, to_bbox
from uast_ros.ros.tools.closed_loop import simulator
from uast_ros.simulation import park
from uast_ros.simulation.chase import DISTANCE, Chase
from uast_ros.simulation.drone import WORLD
from uast_ros.simulation.flights import AWAY, Flight, Moment

GROUND = {"world_frame": WORLD, "ground_height": 0.0}
HEIGHT = {"world_frame": WORLD, "target_height": 1.72}  # The people are 1.55 to 1.9 m tall.


class Rider:
    """A pipeline on board a flight. It times its own work, down to the messages that it builds."""

    def __init__(self, **parameters: Any) -> None:
        health: Any = SimpleNamespace(info=str, log=lambda *_: None, warn=lambda *_, **__: None)
        given = Parameters().changed({"device": "cpu"} | parameters)
        self.pipeline = Pipeline(given, TYPES, lambda: 0, self._publish, health)
        self.pipeline.configure()
        self.pipeline.activate()
        self.seconds: list[float] = []  # For each frame, apart from `Tracker.update`.
        tracker: Any = self.pipeline.tracker
        self._update, tracker.update = tracker.update, self._untimed

    def board(self, flight: Flight) -> None:
        self.pipeline.deactivate()
        self.pipeline.remove(SimpleNamespace(all=True), "benchmark")
        self.pipeline.activate()
        self.pipeline.on_camera_info(flight.drone.camera_info())
        self.pipeline.on_transforms(flight.drone.mounting(), static=True)

    def show(self, moment: Moment, frame: Frame) -> Answer:
        self._began = time.thread_time()
        for message in moment.transforms if self.pipeline.parameters.world_frame else ():
            self.pipeline.on_transforms(message)
        self.pipeline.on_frame(frame, moment.header)
        self.seconds.append(time.thread_time() - self._began)
        if not moment.time:
            self.pipeline.start(TYPES.TargetEvent(bbox=to_bbox(moment.box())), "benchmark")
        return self._answer

    def _untimed(self, *arguments: Any, **options: Any) -> Any:
        began = time.thread_time()
        estimates = self._update(*arguments, **options)
        self._began += time.thread_time() - began
        return estimates

    def _publish(self, output: Output) -> None:
        if isinstance(output, Answer):
            self._answer = output
            list(self.pipeline.messages.outgoing(output, wanted=lambda _: False))


def ride(kind: str, seed: int, *riders: Rider) -> Iterator[tuple[Moment, list[Answer]]]:
    """Every frame after the one that the target starts on."""
    flight = Flight(kind, seed, TYPES)
    for rider in riders:
        rider.board(flight)
    for moment in flight:
        picture, stamp = moment.picture(), seconds(moment.header.stamp)
        answers = [rider.show(moment, Frame.from_array(picture, stamp)) for rider in riders]
        if moment.time:
            yield moment, answers


def errors(moment: Moment, answer: Answer) -> list[float]:
    """Of position over range, of velocity, and in units of the ellipse and the ellipsoid."""
    if not (answer.world and answer.world.targets):
        return [np.inf] * 4
    placed, person = answer.world.targets[0], moment.person
    miss, spread = placed.position - person.centre, placed.covariance[:3, :3]
    return [
        float(np.linalg.norm(miss) / np.linalg.norm(person.centre - moment.camera.position)),
        float(np.linalg.norm(placed.velocity - np.append(person.velocity, 0))),
        float(miss[:2] @ np.linalg.solve(spread[:2, :2], miss[:2])),
        float(miss @ np.linalg.solve(spread, miss)),
    ]


def follow(seeds: range) -> None:
    riders = Rider(**GROUND), Rider(**HEIGHT)
    rows = [
        [errors(m, a) for a in answers] for s in seeds for m, answers in ride("follow", s, *riders)
    ]
    for name, (place, speed, flat, solid) in zip(
        ("ground_height", "target_height"), np.transpose(rows, (1, 2, 0)), strict=True
    ):
        print(
            f"{name}, {len(rows)} frames: within 4% of the range {np.mean(place < 0.04):.1%} "
            f"(nine in ten: {np.quantile(place, 0.9):.1%}); within 0.4 m/s "
            f"{np.mean(speed < 0.4):.1%} (nine in ten: {np.quantile(speed, 0.9):.2f}); both "
            f"{np.mean((place < 0.04) & (speed < 0.4)):.1%}; in the 95% ellipse "
            f"{np.mean(flat < ELLIPSE_95**2):.1%}, and ellipsoid {np.mean(solid < 7.815):.1%}"
        )


def stand(seeds: range) -> None:
    rider = Rider(**GROUND)
    rows = [(m.time, errors(m, a)[1]) for s in seeds for m, (a,) in ride("stand", s, rider)]
    times, speeds = np.transpose(rows)
    for name, chosen in ("all frames", speeds), ("after the first second", speeds[times >= 1]):
        print(
            f"standing, {name}: under 0.2 m/s {np.mean(chosen < 0.2):.1%}, median "
            f"{np.median(chosen):.2f} m/s, most {chosen.max():.2f} m/s"
        )


def yaw_away(seeds: range) -> None:
    """Counts from the first frame that has the whole person in view again."""
    riders = {
        "no TF": Rider(),
        "rotation only": Rider(world_frame=WORLD),
        "ground": Rider(**GROUND),
    }
    delays: dict[str, list[float]] = {name: [] for name in riders}
    for seed in seeds:
        found: list[list[bool]] = []
        for moment, answers in ride("yaw-away", seed, *riders.values()):
            box = moment.box()
            whole = box.clipped(park.WIDTH, park.HEIGHT).area > 0.999 * box.area
            if moment.time >= AWAY[1] and (found or whole):
                targets = (answer.estimates[0] for answer in answers)
                found.append(
                    [e.state is State.TRACKING and e.box.overlap(box) > 0.5 for e in targets]
                )
        for own, frames in zip(delays.values(), np.transpose(found), strict=True):
            own.append(frames.argmax() + 1 if frames.any() else np.inf)
    for name, own in delays.items():
        counts = " ".join(f"{delay:.0f}" for delay in own)
        quick = sum(delay <= 4 for delay in own)
        print(f"yaw away, {name}: within 4 frames in {quick} of {len(own)}: {counts}")


def cost(seeds: range) -> None:
    riders = {"bearing alone": Rider(), "ground": Rider(**GROUND)}
    for seed in seeds[:2]:
        list(ride("follow", seed, *riders.values()))
    for name, rider in riders.items():
        print(f"{name}: {1e3 * statistics.median(rider.seconds):.3f} ms a frame, beside tracking")


def closed_loop(seeds: range) -> None:
    wrong, kept, coasted = [], [], []
    with simulator() as simulation:
        for seed in seeds:
            scene = Chase(seed)
            steps = list(simulation.fly(scene, seed))
            wrong.append(sum(step.follows_bystander for step in steps))
            kept.append(
                abs(steps[-1].distance - DISTANCE) < 1.5
                and steps[-1].estimate.state is State.TRACKING
            )
            for step in steps:
                if (placed := step.placed) and placed.predicted:
                    miss = (placed.position.x, placed.position.y) - scene.walker.at(step.time).place
                    spread = np.reshape(placed.covariance, (6, 6))[:2, :2]
                    coasted.append((np.hypot(*miss), miss @ np.linalg.solve(spread, miss)))
    misses, distances = np.transpose(coasted)
    print(
        f"closed loop: frames that followed the bystander {wrong}; still behind the walker at the "
        f"end in {sum(kept)} of {len(kept)}; predictions within {np.quantile(misses, 0.9):.2f} m "
        f"nine times in ten, and in the ellipse {np.mean(distances < ELLIPSE_95**2):.1%}"
    )


def main() -> None:
    parts = {f.__name__.replace("_", "-"): f for f in (follow, stand, yaw_away, cost, closed_loop)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--flights", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    for name in options.only:
        parts[name](range(options.first_seed, options.first_seed + options.flights))


if __name__ == "__main__":
    main()
