"""A camera's buffer as it came. Only the crops asked of it are converted to BGR."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import as_strided

from uast_ros import contrast
from uast_ros.boxes import Array, Box, crop_to_image
from uast_ros.errors import FrameError

PADDING = (114, 114, 114)  # What a crop shows beyond the image's edge.
MAX_SIDE = 16384
# From Y, U, V and 1 to B, G, R: BT.601 with limited range, as in OpenCV's other YUV conversions.
YUV_TO_BGR = np.array(
    [[1.164, 2.018, 0, -276.9], [1.164, -0.391, -0.813, 135.5], [1.164, 0, 1.596, -222.9]]
)


class Encoding(NamedTuple):
    channels: int
    to_bgr: int | None = None  # OpenCV's conversion code.
    item_size: int = 1
    blocks: bool = False  # It is converted before resampling, in whole blocks of 2×2 pixels.
    chroma: float = 0  # The size of a plane of colour that follows the brightness, relative to it.


def _encodings() -> dict[str, Encoding]:
    both_depths = {
        "bgr{}": Encoding(3),
        "rgb{}": Encoding(3, cv2.COLOR_RGB2BGR),
        "bgra{}": Encoding(4, cv2.COLOR_BGRA2BGR),
        "rgba{}": Encoding(4, cv2.COLOR_RGBA2BGR),
        "mono{}": Encoding(1, cv2.COLOR_GRAY2BGR),
        "{}uc1": Encoding(1, cv2.COLOR_GRAY2BGR),
        "{}uc3": Encoding(3),
        "{}uc4": Encoding(4, cv2.COLOR_BGRA2BGR),
        # OpenCV names a Bayer pattern after the second row, from its second pixel.
        "bayer_rggb{}": Encoding(1, cv2.COLOR_BayerBG2BGR, blocks=True),
        "bayer_bggr{}": Encoding(1, cv2.COLOR_BayerRG2BGR, blocks=True),
        "bayer_gbrg{}": Encoding(1, cv2.COLOR_BayerGR2BGR, blocks=True),
        "bayer_grbg{}": Encoding(1, cv2.COLOR_BayerGB2BGR, blocks=True),
    }
    uyvy = Encoding(2, cv2.COLOR_YUV2BGR_UYVY, blocks=True)
    yuyv = Encoding(2, cv2.COLOR_YUV2BGR_YUY2, blocks=True)
    return {
        name.format(8 * size): encoding._replace(item_size=size)
        for name, encoding in both_depths.items()
        for size in (1, 2)
    } | {
        "yuv422": uyvy,
        "uyvy": uyvy,
        "yuv422_yuy2": yuyv,
        "yuyv": yuyv,
        "nv12": Encoding(1, cv2.COLOR_YUV2BGR_NV12, blocks=True, chroma=0.5),
        "nv21": Encoding(1, cv2.COLOR_YUV2BGR_NV21, blocks=True, chroma=0.5),
        "nv24": Encoding(1, blocks=True, chroma=2),
    }


ENCODINGS = _encodings()


def pixel_view(
    data: Any, shape: tuple[int, int, int], dtype: np.dtype[Any], step: int | None
) -> Array:
    """A buffer as rows, columns and channels, with `step` bytes to a row."""
    rows, columns, channels = shape
    if min(rows, columns) <= 0:
        raise FrameError(f"the image is empty: {columns}x{rows}")
    if max(rows, columns) > MAX_SIDE:
        raise FrameError(f"{columns}x{rows} is over the limit of {MAX_SIDE} pixels a side")
    pixel = channels * dtype.itemsize
    step = step or columns * pixel
    buffer = np.frombuffer(data, np.uint8)
    if step < columns * pixel:
        raise FrameError(f"step {step} is less than {columns} pixels of {pixel} bytes need")
    if buffer.size < rows * step:
        raise FrameError(f"{buffer.size} bytes of data are too few for {rows} rows of step {step}")
    return np.ndarray(shape, dtype, buffer, strides=(step, pixel, dtype.itemsize))


class Frame:
    """A view of `data`, which is not copied: leave it unchanged while the frame is in use.

    The arguments are those of sensor_msgs/Image. `step` is the bytes per row, and `stamp` is in
    seconds. A FrameError names what is wrong with them.
    """

    def __init__(
        self,
        data: Any,
        width: int,
        height: int,
        encoding: str = "bgr8",
        step: int | None = None,
        stamp: float | None = None,
        big_endian: bool = False,
    ) -> None:
        if encoding.lower() not in ENCODINGS:
            raise FrameError(f"encoding {encoding!r} is not supported")
        self.width, self.height, self.stamp = width, height, stamp
        self._encoding = layout = ENCODINGS[encoding.lower()]
        rows = height + int(height * layout.chroma)
        if layout.chroma and step and step * height == rows * width == memoryview(data).nbytes:
            step = width  # Some drivers count both planes in the step, so that the sizes add up.
        dtype = np.dtype(f"{'>' if big_endian else '<'}u{layout.item_size}")
        self._pixels = pixel_view(data, (rows, width, layout.channels), dtype, step)
        if min(width, height) < 2:
            raise FrameError(f"an image needs at least 2x2 pixels, not {width}x{height}")
        # The tone curve of 16-bit data: see contrast.py.
        self.levels = contrast.measure_levels(self._pixels) if layout.item_size == 2 else None
        self._lookup_table: Array | None = None

    @classmethod
    def from_array(cls, image: Array, stamp: float | None = None) -> Frame:
        """From an array as OpenCV has them: BGR, BGRA or grey, of uint8 or uint16."""
        if not isinstance(image, np.ndarray):
            raise FrameError(f"a frame is a NumPy array or a Frame, not {type(image).__name__}")
        channels = image.shape[2] if image.ndim == 3 else 1
        if image.dtype not in (np.uint8, np.uint16) or image.ndim not in (2, 3):
            raise FrameError(
                f"a frame is uint8 or uint16 rows of pixels, not {image.dtype} of {image.shape}"
            )
        if channels not in (1, 3, 4):
            raise FrameError(f"a frame has 1, 3 or 4 channels, last; its shape is {image.shape}")
        encoding = f"{8 * image.itemsize}uc{channels}"
        data = np.ascontiguousarray(image).reshape(-1)
        return cls(data, image.shape[1], image.shape[0], encoding, stamp=stamp)

    @property
    def nbytes(self) -> int:
        return int(self._pixels.strides[0] * len(self._pixels))

    def same_pixels(self, other: Frame) -> bool:
        """Exactly the same. One row is compared first, so that a live camera costs little."""
        mine, theirs, middle = self._pixels, other._pixels, self.height // 2
        return (
            mine.shape == theirs.shape
            and np.array_equal(mine[middle], theirs[middle])
            and np.array_equal(mine, theirs)
        )

    def steady_levels(self, previous: Array | None) -> None:
        """Keeps the contrast of a 16-bit frame near the `levels` of the frame before."""
        if self.levels is not None and previous is not None:
            self.levels, self._lookup_table = contrast.steadied(self.levels, previous), None

    def crop(self, window: Box, size: int) -> Array:
        """The window resampled to size×size BGR pixels."""
        if not self._encoding.blocks and self._encoding.item_size == 1:
            return self._converted(_resampled(self._pixels, window, size))
        # Convert only the blocks under the window, and no more of them than the crop can show.
        skip = max(int(min(window.w, window.h) / size), 1)
        x, y, w, h = Box(window.x - 4, window.y - 4, window.w + 8, window.h + 8).clipped(
            self.width, self.height
        )
        left, top = int(x) // 2, int(y) // 2
        columns = slice(left, min(math.ceil((x + w) / 2), self.width // 2), skip)
        rows = slice(top, min(math.ceil((y + h) / 2), self.height // 2), skip)
        if columns.stop <= left or rows.stop <= top:
            return np.full((size, size, 3), PADDING, np.uint8)
        inner = window.moved(complex(skip - 1 - 2 * left, skip - 1 - 2 * top))
        return _resampled(self._region(rows, columns), inner.scaled(1 / skip, 1 / skip), size)

    def bgr(self) -> Array:
        """The whole picture, as an array of its own."""
        if not self._encoding.blocks:
            return np.array(self._converted(self._pixels))
        even = self._region(slice(self.height // 2), slice(self.width // 2))
        return cv2.copyMakeBorder(even, 0, self.height % 2, 0, self.width % 2, cv2.BORDER_REPLICATE)

    def _region(self, rows: slice, columns: slice) -> Array:
        """BGR pixels from the 2×2 blocks at these block rows and columns."""

        def picked(plane: Array, tall: int) -> Array:
            down, across = len(plane) // tall, self.width // 2
            blocks = plane[: down * tall, : across * 2].reshape(down, tall, across, 2, -1)
            blocks = blocks[rows, :, columns]
            return blocks.reshape(len(blocks) * tall, -1, plane.shape[2])

        pixels = picked(self._pixels[: self.height], 2)
        if self._encoding.chroma == 2:  # Each pixel has its own U and V, so rows are twice as long.
            shape, step = (self.height, self.width, 2), self._pixels.strides[0]
            chroma = as_strided(self._pixels[self.height :], shape, (2 * step, 2, 1))
            return cv2.transform(np.dstack([pixels, picked(chroma, 2)]), YUV_TO_BGR)
        if self._encoding.chroma:
            pixels = np.concatenate([pixels, picked(self._pixels[self.height :], 1)])
        return self._converted(pixels)

    def _converted(self, pixels: Array) -> Array:
        if self.levels is contrast.FULL_RANGE:
            pixels = cv2.convertScaleAbs(np.ascontiguousarray(pixels, np.uint16), alpha=1 / 257)
        elif self.levels is not None:
            if self._lookup_table is None:
                self._lookup_table = contrast.lookup_table(self.levels)
            pixels = self._lookup_table.take(pixels, mode="clip")
        code = self._encoding.to_bgr
        return pixels if code is None else cv2.cvtColor(pixels, code)


def _resampled(pixels: Array, window: Box, size: int) -> Array:
    x, y, w, h = (int(value) for value in window)
    inside = min(x, y) >= 0 and x + w <= pixels.shape[1] and y + h <= pixels.shape[0]
    if inside and window == (x, y, w, h):  # Several times as fast as a warp, before OpenCV 5.
        return cv2.resize(pixels[y : y + h, x : x + w], (size, size))
    matrix = crop_to_image(window, size)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(pixels, matrix, (size, size), flags=flags, borderValue=PADDING)
