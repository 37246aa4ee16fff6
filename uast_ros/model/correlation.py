"""The matchings of the trackers that the paper builds on: Ocean, SiamBAN, SiamCAR and SiamGAT.

They have the interface of `AttentionMatching`. The light backbone has one level of features, so
SiamBAN's and SiamCAR's merging of three levels is left out.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from uast_ros.architecture import Architecture
from uast_ros.model.layers import conv_norm, inside_box, template_shares, to_cells, to_map


def correlate(search: Tensor, kernel: Tensor) -> Tensor:
    """Depthwise, each sample with its own kernel. As a sum of shifts, which any engine can run."""
    tall, wide = (int(size) for size in kernel.shape[2:])
    rows, columns = int(search.shape[2]) - tall + 1, int(search.shape[3]) - wide + 1
    first, *rest = (
        search[..., y : y + rows, x : x + columns] * kernel[..., y : y + 1, x : x + 1]
        for y, x in product(range(tall), range(wide))
    )
    return sum(rest, first)


class Encoded(nn.Module):
    """A correlation for each pair of 3×3 encoders, and their sum by learned weights."""

    def __init__(self, architecture: Architecture, dilations: Sequence[tuple[int, int]]) -> None:
        def encoders() -> nn.ModuleList:
            channels = architecture.feature_channels, architecture.channels
            return nn.ModuleList(
                conv_norm(*channels, 3, dilation=d, padded=False) for d in dilations
            )

        super().__init__()
        self.search, self.kernel = encoders(), encoders()
        self.weights = nn.Parameter(torch.zeros(len(dilations)))

    def forward(self, search: Tensor, kernel: Tensor) -> Tensor:
        parts = zip(self.weights.softmax(0), self.search, self.kernel, strict=True)
        first, *rest = (weight * correlate(a(search), b(kernel)) for weight, a, b in parts)
        total: Tensor = sum(rest, first)
        return total


class Correlation(nn.Module):
    """A template is a square of features on the target's centre. Several are averaged."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.rows, self.stride = architecture.kernel, architecture.stride
        self.padding = [architecture.kernel // 2 - architecture.trim] * 4
        self.points: Tensor
        points = torch.from_numpy(architecture.cell_centres(self.rows, 0))
        self.register_buffer("points", points, persistent=False)

    def describe(self, cells: Tensor, offsets: Tensor, sizes: Tensor) -> Tensor:
        """Interpolated, as the centre lies between cells."""
        near = (1 - (offsets[:, None] - self.points[:, None]).abs() / self.stride).clamp(min=0)
        return ((near[..., 0] * near[..., 1]).to(cells.dtype) @ cells).flatten(1)

    def operands(self, features: Tensor, templates: Tensor) -> tuple[Tensor, Tensor]:
        kernel = (template_shares(templates) @ templates.float()).to(features.dtype)
        cells = kernel.reshape(-1, self.rows**2, features.shape[1])
        return pad(features, self.padding), to_map(cells, self.rows)


class Ocean(Correlation):
    """Classification and regression each have encoders of their own."""

    DILATIONS: Sequence[tuple[int, int]] = (1, 1), (2, 1), (1, 2)

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        self.classification = Encoded(architecture, self.DILATIONS)
        self.regression = Encoded(architecture, self.DILATIONS)

    def forward(self, features: Tensor, templates: Tensor) -> tuple[Tensor, Tensor]:
        operands = self.operands(features, templates)
        return self.classification(*operands), self.regression(*operands)


class SiamBAN(Ocean):
    DILATIONS = ((1, 1),)


class SiamCAR(Correlation):
    """The features are correlated as they are, and then mixed."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        self.mix = nn.Conv2d(architecture.feature_channels, architecture.channels, 1)

    def forward(self, features: Tensor, templates: Tensor) -> tuple[Tensor, Tensor]:
        mixed = self.mix(correlate(*self.operands(features, templates)))
        return mixed, mixed


class SiamGAT(nn.Module):
    """Graph attention from each search cell to the template's, which are zero outside the box."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        features, self.architecture = architecture.feature_channels, architecture
        self.query, self.key = nn.Linear(features, features), nn.Linear(features, features)
        self.message = conv_norm(features, features)
        self.fuse = conv_norm(2 * features, architecture.channels)

    def describe(self, cells: Tensor, offsets: Tensor, sizes: Tensor) -> Tensor:
        inside = inside_box(offsets, sizes, self.architecture.stride)
        return (cells * inside[..., :1] * inside[..., 1:]).flatten(1)

    def forward(self, features: Tensor, templates: Tensor) -> tuple[Tensor, Tensor]:
        count = int(templates.shape[1]) * self.architecture.template_rows**2
        nodes = templates.to(features.dtype).reshape(-1, count, features.shape[1])
        # In one pass, so that both are normalised alike in training, as they will be in tracking.
        cells = torch.cat([nodes, to_cells(features)], 1)
        messages = to_cells(self.message(cells.transpose(1, 2)[..., None]))
        affinity = self.query(cells[:, count:]) @ self.key(nodes).transpose(1, 2)
        prior = template_shares(templates).log().repeat_interleave(count // templates.shape[1])
        received = (affinity + prior).softmax(-1).to(messages.dtype) @ messages[:, :count]
        joined = torch.cat([received, messages[:, count:]], -1)
        fused = self.fuse(to_map(joined, self.architecture.map_rows))
        return fused, fused
