"""Reading and writing videos. A folder of images reads as a video too."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from uast_ros.boxes import Array
from uast_ros.errors import FrameError, InputError
from uast_ros.frame import Frame
from uast_ros.media.images import image_files, read_frame_image

if TYPE_CHECKING:
    from uast_ros.media.video_file import VideoEncoder

DEFAULT_FPS = 30.0
CODECS = {".mp4": "libx264", ".mkv": "libx264", ".mov": "libx264", ".avi": "mjpeg"}
VIDEO_SUFFIXES = {*CODECS, ".webm", ".m4v", ".mpg", ".mpeg", ".ts", ".mts", ".h264", ".h265"}


class Picture(NamedTuple):
    number: int  # From 0. Frames that cannot be read are counted too.
    stamp: int  # In nanoseconds.
    pixels: Array


class Video:
    """Iterates over (stamp in nanoseconds, 8-bit BGR picture), one at a time.

    Frames that cannot be read are left out, and `problems` then says so. `fps` replaces the
    file's own timing; an image folder without it runs at 30 frames a second.
    """

    def __init__(self, path: Path, fps: float | None = None) -> None:
        if not path.exists():
            raise InputError(f"{path} does not exist")
        if fps is not None and not 0 < fps < math.inf:
            raise InputError(f"the frame rate must be positive, not {fps}")
        self.path, self._own_timing = path, fps is None
        self.problems: list[str] = []  # Of the frames that have been read so far.
        self.files: list[Path] = []  # Of an image folder.
        if path.is_dir():
            self.files = image_files(path)
            if not self.files:
                raise InputError(f"{path} holds no images")
            self.length, self.fps = len(self.files), fps or DEFAULT_FPS
        else:
            from uast_ros.media.video_file import VideoFile

            self._file = file = VideoFile(path)
            self.length = round(file.seconds * file.fps)  # As the file states it; it may be 0.
            self.fps = fps or (file.fps if 0 < file.fps < 1000 else DEFAULT_FPS)

    def __iter__(self) -> Iterator[tuple[int, Array]]:
        return ((picture.stamp, picture.pixels) for picture in self.pictures())

    def pictures(self) -> Iterator[Picture]:
        """Yields 8-bit BGR pictures with their numbers."""
        return as_bgr(self.stored_pictures())

    def stored_pictures(self) -> Iterator[Picture]:
        """As `pictures`, but grey stays grey and 16 bits stay 16 bits, for a `Frame`."""
        self.problems, picture = [], None
        for picture in self._from_images() if self.files else self._from_file():
            yield picture
        if picture is None:
            cause = "".join(f": {problem}" for problem in self.problems)
            raise InputError(f"{self.path} has no frame that can be read{cause}")

    def picture_at(self, seconds: float) -> Array | None:
        """Seeks to the frame that shows at this time in a file, and returns it as 8-bit BGR."""
        for stamp, pixels in filter(None, self._file.pictures(seconds)):
            if stamp is None or stamp / 1e9 + 0.5 / self.fps >= seconds:
                return Frame.from_array(pixels).bgr()
        return None

    def _read_image(self, path: Path) -> Array:
        return read_frame_image(path)

    def _from_images(self) -> Iterator[Picture]:
        skipped, first_cause = 0, ""
        for number, path in enumerate(self.files):
            try:
                yield Picture(number, round(number * 1e9 / self.fps), self._read_image(path))
            except FrameError as error:
                skipped, first_cause = skipped + 1, first_cause or f"{path.name}: {error}"
                self.problems = [f"skipped {skipped} of its images; the first is {first_cause}"]

    def _from_file(self) -> Iterator[Picture]:
        interval, own_fps = round(1e9 / self.fps), self._file.fps or self.fps
        number, stamp, after_loss = -1, -interval, False
        for item in self._file.pictures():
            if item is None:
                after_loss = True
                self.problems = self.problems or [
                    f"it is damaged or cut short at frame {number + 1}"
                ]
                continue
            stated, pixels = item
            # A file's own stamps keep the gaps of dropped frames. Without them, count on.
            if stated is None or stated <= stamp:
                stated = stamp + interval
            # Only the time that has passed tells how many frames were lost.
            number += max(round((stated - stamp) / 1e9 * own_fps), 1) if after_loss else 1
            stamp, after_loss = stated, False
            yield Picture(number, stamp if self._own_timing else number * interval, pixels)


def as_bgr(pictures: Iterable[Picture]) -> Iterator[Picture]:
    """Converts to 8-bit BGR, with the contrast that the tracker gives to 16-bit frames."""
    levels = None
    for picture in pictures:
        if picture.pixels.dtype != np.uint8 or picture.pixels.shape[2:] != (3,):
            frame = Frame.from_array(picture.pixels)
            frame.steady_levels(levels)
            picture, levels = picture._replace(pixels=frame.bgr()), frame.levels
        yield picture


class VideoWriter:
    """Writes BGR pictures at the size of the first. After `close` the file is valid."""

    def __init__(self, path: Path, fps: float) -> None:
        if path.suffix.lower() not in CODECS:
            raise InputError(f"{path}: a video's name ends in {', '.join(CODECS)}")
        self.path, self.fps, self.frames = path, fps, 0
        self._encoder: VideoEncoder | None = None
        self._size = 0, 0

    def write(self, image: Array) -> None:
        if self.frames and image.shape[1::-1] != self._size:
            image = cv2.resize(image, self._size)
        self._size = width, height = image.shape[1], image.shape[0]
        if width % 2 or height % 2:  # Browsers play only 4:2:0 colour, which needs even sides.
            image = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        if self._encoder is None:
            from uast_ros.media.video_file import VideoEncoder

            codec, size = CODECS[self.path.suffix.lower()], (image.shape[1], image.shape[0])
            self._encoder = VideoEncoder(self.path, codec, self.fps, size)
        self._encoder.write(image)
        self.frames += 1

    def close(self) -> None:
        encoder, self._encoder = self._encoder, None
        if encoder:
            encoder.close()


def camera_pictures(device: str) -> Iterator[Array]:
    """From a V4L2 device such as /dev/video0, in its default mode, for as long as it gives any."""
    capture = cv2.VideoCapture(device, cv2.CAP_V4L2)
    if not capture.isOpened():
        raise InputError(f"cannot open the camera {device}: it is absent, in use or not permitted")
    while (read := capture.read())[0]:
        # OpenCV 4.11 gives a BGR24 camera's picture as one row of bytes.
        yield read[1].reshape(int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)), -1, 3)
    raise InputError(f"the camera {device} gives no more pictures")
