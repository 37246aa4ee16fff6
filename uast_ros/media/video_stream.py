"""Decodes the H.264 or H.265 stream on a topic, which has one picture in each message."""

from __future__ import annotations

import re
from typing import Any, Generic, TypeVar

from uast_ros.errors import FrameError
from uast_ros.media.ffmpeg import av, captured_log, has_hole

Tag = TypeVar("Tag")

START_CODE = b"\0\0\1"
# A start code and the header of a unit that holds picture data, as opposed to parameters.
PICTURE_DATA = {
    "h264": re.compile(rb"\0\0\x01[\x01-\x05\x21-\x25\x41-\x45\x61-\x65]"),
    "hevc": re.compile(rb"\0\0\x01[\x00-\x3f]"),
}
# FFmpeg's decoders make up a picture that was lost, and tell of it only in these lines of the log.
LOST_PICTURE = re.compile("Frame num gap|Could not find ref with POC")
MAX_PARAMETER_BYTES = 2**16
MAX_DELAY = 64  # Messages. A decoder holds a picture back for at most 16.


class StreamDecoder(Generic[Tag]):
    """Give it every message in order. After a loss it gives nothing until the next key frame.

    A picture may come out some messages later than it went in, so each carries its message's tag.
    """

    def __init__(self, codec: str) -> None:
        self.codec = codec
        self.waiting = True  # For a key frame.
        decoder = av.CodecContext.create(codec, "r")
        assert isinstance(decoder, av.VideoCodecContext)
        decoder.thread_count = 1  # Each further thread would delay the picture by a frame.
        self._decoder, self._parameters = decoder, b""
        self._count = 0
        self._tags: dict[int, Tag] = {}

    def decode(self, data: bytes, tag: Tag) -> list[tuple[Tag, av.VideoFrame]]:
        """Returns the pictures that are ready. A FrameError marks the start of each loss."""
        if START_CODE not in data or has_hole(data):
            self.restart()
            raise FrameError(f"the {self.codec} message is corrupt, or not in Annex B form")
        if not PICTURE_DATA[self.codec].search(data):  # Some cameras send parameters on their own.
            self._parameters = (self._parameters + data)[-MAX_PARAMETER_BYTES:]
            return []
        packet, self._parameters = av.Packet(self._parameters + data), b""
        packet.pts = self._count = self._count + 1
        self._tags[self._count] = tag
        self._tags.pop(self._count - MAX_DELAY, None)
        return self._decoded(packet)

    def finish(self) -> list[tuple[Tag, av.VideoFrame]]:
        """Returns the pictures that are still held back when the stream ends."""
        return self._decoded(None)

    def restart(self) -> None:
        """Call this when messages are known to have been lost."""
        self._decoder.flush_buffers()
        self.waiting = True

    def _decoded(self, packet: av.Packet[Any] | None) -> list[tuple[Tag, av.VideoFrame]]:
        with captured_log(av.logging.DEBUG) as log:
            try:
                frames = self._decoder.decode(packet)
                damaged = any(frame.is_corrupt for frame in frames)
            except av.FFmpegError:
                frames, damaged = [], True
        if not self.waiting and (damaged or any(LOST_PICTURE.search(line) for *_, line in log)):
            self.restart()
            raise FrameError(f"the {self.codec} stream is damaged, or lacks a message")
        # The H.264 decoder itself holds pictures back until they are whole. That also serves
        # cameras that send no key frames, and renew the picture bit by bit.
        ready = []
        for frame in [] if damaged else frames:
            self.waiting = self.waiting and not (frame.key_frame or self.codec == "h264")
            if not self.waiting and frame.pts in self._tags:
                ready.append((self._tags.pop(frame.pts), frame))
        return ready
