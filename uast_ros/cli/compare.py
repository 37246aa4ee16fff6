"""`uast compare`. The bag library is imported only when it runs."""

from __future__ import annotations

import argparse
import json
import logging
import math
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from uast_ros.cli import options as common
from uast_ros.cli.status import Status
from uast_ros.errors import InputError, UastError
from uast_ros.media.run_metadata import metadata_file, read_metadata

if TYPE_CHECKING:
    from uast_ros.comparison.judging import Comparison
    from uast_ros.comparison.summary import Summary

log = logging.getLogger(__name__)

IGNORABLE = {"range": ["range"], "bearing": ["bearing"], "world": ["position", "velocity"]}


def share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"{text} is not from 0 to 1")
    return float(text)


def amount(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a number from 0 up")
    return float(text)


def count(text: str) -> int:
    amount(text)
    return int(text)


# Each option's name, type, default, placeholder and help.
TOLERANCES = [
    ("--min-iou", share, None, "0..1", "of the two boxes (default: 0.9; with labels, 0.5)"),
    ("--max-certainty-change", share, 0.05, "0..1", ""),
    ("--max-range-change", share, 0.05, "0..1", "a share of the reference's range"),
    ("--max-bearing-change", amount, 0.5, "DEGREES", ""),
    ("--max-position-change", amount, 0.25, "METRES", "in the world frame"),
    ("--max-velocity-change", amount, 0.5, "M/S", "in the world frame"),
    ("--max-differing", share, 0.0, "0..1", "the share of a target's frames that may differ"),
    (
        "--max-false-confident",
        share,
        None,
        "0..1",
        "with labels: of the frames off the target, the share that may be TRACKING",
    ),
    ("--max-wrong-spell", count, None, "FRAMES", "with labels: how many of those in a row"),
]


def register(commands: common.Commands) -> None:
    parser = common.add_command(commands, "compare", compare)
    parser.epilog = "Exit status: 0 the same, 1 regression, 2 error, 3 partial input."
    parser.add_argument(
        "run_path", type=Path, metavar="RUN", help="a CSV, a bag, or a folder of them"
    )
    parser.add_argument("reference", type=Path, metavar="REFERENCE", help="another, or labels")
    parser.add_argument("--id", help="compare only this target")
    common.add_node_option(parser)
    limits = parser.add_argument_group("tolerances")
    for name, kind, default, metavar, text in TOLERANCES:
        usual = "" if default is None else f" (default: {default:g})"
        limits.add_argument(name, type=kind, default=default, metavar=metavar, help=text + usual)
    limits.add_argument(
        "--ignore", action="append", default=[], choices=IGNORABLE, help="repeat it for several"
    )
    limits.add_argument("--allow-partial", action="store_true", help="pass on the shared frames")
    outputs = parser.add_argument_group("outputs")
    outputs.add_argument("--json", type=Path, metavar="FILE")
    outputs.add_argument("--junit", type=Path, metavar="FILE")
    outputs.add_argument("--report", type=Path, metavar="FILE", help="one HTML page")
    outputs.add_argument("--input", type=Path, help="for its pictures (default: the run's own)")
    outputs.add_argument("--image", default="", metavar="TOPIC", help="the camera in that input")
    common.add_overwrite_option(parser)


def compare(options: argparse.Namespace) -> int:
    """Hold a run against an earlier one, or against labels; or a folder of runs against another."""
    from uast_ros.comparison import folders, summary

    # A single run is handled as a folder's would be, under the empty name.
    sides = options.run_path, options.reference
    several = all(map(folders.holds_runs, sides))
    matches = folders.pair_by_name(*sides) if several else {"": folders.Match(*sides)}
    _check_outputs(options, [path for match in matches.values() for path in match if path])
    summaries, details, error = {}, {}, None
    try:
        if several and not any(map(all, matches.values())):
            raise InputError(
                f"nothing to compare: no run in {sides[0]} has a namesake in {sides[1]}"
            )
        for name, (run, reference) in matches.items():
            summaries[name], details[name] = _outcome(name, run, reference, options)
            for line in summary.as_lines(summaries[name]):
                print(f"{name}: {line}" if several else line)
    except (UastError, OSError) as raised:
        summaries[""], error = summary.not_compared("error", raised), raised
    verdict = summary.worst_verdict(summaries.values())
    if options.json:
        outcome = summaries.get("") or {"verdict": verdict, "runs": summaries}
        options.json.write_text(json.dumps(outcome, indent=2) + "\n")
    if options.junit:
        options.junit.write_text(summary.as_junit(summaries), encoding="utf-8")
    if options.report:
        from uast_ros.comparison.page import as_page

        options.report.write_text(as_page(summaries, details), encoding="utf-8")
    if error:
        raise error
    if several:
        print(summary.tally(summaries))
    return Status.FAILED if verdict == "error" else Status[verdict.upper()]


def _check_outputs(options: argparse.Namespace, paths: Iterable[Path]) -> None:
    outputs = list(filter(None, (options.json, options.junit, options.report)))
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("--json, --junit and --report each need a file of their own")
    inputs = list(filter(None, [options.input]))
    for path in paths:
        inputs += [path, metadata_file(path)]
        with suppress(InputError):  # A damaged record is reported later, in the outputs too.
            inputs.append(Path(read_metadata(path).get("input", path)))
    for path in outputs:
        common.check_output(path, options.overwrite, *inputs)


def _outcome(
    name: str, run: Path | None, reference: Path | None, options: argparse.Namespace
) -> tuple[Summary, str]:
    """One run's summary, and its part of the report. In a folder, an error spares the others."""
    from uast_ros.comparison import summary

    if run is None or reference is None:
        folder = options.reference if run else options.run_path
        cause = f"{folder} has nothing to match {run or reference}"
        return summary.not_compared("ok" if options.allow_partial else "partial", cause), ""
    try:
        comparison = _compared(run, reference, options)
    except (UastError, OSError) as error:
        if not name:
            raise
        return summary.not_compared("error", error), ""
    outcome = summary.summarised(comparison)
    return outcome, _details(name, comparison, outcome, options) if options.report else ""


def _compared(run_path: Path, reference_path: Path, options: argparse.Namespace) -> Comparison:
    from uast_ros.comparison import judging
    from uast_ros.comparison.differences import Tolerances
    from uast_ros.comparison.runs import read_run

    run, reference = read_run(run_path, options.node), read_run(reference_path, options.node)
    tolerances = Tolerances(*(getattr(options, name) for name in Tolerances._fields))
    if options.min_iou is None:
        tolerances = tolerances._replace(min_iou=0.5 if reference.labels else 0.9)
    ignored = [quantity for name in options.ignore for quantity in IGNORABLE[name]]
    return judging.compare(run, reference, tolerances, options.id, ignored, options.allow_partial)


def _details(
    name: str, comparison: Comparison, outcome: Summary, options: argparse.Namespace
) -> str:
    from uast_ros.comparison import folders, page, thumbnails

    run, exhibits, pictures = comparison.run, thumbnails.exhibits(comparison), {}
    footage = options.input or Path(run.metadata.get("input", run.path))
    if name and options.input:  # It is then a folder of inputs, named like the runs.
        footage = next(
            (p for p in sorted(footage.glob("*")) if folders.name_of(p) == name), footage / name
        )
    image = options.image or run.metadata.get("topics", {}).get("image", "")
    try:
        if exhibits and (footage != run.path or run.answers):  # A bag may hold its own frames.
            pictures = thumbnails.thumbnails(comparison, [e.pair for e in exhibits], footage, image)
    except (UastError, OSError) as error:
        log.warning("the report has no pictures of %s: %s; see --input", run.path, error)
    return page.details_of(comparison, outcome, exhibits, pictures)
