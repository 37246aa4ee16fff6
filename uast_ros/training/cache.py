"""A data set's patches on disk, so that they are cut only once.

A data folder may come from anyone, so the cache is a safetensors file: it holds only arrays, and
reading it cannot run code.
"""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Callable
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from uast_ros.boxes import Array
from uast_ros.errors import InputError
from uast_ros.files import replacing
from uast_ros.media.datasets.videos import thinned
from uast_ros.training.patches import WINDOW, Patch, Track, cut_all, thumbnail
from uast_ros.training.recipe import DataSet

log = logging.getLogger(__name__)

CACHE_VERSION = 2  # Raise it when patches are cut or stored differently.
THUMBNAIL_FRAMES = 24
# Each is stored as all patches' values end to end, with a second array of their lengths.
COLUMNS = "jpeg", "outline", "category", "cutout_jpeg", "cutout_opacity", "cutout_outline"
NO_CUTOUT = np.empty(0, np.uint8), np.empty(0, np.uint8), np.empty((0, 2), np.float32)


def load_tracks(dataset: DataSet, root: Path) -> list[Track]:
    """A data set's objects. They are cached under `root`, until its files change."""
    return _cached(_cache_file(dataset, root), lambda: _cut(dataset, root))


def load_thumbnails(dataset: DataSet, root: Path) -> list[Track]:
    """The same objects as small pictures, and fewer of a long track's."""

    def shrunk() -> list[Track]:
        tracks = load_tracks(dataset, root)
        return [[thumbnail(p) for p in thinned(track, THUMBNAIL_FRAMES)] for track in tracks]

    return _cached(_cache_file(dataset, root).with_suffix(".thumbnails.safetensors"), shrunk)


def _cache_file(dataset: DataSet, root: Path) -> Path:
    folders = [root / dataset.images, root / dataset.labels]
    for path in folders:
        if not path.exists():
            raise InputError(f"{path} is missing; `uast fetch` downloads the public data sets")
    files = sorted({path for folder in folders for path in (folder, *folder.rglob("*"))})
    state = [(str(path), path.stat().st_mtime_ns) for path in files]
    key = hashlib.sha256(repr((CACHE_VERSION, dataset.layout, WINDOW, folders, state)).encode())
    return root / "patches" / f"{key.hexdigest()[:16]}.safetensors"


def _cached(path: Path, make: Callable[[], list[Track]]) -> list[Track]:
    if path.exists():
        try:
            return read_tracks(path)
        except (SafetensorError, KeyError, ValueError, TypeError) as error:
            log.warning("%s is damaged (%s); cutting its patches again", path, error)
    tracks = make()
    write_tracks(tracks, path)
    return tracks


def _cut(dataset: DataSet, root: Path) -> list[Track]:
    tracks: dict[str, Track] = {}
    layout = f"the {dataset.layout} layout"
    try:
        for name, patch in cut_all(dataset, root):
            tracks.setdefault(name, []).append(patch)
    except (ValueError, LookupError, TypeError, SyntaxError) as error:
        raise InputError(f"{root / dataset.labels} is not in {layout}: {error}") from error
    if not tracks:
        raise InputError(f"{root / dataset.images} has no objects labelled in {layout}")
    return list(tracks.values())


def write_tracks(tracks: list[Track], path: Path) -> None:
    def row(patch: Patch) -> tuple[Array, ...]:
        category = np.frombuffer(patch.category.encode(errors="replace"), np.uint8)
        jpeg, opacity, outline = patch.cutout or NO_CUTOUT
        return patch.jpeg.ravel(), patch.outline, category, jpeg.ravel(), opacity.ravel(), outline

    arrays = {"track_lengths": np.array([len(track) for track in tracks])}
    rows = (row(patch) for track in tracks for patch in track)
    for name, values in zip(COLUMNS, zip(*rows, strict=True), strict=True):
        arrays[name] = np.concatenate(values)
        arrays[f"{name}_lengths"] = np.array([len(value) for value in values])
    with replacing(path) as draft:
        draft.write_bytes(save(arrays))


def read_tracks(path: Path) -> list[Track]:
    def column(name: str) -> list[Array]:
        ends = np.cumsum(arrays[f"{name}_lengths"]).tolist()
        return [arrays[name][start:end] for start, end in pairwise([0, *ends])]

    arrays = load_file(path)
    patches = (
        Patch(
            jpeg,
            outline,
            category.tobytes().decode(),
            (colour, alpha, edge) if len(alpha) else None,
        )
        for jpeg, outline, category, colour, alpha, edge in zip(*map(column, COLUMNS), strict=True)
    )
    return [list(islice(patches, length)) for length in arrays["track_lengths"].tolist()]
