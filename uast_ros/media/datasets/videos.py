"""Data sets of videos."""

from __future__ import annotations

import gzip
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from uast_ros.boxes import Array, Box
from uast_ros.errors import InputError
from uast_ros.media import clips
from uast_ros.media.datasets.common import Label, Picture, masked, paired, xml_labels
from uast_ros.media.footage import find_sequences
from uast_ros.media.images import image_files, read_image
from uast_ros.media.tables import number_rows, split_fields
from uast_ros.media.video import VIDEO_SUFFIXES, Video

T = TypeVar("T")

# Frames kept of a clip, as training holds them all in memory.
GOT10K_FRAMES = 20
LASOT_FRAMES = 100
VID_FRAMES = 20
YOUTUBE_FRAMES = 4
FOOTAGE_FRAMES = 1000
LEAST_COVER = 4  # GOT-10k's grade for an object of which over 45% shows.


def thinned(frames: Sequence[T], most: int) -> list[T]:
    """Evenly spread from the first to the last."""
    places = np.linspace(0, len(frames) - 1, min(most, len(frames)))
    return [frames[round(place)] for place in places]


def _visible(labels: Array, most: int) -> list[int]:
    """Frames that show the target, thinned."""
    return thinned(np.flatnonzero(~np.isnan(labels[:, 0])).tolist(), most)


def footage(images: Path, labels: Path) -> Iterator[Picture]:
    """A team's own clips, as `uast eval` reads them. Both paths name their folder.

    Each clip is a category of its own: two may show the same object, so neither is a negative.
    """
    if images != labels:
        raise InputError("the footage layout keeps labels beside images: give one folder for both")
    for sequence in find_sequences(images):
        kept = set(_visible(sequence.labels, FOOTAGE_FRAMES))
        for index, (_, image, box) in enumerate(sequence):
            if index in kept:
                yield image, [Label(Box(*box.tolist()), sequence.name, sequence.name)]


def davis(images: Path, labels: Path) -> Iterator[Picture]:
    """DAVIS and YouTube-VOS: a folder per clip, and PNG masks with a colour per object."""
    for clip in sorted(path for path in images.iterdir() if path.is_dir()):
        for image, path in paired(clip, labels / clip.name, ".png"):
            colours = cv2.cvtColor(read_image(path), cv2.COLOR_BGR2BGRA).view("<u4")[..., 0]
            colours &= 0xFFFFFF
            found = [colour for colour in np.unique(colours[::4, ::4]) if colour]
            yield image, [masked(colours == c, track=f"{clip.name}/{c}") for c in found]


def mot(images: Path, labels: Path) -> Iterator[Picture]:
    """MOTChallenge: each sequence has img1/ and gt/gt.txt, with 1-based frames and pixels."""
    for path in sorted(labels.rglob("gt/gt.txt")):
        sequence = path.parent.parent.relative_to(labels)
        objects = defaultdict(list)
        for frame, track, x, y, w, h, counted, _, visibility, *_ in number_rows(path):
            if counted and not 0 <= visibility < 0.6:  # MOT15 gives -1: not known.
                label = Label(Box(x - 1, y - 1, w, h), "person", f"{sequence}/{track:g}")
                objects[int(frame)].append(label)
        for image in image_files(images / sequence / "img1"):
            yield image, objects[int(image.stem)]


def halmstad(images: Path, labels: Path) -> Iterator[Picture]:
    """The Halmstad drone videos, each with a MATLAB groundTruth object in NAME_LABELS.mat.

    The boxes have no identities, so a frame from each second is taken as a still.
    """
    from matio import load_from_mat

    for path in sorted(labels.rglob("*_LABELS.mat")):
        table = load_from_mat(path)["gTruth"].properties["any"]["LabelData"][0, 0].ravel()
        video = Video(images / str(path.relative_to(labels)).replace("_LABELS.mat", ".mp4"))
        for number, _, image in video.pictures():
            if number % round(video.fps) == 0 and number < len(table):
                boxes = [(name, b) for name in table.dtype.names[1:] for b in table[number][name]]
                yield image, [Label(Box(*box).moved(-1 - 1j), name) for name, box in boxes]


def _people(videos: Path, rows: Iterable[tuple[str, int, int, Array]]) -> Iterator[Picture]:
    """Rows are a clip's name, a person in it, a frame and a box, both 1-based. Neighbouring
    frames are nearly the same, so every other one is taken. Clips may be absent."""
    people: dict[str, dict[int, list[Label]]] = defaultdict(lambda: defaultdict(list))
    for clip, person, frame, box in rows:
        label = Label(Box(*box.tolist()).moved(-1 - 1j), "person", f"{clip}/{person}")
        people[clip][frame - 1].append(label)
    for path in sorted(videos.rglob("*.avi")):
        if path.stem in people:
            for number, _, image in Video(path).pictures():
                if number % 2 == 0:
                    yield image, people[path.stem][number]


def jhmdb(images: Path, labels: Path) -> Iterator[Picture]:
    """JHMDB's videos, and the boxes of its puppet masks as ActionTubes lists them in one file."""
    from scipy.io import loadmat

    table = loadmat(labels, simplify_cells=True)["annot"]
    rows = zip(table["video_id"], table["frame"].tolist(), table["bound"], strict=True)
    return _people(images, ((clip, 0, frame, box) for clip, frame, box in rows))


def ucf24(images: Path, labels: Path) -> Iterator[Picture]:
    """UCF101's videos, and finalAnnots.mat: a tube of boxes for each action in 24 classes."""
    from scipy.io import loadmat

    rows = (
        (Path(clip["name"]).name, person, frame, box)
        for clip in loadmat(labels, simplify_cells=True)["annot"]
        for person, tube in enumerate(np.atleast_1d(clip["tubes"]))
        for frame, box in enumerate(np.atleast_2d(tube["boxes"]), tube["sf"])
    )
    return _people(images, rows)


def _shown(clip: clips.Clip, most: int) -> Iterator[Picture]:
    for index in _visible(clip.labels, most):
        box = Box(*clip.labels[index].tolist())
        yield clip.frames.files[index], [Label(box, clip.category, clip.name)]


def got10k(images: Path, labels: Path) -> Iterator[Picture]:
    """GOT-10k: the folder of a split, and the list of the clips to take from it."""
    for clip in clips.got10k(images, labels, LEAST_COVER):
        if clip.withheld or "_test_" in clip.name.lower():
            raise InputError(f"{clip.name} is of GOT-10k's test set, which is not for training")
        yield from _shown(clip, GOT10K_FRAMES)


def lasot(images: Path, labels: Path) -> Iterator[Picture]:
    """LaSOT: the folder of all its clips, test clips too, and its training_set.txt."""
    if labels.name.lower() != "training_set.txt":
        raise InputError(
            "LaSOT's test clips lie among the others, so labels must be its training_set.txt"
        )
    for path in {images / clips.LASOT_TEST_LIST, labels.with_name(clips.LASOT_TEST_LIST)}:
        if path.exists() and (both := set(clips.listed(path)) & set(clips.listed(labels))):
            raise InputError(f"{min(both)} is also in {path}, so it is not for training")
    for clip in clips.lasot(images, labels):
        yield from _shown(clip, LASOT_FRAMES)


def imagenet_vid(images: Path, labels: Path) -> Iterator[Picture]:
    """ImageNet VID: a folder for each clip, and an XML file for each frame, as in DET."""
    for clip in sorted({path.parent.relative_to(labels) for path in labels.rglob("*.xml")}):
        for image, path in thinned(list(paired(images / clip, labels / clip, ".xml")), VID_FRAMES):
            yield image, xml_labels(path, origin=0, clip=str(clip))


def _segments(path: Path, videos: Container[str]) -> dict[tuple[str, ...], list[tuple[float, Box]]]:
    """For a video, class and object: the milliseconds at which it shows, and its box in shares."""
    segments: dict[tuple[str, ...], list[tuple[float, Box]]] = defaultdict(list)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as lines:
        for line, row in enumerate(map(split_fields, lines), 1):
            if row and row[0] in videos:
                try:
                    video, time, _, category, number, presence, *sides = row
                    left, right, top, bottom = map(float, sides[:4])
                    if presence.lower() == "present":
                        box = Box.between((left, top), (right, bottom))
                        segments[video, category, number].append((float(time), box))
                except ValueError:
                    raise InputError(f"line {line} is no detection row: {','.join(row)}") from None
    return segments


def youtube_bb(images: Path, labels: Path) -> Iterator[Picture]:
    """YouTube-BB: whole videos, named by their ids, and a detection CSV. Videos may be absent."""
    videos = {p.stem: p for p in images.rglob("*") if p.suffix.lower() in VIDEO_SUFFIXES}
    for (video, category, number), boxes in _segments(labels, videos).items():
        # Labels are a second apart in videos of many minutes, so seeking beats reading through.
        file = Video(videos[video])
        for milliseconds, box in thinned(sorted(boxes), YOUTUBE_FRAMES):
            if (image := file.picture_at(milliseconds / 1000)) is not None:
                track = f"{video}/{category}/{number}"
                yield image, [Label(box.scaled(*image.shape[1::-1]), category, track)]
