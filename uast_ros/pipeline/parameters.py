"""The node's parameters: their defaults, meanings and ranges, in one place."""

from __future__ import annotations

import difflib
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields
from typing import Any, TypeVar

from uast_ros.engines.select import PRECISIONS
from uast_ros.errors import InputError
from uast_ros.media.camera_messages import TRANSPORTS
from uast_ros.media.labels import parse_box
from uast_ros.settings import from_mapping, unknown_name
from uast_ros.tracking.tracker import LOOPS, RANGES, Tracker

T = TypeVar("T")


def _parameter(
    default: T,
    description: str,
    *,
    within: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
    live: bool = True,
    unset: object = None,
) -> T:
    """One that is not `live` can be changed only while the node is unconfigured.

    ROS has no null, so `unset` is the value that stands for None there.
    """
    metadata = {"description": description, "within": within, "choices": choices, "live": live}
    return field(default=default, metadata=metadata | {"unset": unset})


@dataclass(frozen=True)
class Parameters:
    autostart: bool = _parameter(True, "Configure and activate at start-up.", live=False)
    box: str = _parameter("", "X,Y,W,H of a target to start on the first frame.", live=False)
    model: str = _parameter("default", "A shipped model's name, or a file.", live=False)
    device: str = _parameter("auto", "auto, cpu, cuda or cuda:N.", live=False)
    precision: str = _parameter("auto", "The engine's numbers.", choices=PRECISIONS, live=False)
    threads: int = _parameter(
        1, "CPU threads; they share out the targets.", within=RANGES["threads"], live=False
    )
    loop: str = _parameter(
        "full", "paper is Algorithm 1 alone, for comparison.", choices=tuple(LOOPS), live=False
    )
    max_targets: int = _parameter(
        32, "Further targets are refused.", within=RANGES["max_targets"], live=False
    )
    history_seconds: float = _parameter(
        2.0, "How old a frame a box may be drawn on.", within=RANGES["history_seconds"], live=False
    )
    history_megabytes: float = _parameter(
        256.0, "The memory for those frames.", within=RANGES["history_megabytes"], live=False
    )

    certainty_threshold: float = _parameter(
        0.5, "The least certainty of a TRACKING target.", within=RANGES["certainty_threshold"]
    )
    reacquire_timeout: float = _parameter(
        10.0, "Seconds to search for a lost target; 0 for ever.", within=RANGES["reacquire_timeout"]
    )
    frame_timeout: float = _parameter(
        0.5, "Seconds without a usable frame until all targets are lost.", within=(0.05, 60)
    )

    image_transport: str = _parameter(
        "raw",
        "Any but raw is added to the topic, as in image/compressed.",
        choices=tuple(TRANSPORTS),
    )
    image_reliability: str = _parameter(
        "auto", "auto matches the publisher's.", choices=("auto", "reliable", "best_effort")
    )

    pending_timeout: float = _parameter(
        5.0, "Seconds that a requested start waits for a frame or a candidate.", within=(0, 3600)
    )
    candidate_mode: str = _parameter(
        "once",
        "once starts one target, and no other until asked; always, whenever none is left.",
        choices=("once", "always"),
    )
    candidate_class: str = _parameter("", "The classes to start, with commas; empty for any.")
    candidate_min_score: float = _parameter(0.5, "A candidate's least score.", within=(0, 1))
    candidate_rule: str = _parameter(
        "score", "Which candidate is taken.", choices=("score", "largest", "central")
    )

    rectified: bool | None = _parameter(
        None,
        "Whether to use camera_info's P, not K and D. auto does for a topic such as image_rect.",
        unset="auto",
    )
    depth_max_offset: float = _parameter(
        0.05, "Seconds by which depth's stamp may differ from the image's.", within=(0, 1)
    )
    target_height: float = _parameter(
        0.0,
        "Every target's height in metres, for range without depth; 0 for none.",
        within=(0, 1e3),
    )
    pose_target: str = _parameter("target", "The id whose position goes out on ~/pose.")
    world_frame: str = _parameter("", "A TF frame with z up, such as odom; empty for none.")
    ground_height: float | None = _parameter(
        None,
        "The z of flat ground in world_frame, for range without depth; NaN for none.",
        unset=math.nan,
    )
    ground_stddev: float = _parameter(
        0.05, "Metres by which the camera's height over the ground may be off.", within=(0, 100)
    )
    attitude_stddev: float = _parameter(
        0.0035, "Radians by which the camera's attitude in TF may be off.", within=(0, 0.2)
    )
    coast_seconds: float = _parameter(
        2.0, "For how long a position is predicted without being measured.", within=(0, 60)
    )
    max_wait: float = _parameter(
        0.1, "Seconds for which a frame waits for its transform or depth.", within=(0, 0.5)
    )

    def __post_init__(self) -> None:
        for item in fields(self):
            value, metadata = getattr(self, item.name), item.metadata
            if metadata["choices"]:
                if value.lower() not in metadata["choices"]:
                    choices = ", ".join(metadata["choices"])
                    raise ValueError(f"{item.name} must be one of {choices}, not {value!r}")
                object.__setattr__(self, item.name, value.lower())
            elif metadata["within"] and not metadata["within"][0] <= value <= metadata["within"][1]:
                low, high = metadata["within"]
                raise ValueError(f"{item.name} must be from {low:g} to {high:g}, not {value:g}")
        if self.box:
            parse_box(self.box)

    def changed(self, changes: dict[str, Any]) -> Parameters:
        """A copy with these values, in the types that YAML gives; a bad one is an InputError."""
        values = asdict(self) | changes
        # YAML makes a list of [1, 2, 3, 4], and a number of a class or id such as 0.
        for name, value in changes.items():
            if name in ("box", "candidate_class") and not isinstance(
                value, str | int | float | None
            ):
                values[name] = ",".join(map(str, value))
            elif name in ("candidate_class", "pose_target") and type(value) is int:
                values[name] = str(value)
            elif name in UNSET and str(value).lower().lstrip(".") == str(UNSET[name]):
                values[name] = None
        return from_mapping(Parameters, values, "parameters")

    def tracker(self) -> Tracker:
        names = ("model", "device", "precision", "loop", *RANGES)
        arguments: dict[str, Any] = {name: getattr(self, name) for name in names}
        return Tracker(**arguments)


FIELDS = {item.name: item for item in fields(Parameters)}
UNSET = {name: item.metadata["unset"] for name, item in FIELDS.items() if item.default is None}


def own_values(given: dict[str, Any], warn: Callable[[str], object]) -> dict[str, Any]:
    """Picks the tracker's parameters out of `given`. A misspelt name is an InputError."""
    for name in sorted(given.keys() - {*FIELDS, "use_sim_time", "start_type_description_service"}):
        if difflib.get_close_matches(name.lower(), FIELDS, cutoff=0.8):
            raise InputError(f"parameter {unknown_name(name, list(FIELDS))}")
        # A file shared under /** may well hold other nodes' parameters.
        warn(f"parameter {name!r} is unknown, and is ignored")
    return {name: value for name, value in given.items() if name in FIELDS}
