"""Pairs the runs in two folders by name."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from uast_ros.media.bags.bag import is_bag
from uast_ros.media.bags.file import FILE_NAME, FileName
from uast_ros.media.run_metadata import metadata_file

RUN_SUFFIXES = ".csv", ".tsv"
LABELS = "groundtruth.txt"


class Match(NamedTuple):
    """A run and its reference. One is None where its folder has nothing of that name."""

    run: Path | None
    reference: Path | None


def name_of(path: Path) -> str:
    """The name that `uast track --output-dir` gives to this input's outputs."""
    return path.name if path.is_dir() else path.stem


def holds_runs(path: Path) -> bool:
    """Whether this is a folder of runs, and not a file or one bag's folder."""
    if not path.is_dir() or (path / "metadata.yaml").exists():
        return False
    # A bag that was never closed has no metadata.yaml. Its files are numbered parts of one name.
    files = [file for file in path.iterdir() if FILE_NAME.fullmatch(file.name)]
    return (
        len({file.name.rpartition("_")[0] for file in files}) != 1
        or any(FileName.of(file).part < 0 or metadata_file(file).exists() for file in files)
        or any(file.suffix.lower() in RUN_SUFFIXES for file in path.iterdir())
    )


def pair_by_name(runs: Path, references: Path) -> dict[str, Match]:
    ours, others = _entries(runs, labels=False), _entries(references, labels=True)
    return {name: Match(ours.get(name), others.get(name)) for name in sorted(ours | others)}


def _entries(folder: Path, labels: bool) -> dict[str, Path]:
    """Where a run was written in several formats, a table is taken, as it is the quickest read."""
    paths = sorted(folder.glob("[!.]*"))
    found = {name_of(path): path for path in paths if is_bag(path)}
    if labels:
        found |= {path.name: path / LABELS for path in paths if (path / LABELS).is_file()}
    for suffix in (".txt", *RUN_SUFFIXES) if labels else RUN_SUFFIXES:
        found |= {p.stem: p for p in paths if p.suffix.lower() == suffix and p.is_file()}
    return found
