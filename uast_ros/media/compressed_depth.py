"""The messages of image_transport's compressedDepth plugin."""

from __future__ import annotations

import struct
from functools import lru_cache

import numpy as np

from uast_ros.boxes import Array
from uast_ros.errors import FrameError
from uast_ros.media.images import decode_image

HEADER = struct.Struct("<4xff")  # Ends in the two numbers that turn inverse depth into metres.
RVL_SIZE = struct.Struct("<II")
MAX_RVL_PIXELS = 2**25


@lru_cache(maxsize=1)  # One depth image serves every target, and often several frames.
def decode_depth(form: str, data: bytes) -> Array:
    """Returns uint16 millimetres or float32 metres. `form` is as "16UC1; compressedDepth png"."""
    if "compressedDepth" not in form:
        pixels = decode_image(data)  # The plain compressed plugin can carry depth as a PNG.
    elif len(data) < HEADER.size + RVL_SIZE.size:
        raise FrameError("the compressed depth image is cut short")
    else:
        pixels = (_decode_rvl if form.endswith("rvl") else decode_image)(data[HEADER.size :])
    if pixels.dtype != np.uint16 or pixels.ndim != 2:
        raise FrameError(f"a depth image in format {form!r} does not hold one 16-bit channel")
    if not (form.upper().startswith("32F") and "compressedDepth" in form):
        return pixels
    scale, offset = HEADER.unpack_from(data)
    with np.errstate(all="ignore"):
        metres = np.float32(scale) / (pixels.astype(np.float32) - np.float32(offset))
    return np.where(pixels > 0, metres, np.float32("nan"))


def _decode_rvl(data: bytes) -> Array:
    """RVL repeats a count of zeros, a count of other pixels, and those pixels' differences."""
    width, height = RVL_SIZE.unpack_from(data)
    if not 0 < width * height <= MAX_RVL_PIXELS:
        raise FrameError(f"an RVL depth image of {width}x{height} is empty or too large")
    numbers = _rvl_numbers(data[RVL_SIZE.size :])
    depth, is_difference = np.zeros(width * height, np.uint16), np.zeros(len(numbers), bool)
    filled, place, pixel = np.zeros(len(depth), bool), 0, 0
    while pixel < len(depth) and place + 2 <= len(numbers):
        zeros, others = numbers[place : place + 2].tolist()
        if not zeros + others:
            break
        place, pixel = place + 2 + others, pixel + zeros + others
        is_difference[place - others : place] = filled[pixel - others : pixel] = True
    if pixel != len(depth) or place > len(numbers):
        raise FrameError("the RVL depth image is corrupt")
    zigzag = numbers[is_difference]  # The lowest bit is the sign.
    depth[filled] = np.cumsum((zigzag >> 1) ^ -(zigzag & 1))
    return depth.reshape(height, width)


def _rvl_numbers(data: bytes) -> Array:
    """Each nibble has three bits of a number, lowest first, and a top bit that means "more"."""
    octets = np.frombuffer(data, "<u4", len(data) // 4).byteswap().view(np.uint8)
    nibbles = np.stack([octets >> 4, octets & 15], axis=1).ravel()
    ends = np.flatnonzero(nibbles < 8)
    lengths = np.diff(ends, prepend=-1)
    numbers, longer = nibbles[ends].astype(np.int64), np.flatnonzero(lengths > 1)
    for back in range(1, 11):  # Eleven nibbles hold any 32-bit number.
        numbers[longer] = numbers[longer] << 3 | nibbles[ends[longer] - back] & 7
        longer = longer[lengths[longer] > back + 1]
    return numbers
