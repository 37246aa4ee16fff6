"""Image files, and the same formats in a CompressedImage message."""

from __future__ import annotations

import re
from pathlib import Path

import cv2
import numpy as np

from uast_ros.boxes import Array
from uast_ros.errors import FrameError, InputError
from uast_ros.frame import MAX_SIDE

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}
FRACTION = re.compile(r"(?<=[0-9]\.)[0-9]+")
JPEG_START, JPEG_END, EXIF = b"\xff\xd8", b"\xff\xd9", b"Exif\0\0"
# What libjpeg says of JPEGs that are unusual but whole. Its other complaints mean damage.
JPEG_QUIRK = re.compile("JFIF|Adobe|SOS parameters|color conversion|subsampling", re.I)
MAX_STRAY_BYTES = 32  # Many webcams leave a few bytes before a marker in every frame.


def image_files(folder: Path, *, recursive: bool = False) -> list[Path]:
    """The images in a folder, with frame2 before frame10, and 12.05 before 12.1.

    Hidden files are passed over.
    """
    found = folder.glob("**/[!.]*" if recursive else "[!.]*")
    paths = [path for path in found if path.suffix.lower() in IMAGE_SUFFIXES]
    # A decimal fraction ends in a zero only when all are padded to one length. So where both .9
    # and .10 occur, the digits after the point are a count, as in clip1.9 and clip1.10.
    fractions = {digits for path in paths for digits in FRACTION.findall(path.stem)}
    counts = len(set(map(len, fractions))) > 1 and any(f[1:].endswith("0") for f in fractions)

    def order(path: Path) -> tuple[list[int | str], str]:
        parts = re.split(r"([0-9]+)", str(path.with_suffix("")).lower())
        key: list[int | str] = list(parts)
        for place in range(1, len(parts), 2):
            if counts or place == 1 or parts[place - 1] != ".":  # Fractions sort rightly as text.
                key[place] = int(parts[place])
        return key, path.name

    return sorted(paths, key=order)


def read_image(path: Path, flags: int = cv2.IMREAD_COLOR) -> Array:
    """Reads a still as data sets' and benchmarks' own tools do, which put up with damage."""
    image = cv2.imread(str(path), flags)
    if image is None:
        raise InputError(f"{path} is not an image that OpenCV can read")
    return image


def read_frame_image(path: Path) -> Array:
    """Reads a frame upright and at its full depth. A FrameError says why it is unusable."""
    try:
        return decode_image(path.read_bytes(), upright=True)
    except OSError as error:
        raise FrameError(str(error.strerror)) from None


def decode_image(data: bytes, *, upright: bool = False) -> Array:
    """Returns BGR or grey pixels of 8 or 16 bits. `upright` applies the turn that Exif gives."""
    pixels = _checked_jpeg(data) if data.startswith(JPEG_START) else None
    if pixels is None or (upright and EXIF in data[:4096]):
        flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR if upright else cv2.IMREAD_UNCHANGED
        try:
            pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
        except cv2.error:
            pixels = None
    if pixels is None:
        raise FrameError("the image is corrupt, or in a format that OpenCV cannot read")
    if pixels.dtype not in (np.uint8, np.uint16):
        raise FrameError(f"the image has {pixels.dtype} pixels; save it with 8 or 16 bits")
    return pixels


def _checked_jpeg(data: bytes) -> Array | None:
    """Decodes with the library that OpenCV uses, but hears its warnings, which OpenCV only prints.

    Returns None for a JPEG that is unusual but not known to be damaged.
    """
    try:
        import simplejpeg
    except ImportError:
        raise FrameError("JPEG needs `pip install --user --no-deps simplejpeg`") from None
    try:
        height, width, colours, _ = simplejpeg.decode_jpeg_header(data)
        if max(height, width) <= MAX_SIDE:
            pixels: Array = simplejpeg.decode_jpeg(data, "GRAY" if colours == "Gray" else "BGR")
            return pixels[..., 0] if colours == "Gray" else pixels
    except KeyError:  # simplejpeg has no name for a rare colour subsampling.
        return None
    except ValueError as complaint:
        if _is_damage(str(complaint), data):
            raise FrameError(f"the image is corrupt ({complaint})") from None
        return None
    raise FrameError(f"{width}x{height} is over the limit of {MAX_SIDE} pixels a side")


def _is_damage(complaint: str, jpeg: bytes) -> bool:
    if stray := re.search(r"(\d+) extraneous bytes before marker (\w+)", complaint):
        # Damage can end the picture early, and leave its real data over. Padding is one value.
        end, count = jpeg.rfind(JPEG_END), int(stray[1])
        padding = stray[2] == "0xd9" and len(set(jpeg[end - count : end])) == 1
        return end < 0 or (count > MAX_STRAY_BYTES and not padding)
    return not JPEG_QUIRK.search(complaint) or JPEG_END not in jpeg
