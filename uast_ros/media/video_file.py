"""Decodes and encodes video files. `video.py` is the way in, and imports this only when needed."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np

from uast_ros.boxes import Array
from uast_ros.errors import InputError
from uast_ros.media.ffmpeg import (
    InputContainer,
    PixelConverter,
    VideoReformatter,
    av,
    captured_log,
    has_hole,
)

# After damage, frames are left out up to the next key frame. Some encoders send no key frames and
# renew the picture bit by bit, so the wait ends after this many frames.
LONGEST_KEY_INTERVAL = 300
ENCODER_THREADS = 4  # A fixed number, because the bytes that are written depend on it.
ENCODER_OPTIONS = {
    "libx264": {"preset": "ultrafast", "crf": "23", "colorspace": "smpte170m", "color_range": "tv"},
    "mjpeg": {"qmin": "2", "qmax": "3"},
}


class VideoFile:
    """The main video stream of a file, as a player shows it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as (container, stream):
            # A bare H.264 stream has no stamps to average, but its headers may state a rate.
            rate = stream.start_time is not None and stream.average_rate
            self.fps = float(rate or stream.guessed_rate or 0)
            if stream.duration and stream.time_base:
                self.seconds = stream.duration * float(stream.time_base)
            else:
                self.seconds = (container.duration or 0) / av.time_base

    def pictures(self, start: float = 0.0) -> Iterator[tuple[int | None, Array] | None]:
        """Yields the stamp in nanoseconds, if there is one, and the pixels of each whole frame.

        None stands for frames that are missing or damaged. With a `start` in seconds, reading
        begins at the key frame before it.
        """
        convert, matrix = PixelConverter(), None
        with self._open() as (container, stream):
            tick, first = Fraction(str(stream.time_base)), stream.start_time or 0
            if start:
                container.seek(first + int(start / tick), stream=stream)
            # AVI stores no presentation times, and FFmpeg's guesses at them can be out of order.
            by_decoding_time = container.format.name == "avi"
            for frame in _whole_frames(container, stream):
                if frame is None:
                    yield None
                    continue
                matrix = matrix or _display_matrix(frame)
                ticks = frame.dts if by_decoding_time else frame.pts
                stamp = None if ticks is None else round((ticks - first) * tick * 10**9)
                yield stamp, _upright(convert(frame), *matrix)

    @contextmanager
    def _open(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        try:
            with _opened(self.path) as container:
                stream = container.streams.best("video")
                if not isinstance(stream, av.VideoStream) or not stream.codec_context:
                    raise InputError(f"{self.path} is not a video that FFmpeg can decode")
                yield container, stream
        except av.FFmpegError as error:
            raise InputError(
                f"{self.path} is not a video that can be read: {error.strerror}"
            ) from None


def _opened(path: Path) -> InputContainer:
    name = str(path.resolve())  # FFmpeg never takes an absolute path for a URL.
    try:
        return av.open(name)
    except UnicodeDecodeError:  # Older PyAV stops at a title that is not UTF-8, unless told not to.
        return av.open(name, metadata_errors="ignore")  # type: ignore[call-overload, no-any-return]


def _packets(
    container: InputContainer, stream: av.VideoStream
) -> Iterator[av.Packet[av.VideoStream] | None]:
    """Yields the stream's packets, and None where the container has lost some."""
    packets, end = container.demux(stream), 0
    while True:
        try:
            with captured_log(av.logging.ERROR) as errors:
                packet = next(packets, None)
        except av.FFmpegError:
            yield None
            return
        if any(source == container.format.name for _, source, _ in errors):
            yield None
        if packet is None:
            break
        if packet.size:
            end = (packet.dts or 0) + (packet.duration or 1)
            holed = stream.codec_context.name in ("h264", "hevc") and has_hole(bytes(packet))
            yield None if packet.is_corrupt or holed else packet
    # A file that is cut between two frames raises no error, but its header or index knows better.
    if container.format.name == "avi" and end < stream.frames - 1:
        yield None
    index = stream.index_entries
    if len(index) and index[len(index) - 1].pos >= (container.size or math.inf):
        yield None


def _decoded_frames(
    container: InputContainer, stream: av.VideoStream
) -> Iterator[av.VideoFrame | None]:
    """Yields the frames in the order in which they are shown, and None at each fault."""
    decoder = stream.codec_context
    decoder.thread_type = "AUTO"

    def decoded(packet: av.Packet[av.VideoStream] | None) -> list[av.VideoFrame | None]:
        try:
            return [None if frame.is_corrupt else frame for frame in decoder.decode(packet)]
        except av.FFmpegError:
            return [None]

    try:
        for packet in _packets(container, stream):
            yield from decoded(packet)  # Given None, the decoder hands over what it still holds.
            if packet is None:
                decoder.flush_buffers()
                yield None
        yield from decoded(None)
    finally:
        # This stops the decoder's threads. One that logs while it is being freed would deadlock.
        decoder.flush_buffers()


def _whole_frames(
    container: InputContainer, stream: av.VideoStream
) -> Iterator[av.VideoFrame | None]:
    """Frames are stored as changes to earlier ones, so those that follow a fault are garbled."""
    to_skip = 0
    for frame in _decoded_frames(container, stream):
        if frame is None:
            to_skip = LONGEST_KEY_INTERVAL
        else:
            to_skip = 0 if frame.key_frame else max(to_skip - 1, 0)
        yield None if to_skip else frame


def _display_matrix(frame: av.VideoFrame) -> tuple[int, int, int, int]:
    """A player shows the stored pixel (x, y) at (a x + c y, b x + d y). Returns a, b, c, d."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 1, 0, 0, 1
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return a, b, c, d


def _upright(pixels: Array, a: int, b: int, c: int, d: int) -> Array:
    """Applies a display matrix's quarter turns and mirroring."""
    if abs(b) > abs(a):
        pixels, a, d = cv2.transpose(pixels), c, b
    if a < 0:
        pixels = cv2.flip(pixels, 1)
    return cv2.flip(pixels, 0) if d < 0 else pixels


class VideoEncoder:
    """Writes BGR pictures of one size, whose sides are even, at a constant rate."""

    def __init__(self, path: Path, codec: str, fps: float, size: tuple[int, int]) -> None:
        self._path, self._frames, self._reformatter = path, 0, VideoReformatter()
        options = {"fflags": "+bitexact"}
        if path.suffix.lower() in (".mp4", ".mov"):
            options["movflags"] = "+faststart"  # A browser can then play it while it is loading.
        with self._writing():
            self._container = av.open(str(path.resolve()), "w", container_options=options)
            rate = Fraction(fps).limit_denominator(1001)
            stream = self._container.add_stream(codec, rate, options=ENCODER_OPTIONS[codec])
            assert isinstance(stream, av.VideoStream)
            self._stream, encoder = stream, stream.codec_context
            encoder.width, encoder.height = size
            encoder.pix_fmt = self._format = "yuvj420p" if codec == "mjpeg" else "yuv420p"
            encoder.thread_type, encoder.thread_count = "AUTO", ENCODER_THREADS

    def write(self, image: Array) -> None:
        planes: Array = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
        yuv = av.VideoFrame.from_ndarray(planes, "yuv420p")
        frame = self._reformatter.reformat(yuv, format=self._format)
        frame.pts, self._frames = self._frames, self._frames + 1
        with self._writing():
            self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with self._writing(), self._container:
            self._container.mux(self._stream.encode(None))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            raise InputError(f"cannot write the video {self._path}: {error.strerror}") from None
