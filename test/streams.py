"""Video as other programs encode it: files, and the packets on a topic."""

from fractions import Fraction

import av
import cv2
import numpy as np

QUICK = {
    "libx264": {"preset": "veryfast", "x264-params": "keyint=10:scenecut=0:bframes=0"},
    "libx265": {
        "preset": "ultrafast",
        "x265-params": "keyint=10:scenecut=0:bframes=0:repeat-headers=1:open-gop=0:log-level=0",
    },
    "libsvtav1": {"preset": "12"},
}


def numbered(count, size=(96, 64)):
    """Pictures that all differ, each by the place of a white square on a textured ground."""
    noise = np.random.default_rng(0).integers(0, 160, (*size[::-1], 3), np.uint8)
    ground = cv2.GaussianBlur(noise, (0, 0), 1)
    corners = [(2 * n % 80, 8 + 16 * (n // 40)) for n in range(count)]
    return [cv2.rectangle(ground.copy(), (*at, 12, 12), (255,) * 3, -1) for at in corners]


def number_of(pixels, pictures):
    """Which of the pictures this is; None if it is garbled."""
    errors = [np.mean((pixels.astype(float) - picture) ** 2) for picture in pictures]
    return int(np.argmin(errors)) if min(errors) < 110 else None


def _frames(pictures, times=None):
    for index, picture in enumerate(pictures):
        frame = av.VideoFrame.from_ndarray(picture, "bgr24" if picture.ndim == 3 else "gray16le")
        frame.pts = times[index] if times else index
        yield frame


def encode_file(path, pictures, codec="libx264", times=None, form="yuv420p", muxer=None, **options):
    """At 20 frames a second. `times` are the frames' own, in steps of that rate."""
    with av.open(str(path), "w", container_options=muxer or {}) as container:
        stream = container.add_stream(codec, 20, options=QUICK.get(codec, {}) | options)
        encoder = stream.codec_context
        encoder.height, encoder.width = pictures[0].shape[:2]
        encoder.pix_fmt, encoder.thread_count = form, 1
        for frame in [*_frames(pictures, times), None]:
            container.mux(stream.encode(frame))
    return path


def packets(pictures, codec="libx264", **options):
    """The index of each picture and its bytes, in the order in which the encoder sends them."""
    encoder = av.CodecContext.create(codec, "w")
    encoder.height, encoder.width = pictures[0].shape[:2]
    encoder.pix_fmt, encoder.time_base, encoder.thread_count = "yuv420p", Fraction(1, 20), 1
    encoder.options = QUICK[codec] | options
    return [
        (p.pts, bytes(p)) for frame in [*_frames(pictures), None] for p in encoder.encode(frame)
    ]
