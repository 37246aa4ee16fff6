"""Plain torch in float32: the reference that the other engines are checked against."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch

from uast_ros.boxes import Array, Box
from uast_ros.bundle import Bundle
from uast_ros.engines.base import Description, Engine, Query, Response
from uast_ros.model.network import Describe, Network, Reidentify, Search


class TorchEngine(Engine):
    def __init__(self, bundle: Bundle, device: str) -> None:
        super().__init__(f"torch {device} float32", bundle.architecture)
        self._device = torch.device(device)
        network = Network.from_bundle(bundle).to(self._device)
        self._describe, self._search = Describe(network), Search(network)
        self._reid = Reidentify(network)

    @torch.inference_mode()
    def describe(self, cells: Array, box: Box) -> Description:
        parts = self._describe(self._batch([cells]), self._batch([np.array(box, np.float32)]))
        return Description(*(part[0].cpu().numpy() for part in parts))

    @torch.inference_mode()
    def reidentify(self, patch: Array) -> Array:
        return np.asarray(self._reid(self._batch([patch]))[0][0].cpu().numpy())

    @torch.inference_mode()
    def search(self, queries: Sequence[Query]) -> list[Response]:
        if not queries:
            return []
        outputs = self._search(*(self._batch(parts) for parts in zip(*queries, strict=True)))
        arrays = [output.cpu().numpy() for output in outputs]
        return [Response(*parts) for parts in zip(*arrays, strict=True)]

    def _batch(self, arrays: Sequence[Array]) -> torch.Tensor:
        return torch.from_numpy(np.stack(arrays)).to(self._device)
