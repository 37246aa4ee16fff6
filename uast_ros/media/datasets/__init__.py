"""Readers for training data in the layouts that its authors publish.

Each takes the data set's images and its labels, and yields pictures with the objects in them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path

from uast_ros.media.datasets import identities, stills, videos
from uast_ros.media.datasets.common import Label, Picture

__all__ = ["LAYOUTS", "Label", "Picture"]

LAYOUTS: dict[str, Callable[[Path, Path], Iterator[Picture]]] = {
    reader.__name__: reader
    for reader in (
        *(stills.masks, stills.voc, stills.coco, stills.yolo, stills.visdrone, stills.imagenet_det),
        *(videos.davis, videos.mot, videos.halmstad, videos.jhmdb, videos.ucf24),
        *(videos.got10k, videos.lasot, videos.imagenet_vid, videos.youtube_bb, videos.footage),
        *(identities.market1501, identities.eth80),
    )
}
