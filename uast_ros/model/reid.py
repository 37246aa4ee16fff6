"""The re-identification network: a unit vector for the individual that a patch of pixels shows.

The backbone's features are trained to find a thing again under any light, so they hardly see
colour. This small network reads the pixels themselves. It decides which of them belong to the
object, and pools their colours and textures over a few parts of it.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate, normalize

from uast_ros.architecture import Architecture
from uast_ros.model.layers import conv_norm, to_cells

BLACK_LEVEL = 16.0  # Added before the logarithm, which would otherwise magnify noise in the dark.
MID_GREY = 128.0
# From BGR to brightness, red against green, and blue against both. The last two vary less in
# real pictures, so they are scaled up.
OPPONENT_COLOURS = [[0.6, 0.6, 0.6], [0.0, -5.0, 5.0], [4.0, -2.0, -2.0]]
# Where each part's attention starts out: its height in the patch, from -1 to 1, and its spread.
PARTS = [(0.0, 0.5), (-0.35, 0.3), (0.35, 0.3), (0.0, 0.25)]
FINE, COARSE, COLOURS = 32, 64, 64  # Channels at strides 4 and 8, and of the colour features.


class ReidNetwork(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.opponent: Tensor
        self.register_buffer("opponent", torch.tensor(OPPONENT_COLOURS).T, persistent=False)
        self.fine = nn.Sequential(conv_norm(3, 16, 3, stride=2), conv_norm(16, FINE, 3, stride=2))
        self.coarse = conv_norm(FINE, COARSE, 3, stride=2)
        self.context = nn.Sequential(
            conv_norm(COARSE, COARSE, 3), conv_norm(COARSE, COARSE, 3, dilation=(2, 2))
        )
        self.colours = nn.Sequential(conv_norm(3, FINE), conv_norm(FINE, COLOURS))
        self.fine_attention = nn.Conv2d(FINE, len(PARTS), 1)
        self.coarse_attention = nn.Conv2d(COARSE, len(PARTS), 1)
        steps = torch.linspace(-1, 1, architecture.patch_size // 4)
        priors = [-(steps**2 + (steps[:, None] - y) ** 2) / (2 * spread**2) for y, spread in PARTS]
        self.prior = nn.Parameter(torch.stack(priors))
        pooled, hidden = len(PARTS) * (COLOURS + COARSE), 256
        self.head = nn.Sequential(
            nn.Linear(pooled, hidden, bias=False),
            nn.BatchNorm1d(hidden),
            nn.ReLU(),
            nn.Linear(hidden, architecture.reid_size, bias=False),
            nn.BatchNorm1d(architecture.reid_size),
        )

    def forward(self, patches: Tensor) -> Tensor:
        """From patches of (batch, rows, columns, 3), BGR, 0 to 255."""
        # After the logarithm, a change of exposure only shifts the brightness.
        levels = ((patches.to(self.prior.dtype) + BLACK_LEVEL) / MID_GREY).log()
        pixels = (levels @ self.opponent).permute(0, 3, 1, 2)
        fine = self.fine(pixels)
        coarse = self.coarse(fine)
        coarse = coarse + self.context(coarse)
        logits = self.fine_attention(fine) + self.prior
        logits = logits + interpolate(self.coarse_attention(coarse), scale_factor=2.0)
        attention = logits.flatten(2).softmax(-1)
        coarse_attention = 4 * avg_pool2d(attention.reshape(logits.shape), 2).flatten(2)
        colours = attention @ to_cells(self.colours(avg_pool2d(pixels, 4)))
        textures = coarse_attention @ to_cells(coarse)
        return normalize(self.head(torch.cat([colours, textures], -1).flatten(1)).float(), dim=-1)
