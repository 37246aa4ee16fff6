"""Pictures with known targets, and the same pictures as cameras encode them."""

from functools import cache

import cv2
import numpy as np

from uast_ros.media import sample

BAYER = {"rggb": (2, 1, 1, 0), "bggr": (0, 1, 1, 2), "gbrg": (1, 0, 2, 1), "grbg": (1, 2, 0, 1)}
GREY = ["mono8", "8UC1", "mono16", "16UC1"]
COLOUR = [
    *(f"{order}{bits}" for order in ("bgr", "rgb", "bgra", "rgba") for bits in (8, 16)),
    *(f"bayer_{pattern}{bits}" for pattern in BAYER for bits in (8, 16)),
    *("8UC3", "yuv422", "yuv422_yuy2", "uyvy", "yuyv", "nv12", "nv21", "nv24"),
]


@cache
def sprite(name):
    if name == "cat":
        return sample.cat_face()
    rows, columns = {"face": np.s_[20:220, 130:320], "cup": np.s_[10:330, 150:440]}[name]
    photo = sample.photograph({"face": "astronaut", "cup": "coffee"}[name])[rows, columns]
    picture = cv2.resize(photo, (132, 120), interpolation=cv2.INTER_AREA)
    return np.dstack([picture, sprite("cat")[..., 3]])


@cache
def _background(size):
    return cv2.resize(sample.photograph("rocket"), size)


def scene(*things, size=(640, 400)):
    """Each thing is (sprite or its name, x, y) or (…, zoom). Gives the picture and their boxes."""
    picture = _background(size).copy()
    boxes = [
        sample.paste(picture, sprite(s) if isinstance(s, str) else s, (x, y), *(zoom or [0.6]), 0)
        for s, x, y, *zoom in things
    ]
    return picture, *boxes


def walk(frames, start=(150, 200), step=(4, 1), **options):
    """The cat, moving steadily: (picture, box) for each frame."""
    places = np.array(start) + np.outer(range(frames), step)
    return [scene(("cat", float(x), float(y)), **options) for x, y in places]


def encoded(picture, encoding):
    """The rows of bytes that a camera would send for a BGR picture."""
    name = encoding.lower()
    if name.startswith("bayer"):
        pixels = np.empty(picture.shape[:2], np.uint8)
        for index, channel in enumerate(BAYER[name[6:10]]):
            part = np.s_[index // 2 :: 2, index % 2 :: 2]
            pixels[part] = picture[..., channel][part]
    elif name.startswith(("yu", "uy", "nv")):
        pixels = _yuv(picture, name)
    elif encoding in GREY:
        pixels = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    else:
        pixels = picture[..., ::-1] if name.startswith("rgb") else picture
        if name[3] == "a":
            pixels = np.dstack([pixels, np.full(picture.shape[:2], 255, np.uint8)])
    if "16" in name:
        pixels = pixels.astype("<u2") * 257
    return np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(np.uint8)


def _yuv(picture, name):
    """BT.601, limited range."""
    matrix = np.array([[25.0, 128.6, 65.5], [112, -74.2, -37.8], [-18.2, -93.8, 112]]) / 255
    yuv = (picture @ matrix.T + (16, 128, 128)).round().astype(np.uint8)
    y, u, v = yuv[..., 0], yuv[:, ::2, 1], yuv[:, ::2, 2]
    if name == "nv24":
        return np.vstack([y, yuv[..., 1:].reshape(2 * len(y), -1)])
    if name.startswith("nv"):
        chroma = np.dstack([u, v] if name == "nv12" else [v, u])[::2]
        return np.vstack([y, chroma.reshape(len(chroma), -1)])
    if name in ("yuv422", "uyvy"):
        return np.dstack([u, y[:, ::2], v, y[:, 1::2]])
    return np.dstack([y[:, ::2], u, y[:, 1::2], v])
