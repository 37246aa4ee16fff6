"""The starts and removals that a bag recorded."""

from __future__ import annotations

import logging
from itertools import takewhile
from typing import Any

from uast_ros.media.bags.answers import answers, stamp_of
from uast_ros.media.bags.bag import Bag
from uast_ros.media.bags.records import TYPES
from uast_ros.pipeline.targets import NEAR, STARTED
from uast_ros.tracking.estimate import State

log = logging.getLogger(__name__)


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
