"""The camera's and the tracker's figures since the last report."""

from __future__ import annotations

import math
import statistics
import time

from uast_ros.ros.camera import LARGE_IMAGES, Camera
from uast_ros.ros.diagnostics import Diagnostics


def _median_ms(seconds: list[float]) -> float:
    return 1e3 * statistics.median(seconds) if seconds else math.nan


class Rates:
    def __init__(self, camera: Camera, diagnostics: Diagnostics) -> None:
        self._camera, self._diagnostics = camera, diagnostics
        self._since, self._missed = time.monotonic(), 0
        self._work: list[float] = []
        self._ages: list[float] = []

    def record_work(self, seconds: float) -> None:
        """The time spent on a frame."""
        self._work.append(seconds)

    def record_age(self, seconds: float) -> None:
        """The time from a frame's stamp to its answer."""
        self._ages.append(seconds)

    def report(self) -> dict[str, object]:
        subscription, now = self._camera.subscription, time.monotonic()
        seconds, used = max(now - self._since, 1e-3), len(self._work)
        missed = self._camera.dropped - self._missed
        if missed > used:
            busy = subscription.reliable or sum(self._work) > seconds / 2
            cause = "the camera is faster than the tracker" if busy else LARGE_IMAGES
            self._diagnostics.warn(
                "drops", f"most frames on {subscription.topic} are lost: {cause}"
            )
        values: dict[str, object] = {
            "image_topic": subscription.topic,
            "image_reliability": "reliable" if subscription.reliable else "best_effort",
            "camera_hz": f"{(used + missed) / seconds:.1f}",
            "tracking_hz": f"{used / seconds:.1f}",
            "processing_ms": f"{_median_ms(self._work):.2f}",
            "stamp_to_output_ms": f"{_median_ms(self._ages):.1f}",
            "frames": self._camera.frames,
            "frames_dropped": self._camera.dropped,
            "frames_unreadable": self._camera.unreadable,
        }
        self._since, self._missed, self._work, self._ages = now, self._camera.dropped, [], []
        return values
