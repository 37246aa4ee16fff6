"""A tracker node's certainty messages, as a bag recorded them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from uast_ros.media.bags.bag import Bag
from uast_ros.media.camera_messages import nanoseconds
from uast_ros.tracking.estimate import LostReason

STOPPED = {LostReason.NO_FRAMES, LostReason.NODE_STOPPED}


class RecordedAnswer(NamedTuple):
    time: int  # When it was recorded, in nanoseconds.
    message: Any  # A CertaintyArray.
    outage: LostReason | None  # Set if it answers no frame, but says that none come.


def answers(bag: Bag, node: str) -> Iterator[RecordedAnswer]:
    last = None
    for time, message in bag.messages(f"{node}/certainty"):
        reasons = {target.lost_reason for target in message.targets}
        outage = None
        if reasons & STOPPED:
            outage = LostReason(min(reasons & STOPPED))
        elif reasons == {LostReason.EXPIRED} and message.header.stamp == last:
            # Expired targets do not show an outage, but its messages repeat the last header.
            outage = LostReason.NO_FRAMES
        last = message.header.stamp
        yield RecordedAnswer(time, message, outage)


def stamp_of(message: Any) -> int:
    return nanoseconds(message.header.stamp)
