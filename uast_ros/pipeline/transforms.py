"""A buffer of /tf and /tf_static that needs no ROS, so that the node and a replay share it."""

from __future__ import annotations

import math
from bisect import bisect_left
from typing import Any, NamedTuple

import numpy as np

from uast_ros.boxes import Array
from uast_ros.errors import InputError
from uast_ros.media.camera_messages import nanoseconds

SECOND = 10**9  # Stamps are in nanoseconds.
HISTORY = 10 * SECOND  # Kept of each frame, as in tf2.
MAX_SAMPLES = 2000  # Of each frame: two seconds even at 1 kHz.
MAX_FRAMES = 1024  # Beyond it, the moving frame that has been quiet longest is forgotten.
MAX_GAP = SECOND // 2  # A robot can turn too far in a longer gap for interpolation to be right.
CLOCK_JUMP = SECOND  # A sample this much older than the newest is from a clock that went back.

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]  # x, y, z, w


class TransformError(InputError):
    """There is no transform for this moment."""


class TransformPending(TransformError):
    """Its publisher is alive, and has not reached this moment yet."""


class Pose(NamedTuple):
    """Where a frame is in its parent. It is in plain floats, which beat NumPy at this size."""

    position: Vector = (0.0, 0.0, 0.0)
    orientation: Quaternion = (0.0, 0.0, 0.0, 1.0)

    @classmethod
    def from_message(cls, pose: Any) -> Pose:
        """From a geometry_msgs/Pose."""
        p, q = pose.position, pose.orientation
        return cls((p.x, p.y, p.z), (q.x, q.y, q.z, q.w))

    @property
    def rotation(self) -> Array:
        """The 3×3 matrix that takes a direction in this frame to the parent."""
        x, y, z, w = self.orientation
        return np.array(
            [
                [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
                [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
                [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
            ]
        )

    def apply(self, point: Vector) -> Vector:
        """A point of this frame, in the parent."""
        (x, y, z, w), (a, b, c), (i, j, k) = self.orientation, point, self.position
        u, v, t = 2 * (y * c - z * b), 2 * (z * a - x * c), 2 * (x * b - y * a)
        return (
            i + a + w * u + y * t - z * v,
            j + b + w * v + z * u - x * t,
            k + c + w * t + x * v - y * u,
        )

    def then(self, child: Pose) -> Pose:
        """The pose in our parent of a frame whose pose in ours is `child`."""
        (x, y, z, w), (a, b, c, d) = self.orientation, child.orientation
        orientation = (
            w * a + x * d + y * c - z * b,
            w * b - x * c + y * d + z * a,
            w * c + x * b - y * a + z * d,
            w * d - x * a - y * b - z * c,
        )
        return Pose(self.apply(child.position), orientation)

    def inverse(self) -> Pose:
        (x, y, z, w), (i, j, k) = self.orientation, self.position
        back = Pose(orientation=(-x, -y, -z, w))
        return Pose(back.apply((-i, -j, -k)), back.orientation)

    def towards(self, other: Pose, share: float) -> Pose:
        """Part of the way to the other pose, at a steady speed and rate of turn."""
        (x, y, z, w), (a, b, c, d) = self.orientation, other.orientation
        cosine = x * a + y * b + z * c + w * d
        angle, p, q = math.acos(min(abs(cosine), 1.0)), 1 - share, share
        if angle > 1e-6:
            p, q = math.sin(p * angle) / math.sin(angle), math.sin(q * angle) / math.sin(angle)
        q = math.copysign(q, cosine)  # A quaternion and its negative are the same rotation.
        (i, j, k), (u, v, t) = self.position, other.position
        return Pose(
            (i + share * (u - i), j + share * (v - j), k + share * (t - k)),
            (p * x + q * a, p * y + q * b, p * z + q * c, p * w + q * d),
        )


class _Link:
    """One frame's poses in its parent, in the order of their stamps."""

    def __init__(self, parent: str, child: str, static: bool) -> None:
        self.parent, self.child, self.static = parent, child, static
        self.stamps: list[int] = []
        self.poses: list[Pose] = []

    def add(self, stamp: int, pose: Pose) -> None:
        stamps, poses = self.stamps, self.poses
        if stamps and (self.static or stamp < stamps[-1] - CLOCK_JUMP):
            del stamps[:], poses[:]
        index = bisect_left(stamps, stamp)
        end = index + (index < len(stamps) and stamps[index] == stamp)
        stamps[index:end], poses[index:end] = [stamp], [pose]
        old = max(bisect_left(stamps, stamps[-1] - HISTORY), len(stamps) - MAX_SAMPLES)
        del stamps[:old], poses[:old]

    def at(self, stamp: int) -> Pose:
        if self.static:
            return self.poses[0]
        stamps, index = self.stamps, bisect_left(self.stamps, stamp)
        if index < len(stamps) and stamps[index] == stamp:
            return self.poses[index]
        if 0 < index < len(stamps) and (gap := stamps[index] - stamps[index - 1]) <= MAX_GAP:
            share = (stamp - stamps[index - 1]) / gap
            return self.poses[index - 1].towards(self.poses[index], share)
        name = f"{self.parent!r} to {self.child!r}"
        if index == len(stamps):
            behind = stamp - stamps[-1]
            kind = TransformPending if behind <= MAX_GAP else TransformError
            raise kind(f"{name} is {behind / SECOND:.3f} s behind the image")
        if index == 0:
            raise TransformError(
                f"{name} begins {(stamps[0] - stamp) / SECOND:.3f} s after the image; both must be "
                "stamped by one clock"
            )
        raise TransformError(f"{name} has a gap of {gap / SECOND:.2f} s around the image")


class TransformBuffer:
    """Interpolates between samples, and never extrapolates: an old pose is a wrong pose."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}  # By child frame, the one last heard of last.
        self._found: dict[tuple[str, str, int], Pose] = {}  # The last lookup; callers repeat it.

    def add(self, message: Any, static: bool) -> None:
        """Takes a TFMessage. Raises an InputError for a bad transform, once it has the others."""
        bad = ""
        self._found.clear()
        for item in message.transforms:
            parent, child = item.header.frame_id.lstrip("/"), item.child_frame_id.lstrip("/")
            t, q, stamp = item.transform.translation, item.transform.rotation, item.header.stamp
            norm = math.hypot(q.x, q.y, q.z, q.w)
            if not (abs(norm - 1) < 0.1 and math.isfinite(t.x + t.y + t.z)):
                bad = f"{parent!r} to {child!r} is not finite, or its quaternion is not of length 1"
                continue
            link = self._links.pop(child, None)
            if link is None or (link.parent, link.static) != (parent, static):
                link = _Link(parent, child, static)
            self._links[child] = link
            pose = Pose((t.x, t.y, t.z), (q.x / norm, q.y / norm, q.z / norm, q.w / norm))
            link.add(nanoseconds(stamp), pose)
            if len(self._links) > MAX_FRAMES:  # Static frames go last, as they are sent only once.
                moving = (name for name, link in self._links.items() if not link.static)
                del self._links[next(moving, child)]
        if bad:
            raise InputError(f"ignored a transform: {bad}")

    def rewind(self, stamp: int) -> None:
        """The clock has gone back to this stamp. Drops the frames that are still on the old one."""
        self._found.clear()
        self._links = {
            name: link
            for name, link in self._links.items()
            if link.static or link.stamps[-1] <= stamp + CLOCK_JUMP
        }

    def lookup(self, world: str, frame: str, stamp: int) -> Pose:
        """The pose of `frame` in `world` at the stamp, or a TransformError that says why not."""
        if found := self._found.get((world, frame, stamp)):
            return found
        up, down = self._ancestry(frame.lstrip("/")), self._ancestry(world.lstrip("/"))
        shared = next((name for name in up if name in down), None)
        if shared is None:
            raise TransformError(
                f"nothing on /tf or /tf_static joins them: {frame!r} leads up to {up[-1]!r}, and "
                f"{world!r} to {down[-1]!r}"
            )
        pose, pending = Pose(), None
        for names, inverted in (up, False), (down, True):
            for name in names[: names.index(shared)][:: -1 if inverted else 1]:
                try:
                    step = self._links[name].at(stamp)
                except TransformPending as error:  # Waiting is no use if another link has failed.
                    pending = error
                else:
                    pose = (step.inverse() if inverted else step).then(pose)
        if pending:
            raise pending
        self._found = {(world, frame, stamp): pose}
        return pose

    def _ancestry(self, frame: str) -> list[str]:
        names = [frame]
        while link := self._links.get(names[-1]):
            if link.parent in names:
                raise TransformError(f"the frames form a loop at {link.parent!r}")
            names.append(link.parent)
        return names
