"""One input of `uast track`, from opening it to its last output."""

from __future__ import annotations

import argparse
import logging
import signal
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing import parent_process
from pathlib import Path

from tqdm import tqdm

from uast_ros.cli.options import TRACKER_OPTIONS
from uast_ros.cli.status import Status
from uast_ros.errors import InputError
from uast_ros.media.bags.topics import CameraTopics, tracker_node
from uast_ros.media.source import open_source
from uast_ros.pipeline.outputs import Answer
from uast_ros.replay.parameter_file import read_parameter_file
from uast_ros.replay.results import open_results
from uast_ros.replay.schedule import typed_boxes
from uast_ros.replay.session import Session
from uast_ros.tracking.estimate import State

log = logging.getLogger(__name__)


@contextmanager
def _held_signals() -> Iterator[list[int]]:
    """Ctrl-C and SIGTERM are only noted, so that they never land in the middle of a write."""
    caught: list[int] = []
    with ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM):
            before = signal.signal(number, lambda number, _: caught.append(number))
            stack.callback(signal.signal, number, before)
        yield caught


def track_one(options: argparse.Namespace, path: Path, outputs: list[Path]) -> int:
    boxes = typed_boxes(options.box)
    topics = CameraTopics(options.image, options.camera_info, options.depth)
    with open_source(path, topics, options.fps) as source:
        node = tracker_node(source.bag, options.node) if source.bag else ""
        node = node or "/" + (options.node.strip("/") or "tracker")
        values = read_parameter_file(options.params_file, node) if options.params_file else {}
        values |= {k: v for k in TRACKER_OPTIONS if (v := getattr(options, k)) is not None}
        session = Session(source, values, boxes, node, options.as_flown, options.candidates)
        metadata, tracked = session.metadata(path), Counter[str]()
        hidden = True if parent_process() else None  # A batch has one bar for all its inputs.
        with (
            _held_signals() as stopped,
            open_results(outputs, metadata, options.distributions) as write,
            tqdm(total=source.length, unit=" frames", disable=hidden) as bar,
        ):
            for step in session.steps():
                write(step)
                if step.shot and isinstance(step.output, Answer):
                    for estimate in step.output.estimates:
                        tracked[estimate.id] += estimate.state is State.TRACKING
                    bar.update(step.shot.number + 1 - bar.n)
                    if stopped:
                        break
            problems = ["the run was interrupted"] if stopped else session.problems
            if not session.frames:
                raise InputError(f"{node} tracked none of the frames on {source.topics.image}")
            if not tracked and not stopped:
                raise InputError(
                    f"no target started in {path}: {'; '.join([*problems, 'give --box'])}"
                )
            metadata.update(frames=session.frames, problems=problems)
    for name, count in tracked.items():
        log.info("%s: %s is TRACKING on %d of %d frames", path, name, count, session.frames)
    if stopped:
        return Status.INTERRUPTED
    if options.distributions and options.distributions not in tracked:
        log.warning("%s has no target %r for --distributions", path, options.distributions)
    for problem in problems:
        log.warning("%s gave a partial run: %s", path, problem)
    return Status.PARTIAL if problems else Status.OK
