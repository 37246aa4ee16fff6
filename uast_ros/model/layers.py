"""Building blocks shared by the network's parts."""

from __future__ import annotations

import torch
from torch import Tensor, nn


def conv_norm(
    inputs: int,
    outputs: int,
    kernel: int = 1,
    *,
    stride: int = 1,
    dilation: tuple[int, int] = (1, 1),
    padded: bool = True,
    groups: int = 0,
    relu: bool = True,
) -> nn.Sequential:
    """With group norm if `groups` is given, or else batch norm."""
    padding = dilation[0] * (kernel // 2) * padded, dilation[1] * (kernel // 2) * padded
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False),
        nn.GroupNorm(groups, outputs) if groups else nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True) if relu else nn.Identity(),
    )


def to_cells(features: Tensor) -> Tensor:
    """(batch, channels, rows, columns) to (batch, cells, channels), row by row."""
    return features.permute(0, 2, 3, 1).flatten(1, 2)


def to_map(cells: Tensor, rows: int) -> Tensor:
    """The inverse of `to_cells`, for a square map."""
    return cells.reshape(-1, rows, rows, cells.shape[-1]).permute(0, 3, 1, 2)


def template_shares(templates: Tensor) -> Tensor:
    """Half for the first template, and half among the recent ones: so training needs only one."""
    count = int(templates.shape[1])
    first = (torch.arange(count, device=templates.device) == 0).float()
    return (first + (1 - first) / (count - 1)) / 2


def inside_box(offsets: Tensor, sizes: Tensor, stride: int) -> Tensor:
    """How much of each cell's width and height is in the box. `offsets` lead from its centre."""
    return ((sizes[:, None] / 2 - offsets.abs()) / stride + 0.5).clamp(0, 1)
