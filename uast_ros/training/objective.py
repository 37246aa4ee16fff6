"""A network on a batch of pairs: its predictions, and their losses."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from uast_ros.boxes import iou
from uast_ros.model.head import Prediction
from uast_ros.model.identity import distractor_boxes, identity_loss
from uast_ros.model.layers import to_cells
from uast_ros.model.loss import LossSettings, uast_loss
from uast_ros.model.network import Network
from uast_ros.training.pairs import MARGIN, Pairs

UNSEEN = range(10**12, 10**12 + 128)  # The indices of pairs that no run is long enough to reach.


def described(network: Network, crops: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
    """The first and the recent template of each pair, and the first one's cells."""
    features = network.features(crops.flatten(0, 1))
    cells = to_cells(features[..., MARGIN:-MARGIN, MARGIN:-MARGIN])
    templates = network.template(cells, boxes.flatten(0, 1)).view(*crops.shape[:2], -1)
    return templates.expand(-1, 2, -1), cells[:: crops.shape[1]]


class Objective(nn.Module):
    """A module, so that DistributedDataParallel can wrap it."""

    def __init__(self, network: Network, settings: LossSettings, mixed: bool) -> None:
        super().__init__()
        self.network, self.settings, self.mixed = network, settings, mixed

    def forward(
        self,
        crops: Tensor,
        crop_boxes: Tensor,
        search: Tensor,
        boxes: Tensor,
        identity: Tensor,
        twins: Tensor,
    ) -> Tensor:
        """Eq. 9's total and its three parts, and the identity loss."""
        network, architecture = self.network, self.network.architecture
        prediction, first, cells = self._predict(crops, crop_boxes, search)
        with self._autocast():
            first, cells = self._scale_gradient(first), self._scale_gradient(cells)
            embeddings = (
                network.embedding(first, crop_boxes[:, 0]),
                network.embedding(cells, boxes),
                network.embedding(cells, distractor_boxes(prediction, boxes, architecture)),
            )
        losses = uast_loss(prediction, boxes, identity, architecture, self.settings, twins)
        return torch.stack([*losses, identity_loss(*embeddings, boxes, identity, twins)])

    def total(self, losses: Tensor) -> Tensor:
        return losses[0] + losses[-1]

    def summary(self, losses: Tensor) -> str:
        text = "loss {:.3f} (joint {:.3f}, IoU {:.3f}, DFL {:.3f}), identity {:.3f}"
        return text.format(*losses.tolist())

    def validation(self, pairs: Pairs) -> str:
        return f"IoU {self.overlap(pairs):.3f} on unseen pairs"

    @torch.no_grad()
    def overlap(self, pairs: Pairs) -> float:
        """The mean IoU of the best-scored box, on unseen pairs that show the target."""
        network, overlaps = self.network.eval(), []
        device = network.search_cells.device
        for batch in DataLoader(pairs, 8, sampler=UNSEEN):  # type: ignore[arg-type]
            crops, crop_boxes, search, boxes, identity, _ = (part.to(device) for part in batch)
            prediction = self._predict(crops, crop_boxes, search)[0]
            best = prediction.boxes(network.architecture)[range(8), prediction.score.argmax(1)]
            shown = (boxes[:, 2] > 0) & (identity == 1)
            overlaps += iou(best[shown].cpu().numpy(), boxes[shown].cpu().numpy()).tolist()
        return float(np.mean(overlaps))

    def _predict(
        self, crops: Tensor, crop_boxes: Tensor, search: Tensor
    ) -> tuple[Prediction, Tensor, Tensor]:
        """The prediction, and the cells of the first templates and of the search crops."""
        with self._autocast():
            templates, first = described(self.network, crops, crop_boxes)
            features = self.network.features(search)
            return self.network(features, templates), first, to_cells(features)

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.network.search_cells.device.type, torch.bfloat16, self.mixed)

    def _scale_gradient(self, cells: Tensor) -> Tensor:
        """The same values, but the identity loss changes the features only by its weight."""
        return cells.detach() + self.settings.identity_weight * (cells - cells.detach())
