"""`uast track`. The bag library is imported only when it runs."""

from __future__ import annotations

import argparse
from pathlib import Path

from uast_ros.cli import options as common
from uast_ros.errors import InputError
from uast_ros.media.video import CODECS

SUFFIXES = (".csv", ".mcap", *CODECS)


def register(commands: common.Commands) -> None:
    parser = common.add_command(commands, "track", track)
    parser.add_argument(
        "inputs", nargs="+", type=Path, metavar="INPUT", help="a bag, a video or an image folder"
    )
    parser.add_argument(
        "--box",
        action="append",
        default=[],
        metavar="[ID=]X,Y,W,H[@SECONDS]",
        help="a target: left, top, width, height, in the first frame or this long after it; "
        "repeat it for several (default: a bag's recorded events)",
    )
    outputs = parser.add_mutually_exclusive_group(required=True)
    outputs.add_argument(
        "--output",
        action="append",
        type=Path,
        metavar="FILE",
        help=f"a table, a bag or an annotated video ({' '.join(SUFFIXES)}); repeat it for several",
    )
    outputs.add_argument(
        "--output-dir", type=Path, metavar="FOLDER", help="for outputs named after their inputs"
    )
    parser.add_argument(
        "--format",
        action="append",
        type=lambda text: text.lower().lstrip("."),
        choices=[suffix[1:] for suffix in SUFFIXES],
        help="of the files in --output-dir (default: csv); repeat it for several",
    )
    parser.add_argument(
        "--distributions",
        nargs="?",
        const="",
        metavar="ID",
        help="in a video, plot the four sides of this target (default: the first) beside the frame",
    )
    parser.add_argument("--jobs", type=int, help="inputs at a time (default: one for each core)")
    parser.add_argument("--fps", type=float, help="a video's frame rate (folders: 30)")
    parser.add_argument("--params-file", type=Path, metavar="FILE", help="the node's; options win")
    common.add_overwrite_option(parser)
    bags = parser.add_argument_group("bags")
    for name in ("--image", "--camera-info", "--depth"):
        bags.add_argument(name, default="", metavar="TOPIC", help="where the bag leaves doubt")
    bags.add_argument(
        "--candidates", default="", metavar="TOPIC", help="a detector's boxes, to start a target on"
    )
    common.add_node_option(bags)
    bags.add_argument(
        "--as-flown", action="store_true", help="keep to the frames that the recorded node took"
    )
    common.add_tracker_options(parser)
    parser.set_defaults(**dict.fromkeys(common.TRACKER_OPTIONS))  # The file's, unless given.


def track(options: argparse.Namespace) -> int:
    """Follow targets through bags, videos or folders of images."""
    from uast_ros.cli.batch import run_each
    from uast_ros.cli.track_one import track_one
    from uast_ros.media.run_metadata import metadata_file

    if options.output and (options.format or len(options.inputs) > 1):
        raise InputError("several inputs, and --format, go with --output-dir")
    if options.jobs is not None and options.jobs < 1:
        raise InputError(f"--jobs is at least 1, not {options.jobs}")
    jobs = [(options, source, _outputs(source, options)) for source in options.inputs]
    writers: dict[Path, Path] = {}
    for _, source, outputs in jobs:
        for path in outputs:
            if path.suffix.lower() not in SUFFIXES:
                raise InputError(f"{path}: an output's name ends in one of {', '.join(SUFFIXES)}")
            if path in writers:
                raise InputError(f"{writers[path]} and {source} would both be written to {path}")
            writers[path] = source
    if options.distributions is not None and all(p.suffix.lower() not in CODECS for p in writers):
        raise InputError("--distributions draws in a video: add an output such as run.mp4")
    for path in (*writers, *map(metadata_file, writers)):
        common.check_output(path, options.overwrite, *options.inputs)
    return track_one(*jobs[0]) if len(jobs) == 1 else run_each(track_one, jobs, options.jobs)


def _outputs(source: Path, options: argparse.Namespace) -> list[Path]:
    name = source.resolve().name if source.is_dir() else source.stem
    named = (options.output_dir / f"{name}.{kind}" for kind in options.format or ["csv"])
    return list({path.resolve(): path for path in options.output or named}.values())
