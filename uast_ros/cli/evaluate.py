"""`uast eval`, `uast calibrate` and `uast trax`."""

from __future__ import annotations

import argparse
import logging
import sys
from contextlib import redirect_stdout
from pathlib import Path

from tqdm import tqdm

from uast_ros.bundle import Bundle
from uast_ros.calibration import Calibration
from uast_ros.cli import options as common
from uast_ros.cli.status import Status
from uast_ros.errors import InputError
from uast_ros.evaluation import fitting, report, splits, vot
from uast_ros.evaluation.benchmarks import BENCHMARKS
from uast_ros.evaluation.metrics import Run
from uast_ros.evaluation.runner import run_trial
from uast_ros.evaluation.scenarios import LENGTH, SCENARIOS, STANDARD, SYNTHETIC, Trial, trials
from uast_ros.evaluation.submission import write_submission
from uast_ros.evaluation.synthetic.sprites import MIN_SIZE
from uast_ros.media.footage import Sequence, find_sequences
from uast_ros.tracking.tracker import Tracker

log = logging.getLogger(__name__)

VOT = "vot2019"
MAX_RUNS = 50  # Each has a tracker of its own in memory.


def register(commands: common.Commands) -> None:
    evaluating = common.add_command(commands, "eval", evaluate)
    calibrating = common.add_command(commands, "calibrate", calibrate)
    calibrating.add_argument("--output", required=True, type=Path, metavar="MODEL")
    calibrating.add_argument(
        "--lost-weight",
        type=float,
        default=fitting.LOST_WEIGHT,
        metavar="N",
        help="how many frames a lost one counts as in the fit (default: %(default)s)",
    )
    calibrating.add_argument(
        "--force",
        action="store_true",
        help="write the fit even if it is worse than the model's own",
    )
    for parser, scenarios, half in (
        (evaluating, STANDARD, splits.HELD_OUT),
        (calibrating, STANDARD + SYNTHETIC, splits.TUNING),
    ):
        parser.add_argument("footage", type=Path, help="a folder of labelled sequences")
        parser.add_argument("--scenarios", nargs="+", default=scenarios, choices=SCENARIOS)
        parser.add_argument(
            "--half",
            default=half,
            choices=[*splits.HALVES, "both"],
            help="of the synthetic scenes; nothing is fitted to held-out (default: %(default)s)",
        )
        parser.add_argument(
            "--runs",
            type=int,
            default=1,
            metavar="N",
            help="give the mean of N runs, all but one from a later frame and a jittered box",
        )
        parser.add_argument("--json", type=Path, metavar="FILE", help="each run's figures too")
        parser.add_argument("--plot", type=Path, metavar="FILE", help="the curves, as .png or .svg")
        common.add_overwrite_option(parser)
        common.add_tracker_options(parser)
    evaluating.add_argument(
        "--benchmark", choices=[*BENCHMARKS, VOT], help="use its layout, protocol and figures"
    )
    evaluating.add_argument(
        "--submission", type=Path, metavar="FILE", help="a .zip for GOT-10k's server"
    )
    common.add_tracker_options(common.add_command(commands, "trax", trax))


def evaluate(options: argparse.Namespace) -> None:
    """Measure accuracy, and how well certainty gates, on labelled footage."""
    if options.submission and options.benchmark != "got10k":
        raise InputError("--submission goes with --benchmark got10k")
    if options.benchmark and (options.scenarios is not STANDARD or options.runs != 1):
        raise InputError(
            "a benchmark has its own protocol: --scenarios and --runs do not go with it"
        )
    _check_outputs(options)
    if options.benchmark == VOT:
        _vot(options)
    elif options.benchmark:
        _one_pass(options)
    else:
        sequences, trackers = find_sequences(options.footage), _trackers(options)
        _report(_runs(_trials(sequences, options), trackers), trackers[0], options)


def trax(options: argparse.Namespace) -> None:
    """Be a tracker for the VOT toolkit, or another TraX client."""
    vot.serve(_persistent(options))


def calibrate(options: argparse.Namespace) -> Status:
    """Fit a model's certainty to labelled footage, and report it cross-validated."""
    if options.loop != "full":
        raise InputError("only the full loop has a calibration")
    if not 1 <= options.lost_weight <= 100:
        raise InputError(f"--lost-weight must be from 1 to 100, not {options.lost_weight}")
    common.check_output(options.output, options.overwrite)
    _check_outputs(options)
    sequences, trackers = find_sequences(options.footage), _trackers(options)
    if len(sequences) < 2:
        raise InputError("cross-validation needs at least two sequences")
    before, weight = _runs(_trials(sequences, options), trackers), options.lost_weight
    # The model's own calibration may have seen this footage, so it must not shape the fit.
    unfitted = Calibration()
    runs = [fitting.recalibrated(run, trackers[0].calibration, unfitted) for run in before]
    fold = splits.folds(sequence.name for sequence in sequences)
    after = fitting.cross_validated(runs, unfitted, fold, weight)
    print("Before, with the model's own calibration:")
    print(report.table(report.summaries(before)))
    print("\nAfter, with fits that have not seen the sequence:")
    _report(after, trackers[0], options)
    if _is_worse(before, after, weight) and not options.force:
        log.error(
            "%s was not written, as the new fit is worse than the model's own. "
            "Add more footage, or --force.",
            options.output,
        )
        return Status.REGRESSION
    fitted = fitting.fit(runs, unfitted, weight)
    Bundle.load(options.model).with_calibration(fitted).save(options.output)
    log.info("wrote %s", options.output)
    return Status.OK


def _is_worse(before: list[Run], after: list[Run], lost_weight: float) -> bool:
    """Prints the scores. Synthetic scenes can outnumber the footage, so it is also judged alone."""
    groups = {"all runs": (before, after)}
    if len(real := report.headline(before)) < len(before):
        groups["overall"] = real, report.headline(after)
    scores = {
        name: {
            when: fitting.brier_score(runs, lost_weight)
            for when, runs in zip(("before", "after"), both, strict=True)
        }
        for name, both in groups.items()
    }
    print("\nWeighted Brier score, where lower is better:", report.table(scores), sep="\n")
    return any(score["after"] > score["before"] for score in scores.values())


def _one_pass(options: argparse.Namespace) -> None:
    if options.submission:
        common.check_output(options.submission, options.overwrite)
    benchmark = BENCHMARKS[options.benchmark]
    clips = benchmark.clips(options.footage)
    withheld = any(clip.withheld for clip in clips)
    if withheld and (options.json or options.plot or not options.submission):
        raise InputError(
            f"{options.footage} has only the first label of each clip, so it gives no figures; "
            "ask for --submission FILE.zip alone"
        )
    tracker = _persistent(options)
    sequences = [Sequence(clip.name, clip.frames, clip.labels) for clip in clips]
    runs = _runs(trials(sequences, ["plain"]), [tracker])
    results = list(zip(clips, runs, strict=True))
    if options.submission:
        write_submission(results, options.submission)
        log.info("wrote %s", options.submission)
    if not withheld:
        figures = {"sequences": len(clips), **benchmark.score(results)}
        _report(runs, tracker, options, {options.benchmark: figures})


def _vot(options: argparse.Namespace) -> None:
    if options.plot:
        raise InputError(f"--plot does not go with {VOT}; the toolkit's `vot report` draws plots")
    if (earlier := vot.results_folder(options.footage)).exists() and not options.overwrite:
        raise InputError(f"{earlier} exists; move it, or add --overwrite")
    tracker = common.tracker_from(options)  # Fails here, not inside the toolkit.
    settings = {name: getattr(options, name) for name in common.TRACKER_OPTIONS}
    if Path(options.model).is_file():  # The toolkit starts the tracker in another folder.
        settings["model"] = Path(options.model).resolve()
    arguments = [f"--{name}={value}" for name, value in settings.items()]
    command = [sys.executable, "-m", "uast_ros.cli.main", "trax", *arguments]
    with redirect_stdout(sys.stderr):  # The toolkit prints its progress.
        count, figures = vot.baseline(options.footage, command)
    _report([], tracker, options, {VOT: {"sequences": count, **figures}})


def _persistent(options: argparse.Namespace) -> Tracker:
    """No benchmark restarts a target because it has been away for long."""
    tracker = common.tracker_from(options)
    tracker.reacquire_timeout = 0
    return tracker


def _check_outputs(options: argparse.Namespace) -> None:
    for path in filter(None, (options.json, options.plot)):
        common.check_output(path, options.overwrite)
    if options.plot:
        from uast_ros.evaluation import plots  # noqa: F401  Fails now, not after the runs.

        if options.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError(f"{options.plot}: a plot's name ends in .png, .svg or .pdf")


def _trackers(options: argparse.Namespace) -> list[Tracker]:
    """One for each run, so that a frame is decoded or rendered only once."""
    if not 1 <= options.runs <= MAX_RUNS:
        raise InputError(f"--runs must be from 1 to {MAX_RUNS}, not {options.runs}")
    return [common.tracker_from(options, warn=not run) for run in range(options.runs)]


def _trials(sequences: list[Sequence], options: argparse.Namespace) -> list[Trial]:
    scenarios = dict.fromkeys(options.scenarios)
    planned = trials(
        sequences, scenarios, splits.HALVES if options.half == "both" else [options.half]
    )
    possible = {trial.scenario for trial in planned}
    reasons = [
        f"{scenario} needs four videos, and a target of at least {MIN_SIZE} pixels in each half"
        if scenario in SYNTHETIC
        else f"{scenario} needs two sequences, one of at least {LENGTH} frames"
        for scenario in scenarios
        if scenario not in possible
    ]
    if not planned:
        raise InputError("; ".join(reasons))
    for reason in reasons:
        log.warning("left out: %s", reason)
    return planned


def _runs(planned: list[Trial], trackers: list[Tracker]) -> list[Run]:
    progress = tqdm(planned, unit=" trials", disable=None)
    return [run for trial in progress for run in run_trial(trial, trackers, range(len(trackers)))]


def _report(
    runs: list[Run],
    tracker: Tracker,
    options: argparse.Namespace,
    official: report.Columns | None = None,
) -> None:
    parts = [official and report.table(official), runs and report.as_text(runs)]
    print(*filter(None, parts), sep="\n\nBy the definitions of plain `uast eval`:\n")
    if options.json:
        metadata = {"model": options.model, "engine": tracker.engine_name, "loop": options.loop}
        options.json.write_text(report.as_json(runs, metadata, official))
    if options.plot:
        from uast_ros.evaluation.plots import plot

        plot({Path(options.model).stem: report.headline(runs)}, options.plot)
