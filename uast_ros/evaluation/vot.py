"""VOT, whose toolkit runs the experiment and talks to the tracker's process in TraX."""

from __future__ import annotations

import math
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from uast_ros.boxes import Box
from uast_ros.errors import InputError
from uast_ros.evaluation.runner import TrackerLike
from uast_ros.media.images import read_image
from uast_ros.media.video import DEFAULT_FPS

NAME = "uast"  # Of the tracker, in the toolkit's results.
EXPERIMENT = "baseline"
FIGURES = {"EAO": "eao", "A": "accuracy", "R": "failures"}


def upright(corners: Sequence[tuple[float, float]]) -> Box:
    """A turned box's bounds hold much background, so they are shrunk to its area."""
    points = np.array(corners, np.float32)
    bounds = Box.between(points.min(0).tolist(), points.max(0).tolist())
    return bounds.grown(math.sqrt(cv2.contourArea(points) / bounds.area)) if bounds.area else bounds


def serve(tracker: TrackerLike) -> None:
    """Answers a TraX client, on standard input and output, until it says to quit."""
    import trax

    with trax.Server([trax.Region.POLYGON], [trax.Image.PATH], tracker_name=NAME) as server:
        frames = 0
        while (request := server.wait()).type != trax.TraxStatus.QUIT:
            image = read_image(Path(request.image["color"].path()))
            if request.type == trax.TraxStatus.INITIALIZE:
                box, certainty, frames = upright(list(request.objects[0][0])), 1.0, 0
                tracker.clear()
                tracker.add(image, box, stamp=0.0)
            else:
                frames += 1
                estimate = tracker.update(image, frames / DEFAULT_FPS)[0]
                box, certainty = estimate.box, estimate.certainty
            server.status([(trax.Rectangle.create(*box), {"confidence": certainty})])


def results_folder(workspace: Path) -> Path:
    return workspace / "results" / NAME / EXPERIMENT


def baseline(folder: Path, command: Sequence[str]) -> tuple[int, dict[str, float]]:
    """Has the toolkit run and score `command`, a TraX server, in place of any earlier results.

    Gives the number of sequences and the figures. Unlike the `vot` command, these calls do not
    look for updates.
    """
    # Without the list, the toolkit would start to download the sequences.
    if not all((folder / name).is_file() for name in ("config.yaml", "sequences/list.txt")):
        raise InputError(
            f"{folder} is not a VOT workspace, with config.yaml and sequences/list.txt; "
            "`vot initialize vot2019/shortterm` makes one"
        )

    from attributee import AttributeException
    from vot import ToolkitException
    from vot.analysis import Measure
    from vot.experiment import run_experiment
    from vot.experiment.multirun import SupervisedExperiment
    from vot.tracker import Tracker
    from vot.workspace import Workspace

    try:
        workspace = Workspace.load(str(folder.resolve()))
        experiment = workspace.stack.experiments.get(EXPERIMENT)
        if not isinstance(experiment, SupervisedExperiment):
            raise InputError(f"{folder} has no {EXPERIMENT} with restarts, as VOT-2019's stack has")
        if results_folder(folder).exists():  # The toolkit would keep them.
            shutil.rmtree(results_folder(folder))
        tracker = Tracker(NAME, workspace.directory, shlex.join(command), "trax")
        sequences = list(workspace.dataset)
        run_experiment(experiment, tracker, sequences)
        figures = {}
        for analysis in experiment.analyses:
            values = analysis.run(experiment, [tracker], sequences)[0, 0]
            for measure, value in zip(analysis.describe(), values, strict=True):
                if isinstance(measure, Measure) and measure.abbreviation in FIGURES:
                    figures[FIGURES[measure.abbreviation]] = float(value)
    except (ToolkitException, AttributeException) as error:
        raise InputError(f"the VOT toolkit stopped in {folder}: {error}") from error
    return len(sequences), figures
