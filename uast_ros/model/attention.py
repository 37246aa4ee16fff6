"""The light models' matching: what each cell of the search crop has in common with the target."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from uast_ros.architecture import Architecture
from uast_ros.model.layers import conv_norm, inside_box, template_shares, to_cells, to_map


class Mixer(nn.Module):
    """Spreads the evidence of single cells, so that each knows its surroundings and distractors."""

    def __init__(self, inputs: int, channels: int, rows: int) -> None:
        super().__init__()
        self.reduce = conv_norm(inputs, channels)
        self.near = conv_norm(channels, channels, 3)
        self.far = conv_norm(channels, channels, 3, dilation=(2, 2))
        # The strongest evidence anywhere in the map. Model files store it under this name.
        self.rivals = nn.Sequential(nn.MaxPool2d(rows), nn.Conv2d(channels, channels, 1))
        self.last = conv_norm(channels, channels, 3)

    def forward(self, evidence: Tensor) -> Tensor:
        x = self.reduce(evidence)
        x = x + self.near(x)
        x = x + self.far(x)
        mixed: Tensor = self.last(x + self.rivals(x))
        return mixed


class AttentionMatching(nn.Module):
    """Each search cell looks up the template cells that resemble it.

    A template is one vector. For each cell it has a key, which is its appearance, and a value,
    which also says where it lies on the target or beside it; then a summary of the whole target.
    The first template and any number of recent ones are searched together.
    """

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        features, width = architecture.feature_channels, architecture.channels
        self.columns = [width, width, features]
        self.rows = architecture.map_rows
        self.stride = architecture.stride
        self.nominal_half = architecture.template_size / 4
        self.template_rows = architecture.template_rows
        self.look = conv_norm(features, width, relu=False)  # Makes keys; the name is stored.
        self.log_sharpness = nn.Parameter(torch.tensor(2.3))
        self.content = nn.Linear(features, width)
        self.place = nn.Sequential(nn.Linear(9, width), nn.ReLU(), nn.Linear(width, width))
        self.summary = nn.Linear(features, features)
        # Marks the recent templates: they are nearer in time, but less to be trusted.
        self.recent = nn.Parameter(torch.zeros(sum(self.columns)))
        self.mixer = Mixer(2 * width + 2 * features, width, self.rows)

    def describe(self, cells: Tensor, offsets: Tensor, sizes: Tensor) -> Tensor:
        """`offsets` lead from the target's centre to each cell."""
        half = sizes[:, None] / 2
        inside = inside_box(offsets, sizes, self.stride)
        cover = inside[..., :1] * inside[..., 1:]
        geometry = [
            3 * cover,
            inside,
            (offsets / half).clamp(-2, 2),
            offsets / self.nominal_half,
            (2 * (half / self.nominal_half).log()).expand_as(inside),
        ]
        keys = self._embedded(to_map(cells, self.template_rows)) * self.log_sharpness.exp()
        values = 0.3 * self.content(cells) + self.place(torch.cat(geometry, -1))
        summary = self.summary((cells * cover).sum(1, keepdim=True) / cover.sum(1, keepdim=True))
        return torch.cat([torch.cat([keys, values], -1).flatten(1), summary[:, 0]], -1)

    def forward(self, features: Tensor, templates: Tensor) -> tuple[Tensor, Tensor]:
        """A map for classification, and one for regression."""
        cells, width, count = self.template_rows**2, self.columns[0], int(templates.shape[1])
        is_recent = (torch.arange(count, device=templates.device) > 0).to(self.recent.dtype)
        shares = template_shares(templates)
        mark = torch.cat([self.recent[: 2 * width].repeat(cells), self.recent[2 * width :]])
        marked = (templates + is_recent[:, None] * mark).to(features.dtype)
        table, summaries = marked.split_with_sizes([cells * 2 * width, self.columns[2]], -1)
        table = table.reshape(-1, count * cells, 2 * width)
        summary = shares[None].to(features.dtype) @ summaries
        queries = self._embedded(features)
        affinity = queries @ table[..., :width].transpose(1, 2)
        weights = (affinity + shares.log().repeat_interleave(cells)).softmax(-1)
        found_keys, found = (weights.to(features.dtype) @ table).chunk(2, -1)
        evidence = [
            to_map(found, self.rows),
            to_map(found_keys * queries, self.rows),  # How similar the best matches really are.
            features,
            features * summary[:, 0, :, None, None],
        ]
        mixed = self.mixer(torch.cat(evidence, 1))
        return mixed, mixed

    def _embedded(self, features: Tensor) -> Tensor:
        return normalize(to_cells(self.look(features)), dim=-1).to(features.dtype)
