"""`uast compare`. The bag library is imported only when it runs."""

from __future__ import annotations

import argparse
import json
import logging
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uast_ros.cli import options as common
from uast_ros.cli.status import Status
from uast_ros.errors import InputError, UastError

if TYPE_CHECKING:
    from uast_ros.comparison.judging import Comparison

log = logging.getLogger(__name__)


def share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"{text} is not from 0 to 1")
    return float(text)


def register(commands: common.Commands) -> None:
    parser = common.add_command(commands, "compare", compare)
    parser.epilog = "Exit status: 0 the same, 1 regression, 2 error, 3 partial input."
    parser.add_argument("run_path", type=Path, metavar="RUN", help="a CSV or a bag")
    parser.add_argument("reference", type=Path, metavar="REFERENCE", help="another, or labels")
    parser.add_argument("--id", help="compare only this target")
    common.add_node_option(parser)
    limits = parser.add_argument_group("tolerances")
    for name, default, text in [
        ("--min-iou", None, "of a box with the reference's (default: 0.9; with labels, 0.5)"),
        ("--max-certainty-change", 0.05, "(default: 0.05)"),
        ("--max-differing", 0.0, "the share of a target's frames that may differ (default: 0)"),
    ]:
        limits.add_argument(name, type=share, default=default, metavar="0..1", help=text)
    limits.add_argument("--allow-partial", action="store_true", help="pass on the shared frames")
    outputs = parser.add_argument_group("outputs")
    outputs.add_argument("--json", type=Path, metavar="FILE")
    outputs.add_argument("--junit", type=Path, metavar="FILE")
    outputs.add_argument("--report", type=Path, metavar="FILE", help="one HTML page")
    outputs.add_argument("--input", type=Path, help="for its pictures (default: the run's own)")
    outputs.add_argument("--image", default="", metavar="TOPIC", help="the camera in that input")
    common.add_overwrite_option(parser)


def compare(options: argparse.Namespace) -> int:
    """Hold a run against an earlier one, or against labels."""
    from uast_ros.comparison import judging, summary
    from uast_ros.comparison.runs import read_run
    from uast_ros.media.run_metadata import metadata_file, read_metadata

    paths = options.run_path, options.reference
    inputs = [*paths, *map(metadata_file, paths), *filter(None, [options.input])]
    with suppress(InputError):  # A damaged record is reported below, in the outputs too.
        inputs += [Path(read_metadata(path).get("input", path)) for path in paths]
    outputs = list(filter(None, (options.json, options.junit, options.report)))
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("--json, --junit and --report each need a file of their own")
    for path in outputs:
        common.check_output(path, options.overwrite, *inputs)

    def write(outcome: summary.Summary) -> None:
        if options.json:
            options.json.write_text(json.dumps(outcome, indent=2) + "\n")
        if options.junit:
            options.junit.write_text(summary.as_junit(outcome), encoding="utf-8")

    try:
        run, reference = (read_run(path, options.node) for path in paths)
        usual = 0.5 if reference.labels else 0.9
        tolerances = judging.Tolerances(
            usual if options.min_iou is None else options.min_iou,
            options.max_certainty_change,
            options.max_differing,
        )
        comparison = judging.compare(run, reference, tolerances, options.id, options.allow_partial)
    except (UastError, OSError) as error:
        write(summary.failed(error))
        raise
    outcome = summary.summarised(comparison)
    print(*summary.as_lines(outcome), sep="\n")
    write(outcome)
    if options.report:
        _write_report(comparison, outcome, options)
    return Status[comparison.verdict.upper()]


def _write_report(
    comparison: Comparison, outcome: dict[str, Any], options: argparse.Namespace
) -> None:
    from uast_ros.comparison.page import as_page
    from uast_ros.comparison.thumbnails import thumbnails, worst_moments

    run, worst = comparison.run, worst_moments(comparison)
    footage = options.input or Path(run.about.get("input", run.path))
    image = options.image or run.about.get("topics", {}).get("image", "")
    try:
        pictures = thumbnails(comparison, worst, footage, image)
    except UastError as error:
        log.warning("the report has no pictures: %s; see --input", error)
        pictures = {}
    options.report.write_text(as_page(comparison, outcome, worst, pictures), encoding="utf-8")
