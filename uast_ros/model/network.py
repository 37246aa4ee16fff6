"""The Siamese network: one backbone for all crops, then matching, then the head."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from uast_ros.architecture import Architecture
from uast_ros.bundle import Bundle
from uast_ros.errors import ModelError
from uast_ros.model.attention import AttentionMatching
from uast_ros.model.backbone import Backbone
from uast_ros.model.correlation import Ocean, SiamBAN, SiamCAR, SiamGAT
from uast_ros.model.head import Head, Prediction
from uast_ros.model.identity import Identity
from uast_ros.model.layers import to_cells
from uast_ros.model.mobilenet import MobileNetV4
from uast_ros.model.reid import ReidNetwork
from uast_ros.model.resnet import ResNet50
from uast_ros.settings import unknown_name

BACKBONES: dict[str, Callable[[Architecture], Backbone]] = {
    "mobilenetv4_conv_small": MobileNetV4,
    "resnet50": ResNet50,
}
MATCHINGS: dict[str, type[AttentionMatching | Ocean | SiamCAR | SiamGAT]] = {
    "attention": AttentionMatching,
    "ocean": Ocean,
    "siamban": SiamBAN,
    "siamcar": SiamCAR,
    "siamgat": SiamGAT,
}


class Network(nn.Module):
    """Boxes are left, top, width, height, in the pixels of the crop that the cells cover."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        for part, known in (architecture.backbone, BACKBONES), (architecture.matching, MATCHINGS):
            if part not in known:
                raise ModelError(f"architecture: {unknown_name(part, list(known))}")
        self.backbone = BACKBONES[architecture.backbone](architecture)
        self.matching = MATCHINGS[architecture.matching](architecture)
        self.head = Head(architecture)
        self.identity = Identity(architecture)
        self.reid = ReidNetwork(architecture) if architecture.patch_size else None
        self.template_cells: Tensor
        self.search_cells: Tensor
        for name, rows, size in (
            ("template", architecture.template_rows, architecture.template_size),
            ("search", architecture.feature_rows, architecture.search_size),
        ):
            centres = torch.from_numpy(architecture.cell_centres(rows, size))
            self.register_buffer(f"{name}_cells", centres, persistent=False)

    def features(self, crops: Tensor) -> Tensor:
        """A map, from crops of (batch, rows, columns, 3), BGR, 0 to 255."""
        features: Tensor = self.backbone(crops.to(self.search_cells.dtype).permute(0, 3, 1, 2))
        return features

    def template(self, cells: Tensor, boxes: Tensor) -> Tensor:
        """From a template's worth of cells, and the target's box in them."""
        return self.matching.describe(cells, *_placed(self.template_cells, boxes))

    def embedding(self, cells: Tensor, boxes: Tensor) -> Tensor:
        """The pooled embedding of a box, among the cells of a template or of a search crop."""
        whole = cells.shape[1] == len(self.search_cells)
        centres = self.search_cells if whole else self.template_cells
        embedding: Tensor = self.identity(cells, *_placed(centres, boxes))
        return embedding

    def forward(self, features: Tensor, templates: Tensor) -> Prediction:
        """Search each map for the target of its templates: the first, then the recent ones."""
        prediction: Prediction = self.head(*self.matching(features, templates))
        return prediction

    def fold_batch_norms(self) -> Network:
        """Fold each batch norm into the convolution before it. The network can then only run."""
        for block in list(self.modules()):
            if isinstance(block, nn.Sequential) and nn.BatchNorm2d in map(type, block):
                block[0], block[1] = fuse_conv_bn_eval(block[0], block[1]), nn.Identity()  # type: ignore[type-var,arg-type]
        return self

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Network:
        network = cls(bundle.architecture)
        try:
            network.load_state_dict({k: torch.tensor(v) for k, v in bundle.weights.items()})
        except RuntimeError as error:
            raise ModelError(f"the weights do not fit their architecture: {error}") from error
        return network.eval()

    def to_bundle(self) -> Bundle:
        state = self.state_dict().items()
        return Bundle(self.architecture, {k: v.cpu().contiguous().numpy().copy() for k, v in state})


def _placed(centres: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
    """The offset from each box's centre to each cell, and the boxes' sizes."""
    corners, sizes = boxes.chunk(2, -1)
    return centres - (corners + sizes / 2)[:, None], sizes


class Describe(nn.Module):
    """A template and a pooled embedding, as a graph of its own for the engines."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, cells: Tensor, boxes: Tensor) -> tuple[Tensor, ...]:
        return self.network.template(cells, boxes), self.network.embedding(cells, boxes)


class Reidentify(Describe):
    """The re-identification network, as a graph of its own for the engines."""

    def forward(self, patches: Tensor) -> tuple[Tensor, ...]:  # type: ignore[override]
        assert self.network.reid
        return (self.network.reid(patches),)


class Search(Describe):
    """The search as the engines run it: the prediction, and the cells that it came from."""

    def forward(self, crops: Tensor, templates: Tensor) -> tuple[Tensor, ...]:
        features = self.network.features(crops)
        return (*self.network(features, templates)[:3], to_cells(features))
