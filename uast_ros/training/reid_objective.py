"""The re-identification network on a batch of groups: its loss, and how well it does."""

from __future__ import annotations

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, softplus
from torch.utils.data import default_collate

from uast_ros.model.identity import EVEN, STEEPNESS
from uast_ros.model.reid import ReidNetwork
from uast_ros.training.identities import Identities

UNSEEN_GROUPS = range(10**12, 10**12 + 96)  # Indices that no run is long enough to reach.
RANKING_SCALE = 16.0  # The inverse temperature of the contrastive loss.
KEPT = 0.9


def strangers_passing(own: ArrayLike, strangers: ArrayLike) -> float:
    """The share of strangers' similarities over the threshold that keeps 90% of an object's own."""
    return float(np.mean(np.asarray(strangers) >= np.quantile(np.asarray(own), 1 - KEPT)))


class ReidObjective(nn.Module):
    def __init__(self, network: ReidNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, patches: Tensor, identities: Tensor) -> Tensor:
        """Two losses. The contrastive one ranks an object's other view above all other objects.
        The logistic one sets the scale, so that a similarity of `EVEN` means even odds."""
        similarity, own, strangers, grouped = self._compared(patches, identities)
        logits = (RANKING_SCALE * similarity).masked_fill(~(own | strangers), -torch.inf)
        contrastive = cross_entropy(logits, own.int().argmax(1))
        odds = STEEPNESS * (similarity - EVEN)
        logistic = softplus(-odds[own]).mean()
        for negatives in strangers & grouped, strangers:
            logistic = logistic + softplus(odds[negatives]).sum() / negatives.sum().clamp(min=1)
        return torch.stack([contrastive, logistic])

    def total(self, losses: Tensor) -> Tensor:
        return 0.4 * losses[0] + losses[1]

    def summary(self, losses: Tensor) -> str:
        return "contrastive loss {:.3f}, logistic {:.3f}".format(*losses.tolist())

    @torch.no_grad()
    def validation(self, groups: Identities) -> str:
        self.eval()
        batch = default_collate([groups[index] for index in UNSEEN_GROUPS])
        device = self.network.prior.device
        parts = self._compared(*(part.to(device) for part in batch))
        similarity, own, strangers, grouped = (part.cpu().numpy() for part in parts)
        passing = strangers_passing(similarity[own], similarity[strangers & grouped])
        return f"{passing:.1%} of look-alikes pass in unseen groups, with {KEPT:.0%} of own kept"

    def _compared(self, patches: Tensor, identities: Tensor) -> tuple[Tensor, ...]:
        """For each two patches: their similarity, and whether they are the two views of one
        object, show different objects, and are of the same group."""
        embeddings = self.network(patches.flatten(0, 2))
        index = torch.arange(len(embeddings), device=embeddings.device)
        identity, group = identities.flatten()[index // 2], index // (2 * patches.shape[1])
        own = index[:, None] == index ^ 1
        strangers, grouped = identity[:, None] != identity, group[:, None] == group
        return embeddings @ embeddings.T, own, strangers, grouped
