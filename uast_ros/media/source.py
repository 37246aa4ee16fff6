"""The frames of a bag, a video or a folder of images, each with its header."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from uast_ros.errors import FrameError, InputError
from uast_ros.frame import Frame
from uast_ros.media.bags.bag import Bag, is_bag
from uast_ros.media.bags.records import TYPES, Record, to_time
from uast_ros.media.bags.topics import CameraTopics, camera_topics
from uast_ros.media.camera_messages import CameraDecoder, Decoded, nanoseconds
from uast_ros.media.images import image_files
from uast_ros.media.video import DEFAULT_FPS, Video


class Shot(NamedTuple):
    """A frame, with its place in the input."""

    number: int  # From 0, counting frames that cannot be read too.
    time: int  # When it was recorded, in nanoseconds.
    header: Any
    frame: Frame

    @property
    def stamp(self) -> int:
        return nanoseconds(self.header.stamp)

    @property
    def size(self) -> tuple[int, int]:
        return self.frame.width, self.frame.height


class SideMessage(NamedTuple):
    """A message beside the frames, such as a depth image."""

    topic: str
    time: int  # When it was recorded, in nanoseconds.
    message: Any


class VideoSource:
    bag, topics = None, CameraTopics()

    def __init__(self, path: Path, fps: float | None) -> None:
        self._video = Video(path, fps)
        self.length, self.fps = self._video.length, self._video.fps

    @property
    def problems(self) -> list[str]:
        return self._video.problems

    def read(self, *side_topics: str) -> Iterator[Shot | SideMessage]:
        """A video has only frames."""
        return self.shots()

    def shots(self) -> Iterator[Shot]:
        for number, stamp, image in self._video.stored_pictures():
            header = TYPES.Header(stamp=to_time(stamp), frame_id="camera")
            yield Shot(number, stamp, header, Frame.from_array(image, stamp / 1e9))


class BagSource:
    def __init__(self, bag: Bag, topics: CameraTopics) -> None:
        self.bag, self.topics = bag, camera_topics(bag, topics)
        self.length = bag.counts[self.topics.image]
        times = [record.time for record in islice(bag.records(self.topics.image), 10)]
        gaps = [b - a for a, b in pairwise(times) if 1e6 < b - a < 1e10]
        self.fps = round(1e9 / statistics.median(gaps), 2) if gaps else DEFAULT_FPS
        self._skipped, self._why = 0, ""

    @property
    def problems(self) -> list[str]:
        skipped = f"skipped {self._skipped} of its messages; the first because {self._why}"
        return self.bag.problems + [skipped] * bool(self._skipped)

    def shots(self) -> Iterator[Shot]:
        return (item for item in self.read() if isinstance(item, Shot))

    def read(self, *side_topics: str) -> Iterator[Shot | SideMessage]:
        """The frames, and between them the messages of these topics, in recorded order."""
        decoder, numbering, self._skipped = CameraDecoder(TYPES.Header), _Numbering(), 0
        index, time = -1, 0

        def shots(pictures: list[Decoded]) -> Iterator[Shot]:
            for picture in pictures:
                frame = picture.frame()
                yield Shot(numbering.next(picture.number), time, picture.header, frame)

        for record in _images_last(self.bag, self.topics.image, side_topics):
            is_image, time = record.topic == self.topics.image, record.time
            index += is_image
            try:
                if is_image:
                    yield from shots(decoder.decode(record.message(), index))
                else:
                    yield SideMessage(record.topic, time, record.message())
            except FrameError as error:
                self._skip(str(error))
                numbering.after_loss |= is_image
        try:
            yield from shots(decoder.finish())
        except FrameError as error:
            self._skip(str(error))
        if numbering.last < 0 and not self._skipped:
            self._skip(f"the video on {self.topics.image} has no key frame")

    def _skip(self, why: str) -> None:
        self._why = self._why or why
        self._skipped += 1


class _Numbering:
    """Numbers the frames in the order in which they are shown, counting those that were lost.

    A message's index will not do: a recording of a video stream begins at its first key frame,
    and a stream may send its pictures out of order.
    """

    def __init__(self) -> None:
        self.last = self._last_index = -1
        self.after_loss = False

    def next(self, index: int) -> int:
        self.last += max(index - self._last_index, 1) if self.after_loss else 1
        self._last_index, self.after_loss = index, False
        return self.last


def _images_last(bag: Bag, image: str, side_topics: tuple[str, ...]) -> Iterator[Record]:
    """Of messages recorded at one time, the image comes last, so that it has its depth."""
    held = None
    for record in bag.records(image, *side_topics):
        if held and (record.topic == image or record.time > held.time):
            yield held
            held = None
        if record.topic == image:
            held = record
        else:
            yield record
    if held:
        yield held


Source = VideoSource | BagSource


@contextmanager
def open_source(path: Path, topics: CameraTopics, fps: float | None = None) -> Iterator[Source]:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if not is_bag(path) or (image_files(path) and not (path / "metadata.yaml").exists()):
        if any(topics):
            raise InputError(f"{path} is not a bag, so it has no topics to choose from")
        yield VideoSource(path, fps)
    elif fps is not None:
        raise InputError(f"{path} is a bag, whose frames have their own stamps: leave out --fps")
    else:
        with closing(Bag(path)) as bag:
            yield BagSource(bag, topics)
