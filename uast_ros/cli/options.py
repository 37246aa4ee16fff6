"""Options and checks that several subcommands share."""

from __future__ import annotations

import argparse
import logging
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

from uast_ros.engines.select import PRECISIONS
from uast_ros.errors import InputError
from uast_ros.media.images import IMAGE_SUFFIXES
from uast_ros.tracking.tracker import LOOPS, Tracker

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

TRACKER_OPTIONS = ("model", "device", "precision", "threads", "loop")
# The files that make up an input folder.
RECORDED = {".mcap", ".db3", ".db3-wal", ".bag", ".active", ".zstd", ".yaml", *IMAGE_SUFFIXES}


def parse(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> argparse.Namespace:
    """argparse would take a box that begins left of the image, -5,0,9,9, for an option."""
    return parser.parse_args([f" {a}" if re.match(r"-[\d.]+,", a) else a for a in arguments])


def add_command(
    commands: Commands, name: str, run: Callable[[argparse.Namespace], int | None]
) -> argparse.ArgumentParser:
    """The function's docstring is the command's help."""
    parser = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
    parser.set_defaults(run=run)
    return parser


def add_tracker_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("tracker")
    group.add_argument("--model", default="default", help="a shipped model's name, or a file")
    group.add_argument("--device", default="auto", help="auto (default), cpu, cuda or cuda:N")
    group.add_argument("--precision", default="auto", choices=PRECISIONS)
    group.add_argument("--threads", default=1, type=int, help="CPU threads, for several targets")
    group.add_argument("--loop", default="full", choices=LOOPS, help="paper is Algorithm 1 alone")


def tracker_from(options: argparse.Namespace, warn: bool = True) -> Tracker:
    tracker = Tracker(
        options.model,
        options.device,
        options.threads,
        precision=options.precision,
        loop=options.loop,
    )
    for warning in tracker.device_warning, tracker.calibration_warning:
        if warn and warning:
            logging.getLogger(__name__).warning(warning)
    return tracker


def add_overwrite_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace an existing output")


def add_node_option(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--node", default="", metavar="NAME", help="the tracker's, as /ns/tracker")


def check_output(path: Path, overwrite: bool, *sources: Path) -> None:
    """Refuses, before any work is done, an output that would destroy something."""
    if path.exists():
        for source in sources:
            parts = (file for file in source.glob("*") if file.suffix.lower() in RECORDED)
            if any(map(path.samefile, filter(Path.exists, [source, *parts]))):
                raise InputError(f"{path} is the input, or part of it; choose another output")
        if not overwrite:
            raise InputError(f"{path} exists; choose another name, or add --overwrite")
    path.parent.mkdir(parents=True, exist_ok=True)
