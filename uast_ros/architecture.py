"""The numbers that fix a network's shape. They are stored with its weights."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from uast_ros.boxes import Array
from uast_ros.settings import unknown_name

# How the distance to each side is given: as bins (Eq. 3), one number, or a mean and a spread.
REGRESSIONS = ["distribution", "dirac", "gaussian"]
# Where the score's opinion of the box comes from: the joint head with task alignment (Eq. 8) or
# without, nowhere, or a branch of its own that is trained on the label named.
BRANCHES = ["centerness", "iou", "diou"]
QUALITIES = ["aligned", "joint", "none", *BRANCHES]
# The least and the most of each number. They are far above any real network's, and keep a damaged
# model file or a mistyped recipe from asking for all of the memory.
LIMITS = {
    "template_size": (16, 512),
    "search_size": (32, 1024),
    "recent_templates": (0, 16),
    "stride": (8, 64),
    "kernel": (1, 15),
    "trim": (0, 16),
    "feature_channels": (1, 1024),
    "look_size": (1, 1024),
    "channels": (1, 512),
    "tower_depth": (0, 8),
    "tower_kernel": (1, 7),
    "tower_groups": (0, 512),
    "bins": (2, 256),
    "bin_size": (0.1, 256),
    "patch_size": (0, 256),
    "reid_size": (1, 1024),
    "reid_share": (0, 1),
}


@dataclass(frozen=True)
class Architecture:
    backbone: str = "mobilenetv4_conv_small"
    matching: str = "attention"
    template_size: int = 128
    search_size: int = 224
    recent_templates: int = 3  # Searched with the first. The weights fit any number.
    stride: int = 16
    kernel: int = 5  # Cells across a template, for the matchings that correlate.
    trim: int = 0  # Cells along each edge of the features that those leave out of their map.
    feature_channels: int = 96
    look_size: int = 48
    channels: int = 64
    tower_depth: int = 2
    tower_kernel: int = 3
    tower_groups: int = 0  # For group norm in place of batch norm.
    regression: str = "distribution"
    quality: str = "aligned"
    bins: int = 17
    bin_size: float = 8.0
    patch_size: int = 0  # Pixels across the re-identification network's input; 0 if there is none.
    reid_size: int = 64  # The length of its vector.
    reid_share: float = 0.7  # Its share of a similarity. The pooled features have the rest.

    def __post_init__(self) -> None:
        for name, (least, most) in LIMITS.items():
            if not least <= (value := getattr(self, name)) <= most:
                raise ValueError(f"{name} must be from {least} to {most}, not {value}")
        for name, known in (self.regression, REGRESSIONS), (self.quality, QUALITIES):
            if name not in known:
                raise ValueError(unknown_name(name, known))
        if self.quality == "aligned" and self.regression != "distribution":
            raise ValueError("quality 'aligned' needs regression 'distribution'")
        if not 0 < self.stride <= self.template_size < self.search_size <= 4 * self.template_size:
            raise ValueError("search_size must be above template_size, and at most four times it")
        if self.patch_size % 8:
            raise ValueError("patch_size must be a multiple of 8")
        if (self.search_size - self.template_size) % self.stride:
            raise ValueError(f"the two sizes must differ by a multiple of {self.stride}")
        if self.map_rows < 1:
            raise ValueError(f"a trim of {self.trim} leaves nothing of the search crop")

    @property
    def template_rows(self) -> int:
        return self.template_size // self.stride

    @property
    def feature_rows(self) -> int:
        """Of a search crop's features."""
        return self.search_size // self.stride

    @property
    def map_rows(self) -> int:
        """Of the prediction for a search crop."""
        return self.feature_rows - 2 * self.trim

    def cell_centres(self, rows: int, size: int) -> Array:
        """x, y of each cell of a square map in the middle of a crop, in its pixels, row by row."""
        steps = (np.arange(rows, dtype=np.float32) - (rows - 1) / 2) * self.stride + size / 2
        return np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)

    @property
    def map_centres(self) -> Array:
        return self.cell_centres(self.map_rows, self.search_size)
