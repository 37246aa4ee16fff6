"""A run's outputs: a CSV table, an annotated video, or a bag of the node's topics."""

from __future__ import annotations

import csv
import json
import posixpath
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from uast_ros.errors import InputError
from uast_ros.media.bags.records import TYPES
from uast_ros.media.bags.writer import writing_bag
from uast_ros.media.distributions import beside_distributions
from uast_ros.media.drawing import SIDES, draw
from uast_ros.media.run_metadata import RunMetadata, metadata_file, write_metadata
from uast_ros.media.video import VideoWriter
from uast_ros.pipeline.messages import Messages
from uast_ros.pipeline.outputs import Answer
from uast_ros.pipeline.world_track import WorldEstimate
from uast_ros.replay.session import Step

COLUMNS = [
    *("frame", "stamp", "id", "x", "y", "w", "h", "certainty", "state", "score", "box_certainty"),
    *(f"{side}_certainty" for side in SIDES),
    *(f"{side}_stddev" for side in SIDES),
    *("range", "range_stddev", "bearing_x", "bearing_y", "bearing_z"),
    *("world_x", "world_y", "world_z", "world_vx", "world_vy", "world_vz", "predicted"),
]
FORMULA = ("=", "+", "-", "@", "'")  # A spreadsheet takes such text for a formula, unless ' leads.

Write = Callable[[Step], None]


def _world_cells(estimate: WorldEstimate | None) -> list[str]:
    if estimate is None:
        return [*["nan"] * 6, "0"]
    values = *estimate.position, *estimate.velocity
    return [*(f"{value:.3f}" for value in values), str(int(estimate.predicted))]


@contextmanager
def _table(path: Path) -> Iterator[Write]:
    def write(step: Step) -> None:
        if not (step.shot and isinstance(step.output, Answer)):
            return
        placed = {w.target.id: w for w in step.output.world.targets} if step.output.world else {}
        for e in step.output.estimates:
            # The same mark keeps a reader from trimming the id.
            name = "'" + e.id if e.id.startswith(FORMULA) or e.id != e.id.strip() else e.id
            rest = e.score, e.box_certainty, *e.side_certainty, *e.side_stddev
            # csv quotes a carriage return only if its lines end with one.
            (quoted if "\r" in name else table).writerow(
                [
                    *(step.shot.number, step.shot.stamp, name),
                    *(f"{value:.2f}" for value in e.box),
                    *(f"{e.certainty:.4f}", e.state.name),
                    *(f"{value:.3f}" for value in (*rest, e.range, e.range_stddev)),
                    *(f"{value:.5f}" for value in e.bearing),
                    *_world_cells(placed.get(e.id)),
                ]
            )

    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file, lineterminator="\n")
        quoted = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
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
            bag.write(posixpath.join(metadata["node"], topic), step.time, message)

    messages = Messages(TYPES, metadata["node"])
    with writing_bag(path) as bag:
        yield write
        bag.note("uast_ros", json.dumps(metadata))


def _open(path: Path, metadata: RunMetadata, plotted: str | None) -> AbstractContextManager[Write]:
    if path.suffix.lower() == ".csv":
        return _table(path)
    if path.suffix.lower() == ".mcap":
        return _bag(path, metadata)
    return _video(path, metadata["fps"], plotted)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """A failed write, as on a full disk, does not say which file it was."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None


def _discard(file: ExitStack) -> None:
    """Closes a draft that is not wanted. An error here would hide the one that ended the run."""
    with suppress(OSError, InputError):
        file.close()


@contextmanager
def _draft(path: Path) -> Iterator[Path]:
    """Where to write first. A pipe or device cannot be replaced, so its draft is a link to it."""
    is_stream = path.exists() and not path.is_file()
    beside = path if is_stream else path.resolve()
    with TemporaryDirectory(prefix=f".{path.name}.", dir=beside.parent) as folder:
        draft = Path(folder, path.name)
        if is_stream:
            draft.symlink_to(path.absolute())
        yield draft


@contextmanager
def open_results(paths: list[Path], metadata: RunMetadata, plotted: str | None) -> Iterator[Write]:
    """Writes drafts, which replace `paths` only once all are whole, so a failure loses nothing.

    Each gets `metadata` as it stands when the block ends. A video shows the distributions of the
    target `plotted`; if that is empty, of the first.
    """

    def write(step: Step) -> None:
        for path, write_one in writers.items():
            with _naming(path):
                write_one(step)

    drafts, writers, files = {}, {}, {}
    with ExitStack() as stack:
        for path in paths:
            with _naming(path):
                drafts[path] = stack.enter_context(_draft(path))
                files[path] = ExitStack()
                stack.callback(_discard, files[path])
                writers[path] = files[path].enter_context(_open(drafts[path], metadata, plotted))
        yield write
        for path, draft in drafts.items():
            with _naming(path):
                files[path].close()
                write_metadata(draft, metadata)
        for path, draft in drafts.items():
            with _naming(path):
                if not draft.is_symlink():
                    draft.replace(path.resolve())
                shutil.move(metadata_file(draft), metadata_file(path))
