"""The pooled embedding: a unit vector for what a box holds, made from the backbone's features.

The score says how well a place fits the target. An embedding can also be compared with those of
distractors, which no single score can do.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, softplus

from uast_ros.architecture import Architecture
from uast_ros.model.head import Prediction

HIDDEN = 128
SPREAD = 0.28  # Of the pooling, as a share of the box: its corners are mostly background.
EVEN = 0.6  # The similarity at which two views are as likely as not to show one object.
STEEPNESS = 10.0  # How much the log-odds of that rise for each unit of similarity.


class Identity(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.cell = nn.Sequential(nn.Linear(architecture.feature_channels, HIDDEN), nn.ReLU())
        self.whole = nn.Linear(HIDDEN, architecture.look_size)

    def forward(self, cells: Tensor, offsets: Tensor, sizes: Tensor) -> Tensor:
        """`offsets` lead from each box's centre to each cell."""
        away = offsets / (SPREAD * sizes[:, None] + 3)
        weights = (-0.5 * away.square().sum(-1)).softmax(-1)
        pooled = weights[:, None].to(cells.dtype) @ self.cell(cells)
        return normalize(self.whole(pooled[:, 0]).float(), dim=-1)


def distractor_boxes(prediction: Prediction, boxes: Tensor, architecture: Architecture) -> Tensor:
    """In each crop, the box with the highest score among those clear of the labelled one."""
    found = prediction.boxes(architecture)
    apart = found[..., :2] + found[..., 2:] / 2 - (boxes[:, None, :2] + boxes[:, None, 2:] / 2)
    clear = (apart.abs() >= 0.8 * boxes[:, None, 2:]).any(-1)
    return found[torch.arange(len(found)), (prediction.score * clear).argmax(1)]


def identity_loss(
    first: Tensor,
    labelled: Tensor,
    distractor: Tensor,
    boxes: Tensor,
    identity: Tensor,
    twins: Tensor,
) -> Tensor:
    """Compares the embeddings of first templates with those of labelled boxes and distractors."""
    odds = STEEPNESS * (first @ labelled.T - EVEN)
    shown = boxes[:, 2] > 0
    same, other = shown & (identity == 1), shown & (identity < 1)
    strangers = softplus(odds).triu(1).sum() / len(odds) ** 2
    distractors = softplus(STEEPNESS * ((first * distractor).sum(1) - EVEN))
    distractors = (distractors * (twins[:, 2] == 0)).mean()  # A twin does look the same.
    own = softplus(-odds.diagonal()) * same + 3 * softplus(odds.diagonal()) * other
    return own.mean() + 0.5 * distractors + strangers
