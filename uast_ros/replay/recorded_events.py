"""The starts, removals and parameter changes that a bag recorded."""

from __future__ import annotations

import json
import logging
from itertools import takewhile
from typing import Any, NamedTuple

from uast_ros.errors import InputError
from uast_ros.media.bags.answers import answers, stamp_of
from uast_ros.media.bags.bag import Bag
from uast_ros.media.bags.records import TYPES
from uast_ros.pipeline.parameters import FIELDS
from uast_ros.pipeline.targets import NEAR, STARTED, has_picture
from uast_ros.tracking.estimate import State

log = logging.getLogger(__name__)


class RecordedParameters(NamedTuple):
    """A ParameterChange message, with its parameters read."""

    header: Any
    published: Any
    frames_processed: int
    configured: bool
    values: dict[str, Any]


def recorded_parameters(bag: Bag, node: str) -> list[RecordedParameters]:
    changes, topic = [], f"{node}/parameters"
    for _, message in bag.messages(topic):
        try:
            values = dict(json.loads(message.parameters))
        except (ValueError, TypeError) as error:
            raise InputError(f"the parameters on {topic} are damaged: {error}") from None
        values = {name: value for name, value in values.items() if name in FIELDS}
        if values.get("device") != "cpu":  # The replaying machine need not have the robot's GPU.
            values["device"] = "auto"
        place = message.header, message.published, message.frames_processed
        changes.append(RecordedParameters(*place, message.configured, values))
    return changes


def precedes_frames(event: Any) -> bool:
    """Whether it came before the node's first frame, as only a start from a picture can."""
    if event.frames_processed:
        return False
    return has_picture(event) if event.kind == STARTED else not stamp_of(event)


def recorded_events(bag: Bag, node: str, first_stamp: int) -> list[Any]:
    """A target from before the first frame starts where the node first reports it TRACKING."""
    events = [event for _, event in bag.messages(f"{node}/events")]
    earlier = list(takewhile(lambda e: 0 < stamp_of(e) < first_stamp - round(NEAR * 1e9), events))
    events = events[len(earlier) :]
    latest = {event.id: event for event in earlier}
    alive = {(e.id, e.generation): e for e in latest.values() if e.kind == STARTED}
    for _, message, _ in answers(bag, node) if alive else ():
        for target in message.targets if stamp_of(message) >= first_stamp else ():
            name = target.id, target.generation
            if name in alive and target.state == State.TRACKING:
                log.warning(
                    "%r is older than %s, and starts at its first recorded box", name[0], bag.path
                )
                start = TYPES.TargetEvent(
                    header=message.header,
                    published=message.published,
                    source="the recorded certainty",
                    id=target.id,
                    class_id=target.class_id,
                    generation=alive.pop(name).generation,
                    bbox=target.bbox,
                )
                events.insert(sum(stamp_of(e) < stamp_of(start) for e in events), start)
        if not alive:
            break
    # Old targets with no recorded box stay in the list, so that the run says why they are missing.
    return [*alive.values(), *events]
