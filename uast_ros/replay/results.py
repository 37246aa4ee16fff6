"""A run's outputs: a CSV table, an annotated video, or a bag of the node's topics."""

from __future__ import annotations

import csv
import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from uast_ros.media.bags.records import TYPES
from uast_ros.media.bags.writer import writing_bag
from uast_ros.media.distributions import beside_distributions
from uast_ros.media.drawing import SIDES, draw
from uast_ros.media.run_metadata import RunMetadata
from uast_ros.media.video import VideoWriter
from uast_ros.pipeline.messages import Messages
from uast_ros.pipeline.outputs import Answer
from uast_ros.replay.session import Step

COLUMNS = [
    *("frame", "stamp", "id", "x", "y", "w", "h", "certainty", "state", "score", "box_certainty"),
    *(f"{side}_certainty" for side in SIDES),
    *(f"{side}_stddev" for side in SIDES),
    *("range", "range_stddev", "bearing_x", "bearing_y", "bearing_z"),
]
FORMULA = ("=", "+", "-", "@", "'")  # A spreadsheet takes such text for a formula, unless ' leads.

Write = Callable[[Step], None]


@contextmanager
def _table(path: Path) -> Iterator[Write]:
    def write(step: Step) -> None:
        if not (step.shot and isinstance(step.output, Answer)):
            return
        for e in step.output.estimates:
            name = "'" + e.id if e.id.lstrip().startswith(FORMULA) else e.id
            rest = e.score, e.box_certainty, *e.side_certainty, *e.side_stddev
            table.writerow(
                [
                    *(step.shot.number, step.shot.stamp, name),
                    *(f"{value:.2f}" for value in e.box),
                    *(f"{e.certainty:.4f}", e.state.name),
                    *(f"{value:.3f}" for value in (*rest, e.range, e.range_stddev)),
                    *(f"{value:.5f}" for value in e.bearing),
                ]
            )

    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(COLUMNS)
        yield write


@contextmanager
def _video(path: Path, fps: float, plotted: str | None) -> Iterator[Write]:
    def write(step: Step) -> None:
        if not (step.shot and isinstance(step.output, Answer)):
            return
        estimates = step.output.estimates
        picture = draw(step.shot.frame.bgr(), estimates)
        if plotted is not None:
            chosen = (estimate for estimate in estimates if plotted in ("", estimate.id))
            picture = beside_distributions(picture, next(chosen, None))
        video.write(picture)

    with closing(VideoWriter(path, fps)) as video:
        yield write


@contextmanager
def _bag(path: Path, metadata: RunMetadata) -> Iterator[Write]:
    def write(step: Step) -> None:
        for topic, message in messages.outgoing(step.output):
            bag.write(f"{metadata['node']}/{topic}", step.time, message)

    messages = Messages(TYPES)
    with writing_bag(path) as bag:
        yield write
        bag.note("uast_ros", json.dumps(metadata))


def open_results(
    path: Path, metadata: RunMetadata, plotted: str | None
) -> AbstractContextManager[Write]:
    """A video shows the distributions of the target `plotted`; if that is empty, of the first."""
    if path.suffix.lower() == ".csv":
        return _table(path)
    if path.suffix.lower() == ".mcap":
        return _bag(path, metadata)
    return _video(path, metadata["fps"], plotted)
