"""Which 16-bit values become which of the 256 grey levels that the network sees.

A thermal or 10-bit sensor fills a narrow band of the 16 bits, so that band is stretched. A tone
curve is held as `levels`: for each grey level, the 16-bit value that it stands for.
"""

from __future__ import annotations

import numpy as np

from uast_ros.boxes import Array

FULL_RANGE = np.linspace(0, 65535, 256)
SAMPLE_SIDE = 48  # Pixels that are sampled along the picture's longer side.
MIN_SPAN = 64.0  # A flat picture, as from a covered lens, is not stretched into noise.
MARGIN = 0.15  # Of the band, left free at each end for what comes into view next.
# An empty stretch between two sampled values counts for at most this share of the scene's range.
# So a hot corner, an exhaust or the sun cannot crush the rest of the picture into a few greys.
MAX_GAP = 0.02
FOLLOWING_RATE = 0.05  # How far the curve moves towards each new frame's.


def measure_levels(pixels: Array) -> Array:
    """The curve for one picture. It is straight wherever the picture has values."""
    skip = max(pixels.shape[:2]) // SAMPLE_SIDE | 1  # Odd, to meet each colour of a Bayer mosaic.
    sample = np.sort(pixels[::skip, ::skip, :3].astype(np.uint16), axis=None).astype(float)
    outliers = len(sample) // 1000  # Dead and hot pixels.
    sample = sample[outliers : len(sample) - outliers]
    gaps = np.diff(sample, prepend=sample[0])
    if sample[-1] - sample[0] - gaps.max() > 65535 / 4:
        return FULL_RANGE
    middle = gaps[len(gaps) // 10 : len(gaps) * 9 // 10 + 1]
    usual_range = middle.sum() - middle.max()
    # Where each value would lie if the wide gaps were closed up.
    closed = np.cumsum(np.minimum(gaps, MAX_GAP * max(usual_range, 4 * MIN_SPAN)))
    margin = max(MARGIN * closed[-1], MIN_SPAN / 2)
    below = min(margin, sample[0])
    levels: Array = np.interp(
        np.linspace(-below, closed[-1] + margin, 256),
        np.r_[-below, closed, closed[-1] + margin],
        np.r_[sample[0] - below, sample, sample[-1] + margin],
    )
    return levels


def steadied(levels: Array, previous: Array) -> Array:
    """Stays near the previous frame's curve, unless the scene has left that curve's range."""
    if levels is previous or levels[0] >= previous[-1] or levels[-1] <= previous[0]:
        return levels
    moved: Array = previous + FOLLOWING_RATE * (levels - previous)
    return FULL_RANGE if np.abs(moved - FULL_RANGE).max() < 128 else moved


def lookup_table(levels: Array) -> Array:
    """The grey level of each value from 0 up. Values past the table's end take its last entry."""
    edges = np.ceil((levels[:-1] + levels[1:]) / 2).astype(int)
    return np.repeat(np.arange(256, dtype=np.uint8), np.r_[np.diff(edges, prepend=0), 1])
