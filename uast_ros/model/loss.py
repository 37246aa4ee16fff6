"""The training objective, Eq. 9, and what takes the place of its terms in the ablations."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy

from uast_ros.architecture import BRANCHES, Architecture
from uast_ros.model.head import Prediction, neighbours

TINY = 1e-7


@dataclass(frozen=True)
class LossSettings:
    iou_weight: float = 2.0  # λ1
    dfl_weight: float = 0.25  # λ2
    identity_weight: float = 0.5  # How hard model/identity.py, not the paper's, pulls on features.
    positive_weight: float = 1.0  # w+ of Table 7, per cell
    negative_weight: float = 1.0  # w−
    positive_radius: float = 24.0  # L1 distance from the target's centre, in crop pixels


class Loss(NamedTuple):
    total: Tensor
    joint: Tensor
    iou: Tensor
    dfl: Tensor  # Or the Gaussian head's negative log-likelihood.


def overlap(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """IoU and DIoU (Eq. 6) of boxes given as distances from one point to their four sides."""

    def extent(sides: Tensor) -> Tensor:
        return sides[..., :2] + sides[..., 2:]

    shared = extent(torch.minimum(a, b)).clamp(min=0).prod(-1)
    iou = shared / (extent(a).prod(-1) + extent(b).prod(-1) - shared + TINY)
    apart = ((a - b)[..., 2:] - (a - b)[..., :2]) / 2
    diagonal = extent(torch.maximum(a, b))
    return iou, iou - apart.square().sum(-1) / (diagonal.square().sum(-1) + TINY)


def distribution_focal_loss(distributions: Tensor, label: Tensor) -> Tensor:
    """Eq. 4, for each side. A label past the last bin counts as the last bin."""
    label = label.clamp(0, distributions.shape[-1] - 1)
    pair, lower = neighbours(distributions, label)
    share = label - lower
    return -(torch.stack([1 - share, share], -1) * (pair + TINY).log()).sum(-1)


def centerness(sides: Tensor) -> Tensor:
    near, far = sides[..., :2], sides[..., 2:]
    return (torch.minimum(near, far) / torch.maximum(near, far)).prod(-1).sqrt()


def gaussian_loss(mean: Tensor, spread: Tensor, label: Tensor) -> Tensor:
    """The negative log-likelihood of each side, less its constant."""
    return spread.log() + (label - mean).square() / (2 * spread.square())


def _assigned(cells: Tensor, boxes: Tensor, radius: float) -> tuple[Tensor, Tensor, Tensor]:
    """Each cell's distances to a box's sides (Eq. 1), whether it is inside, and whether it is also
    near enough to the centre to be a positive."""
    corner, size = boxes[:, None, :2], boxes[:, None, 2:]
    distances = torch.cat([cells - corner, corner + size - cells], -1)
    inside = distances.amin(-1) > 0
    return distances, inside, inside & ((cells - corner - size / 2).abs().sum(-1) <= radius)


def uast_loss(
    prediction: Prediction,
    boxes: Tensor,
    identity: Tensor,
    architecture: Architecture,
    settings: LossSettings,
    twins: Tensor | None = None,
) -> Loss:
    """`boxes` are x, y, w, h in the search crops; all zeros where the target is absent.

    `identity` scales each box's label for the score: the paper has only targets, so always 1.
    `twins` are boxes of exact copies of the targets. Nothing in a crop tells those from the target,
    so the scores at their centres are left out of the loss.
    """
    cells = torch.from_numpy(architecture.map_centres).to(boxes.device)
    label, inside, positive = _assigned(cells, boxes, settings.positive_radius)
    label, regressed = label[inside] / architecture.bin_size, inside.sum().clamp(min=1)

    iou, diou = overlap(prediction.sides[inside], label)
    iou_loss = -(iou + TINY).log().sum() / regressed
    if prediction.spread is None:
        dfl = distribution_focal_loss(prediction.distributions[inside], label)
    else:
        dfl = gaussian_loss(prediction.sides[inside], prediction.spread[inside], label)
    dfl_loss = dfl.sum() / regressed

    score, wanted = prediction.classes, positive * identity[:, None]
    diou, branch_loss = diou.detach().clamp(0, 1), torch.zeros_like(iou_loss)
    if architecture.quality in BRANCHES:
        truth = {"centerness": centerness(label), "iou": iou.detach(), "diou": diou}
        branch = prediction.quality[inside], truth[architecture.quality]
        branch_loss = binary_cross_entropy(*branch, reduction="sum") / regressed
    elif architecture.quality != "none":
        score, wanted = (
            prediction.score,
            wanted * torch.zeros_like(wanted).masked_scatter(inside, diou),
        )
    weight = torch.where(positive, settings.positive_weight, settings.negative_weight)
    if twins is not None:
        weight = weight * (positive | ~_assigned(cells, twins, settings.positive_radius)[2])
    joint = binary_cross_entropy(score, wanted, weight, reduction="sum")
    joint = joint / positive.sum().clamp(min=1) + branch_loss

    total = joint + settings.iou_weight * iou_loss + settings.dfl_weight * dfl_loss
    return Loss(total, joint, iou_loss, dfl_loss)
