"""The CUDA engine: the network in half precision, replayed from captured CUDA graphs.

This network is so small that launching its kernels one by one takes longer than running them.
On the CPU the same code runs without capture, which is how it is tested where there is no GPU.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from uast_ros.boxes import Array, Box
from uast_ros.bundle import Bundle
from uast_ros.engines.base import (
    Description,
    Engine,
    Query,
    Response,
    blank_cells,
    blank_patch,
    blank_query,
)
from uast_ros.model.network import Describe, Network, Reidentify, Search

# A graph has a fixed batch. All are captured at the start, so a new target never waits for one.
BATCHES = (1, 2, 4, 8, 16, 32)


class Graph:
    """A module of one or two inputs, with fixed buffers for `batch` rows of each.

    The first input is uploaded on every run. A row of the second, the templates, stays on the
    device until another array is given in its place.
    """

    def __init__(
        self, module: nn.Module, example: Sequence[Array], batch: int, device: torch.device
    ) -> None:
        cuda = device.type == "cuda"
        rows = [torch.from_numpy(np.stack([array] * batch)) for array in example]
        self._staged = [tensor.pin_memory() if cuda else tensor for tensor in rows]
        self._views = [tensor.numpy() for tensor in self._staged]
        self._inputs = [tensor.to(device, copy=True) for tensor in rows]
        self._held: list[Array | None] = [None] * batch
        self._module = module
        outputs = module(*self._inputs)
        self._outputs = [torch.empty(output.shape, pin_memory=cuda) for output in outputs]
        self._stream = torch.cuda.Stream(device) if cuda else None  # type: ignore[no-untyped-call]
        self._graph = torch.cuda.CUDAGraph() if cuda else None
        if self._graph and self._stream:
            self._capture(self._graph, self._stream, device)

    def run(self, rows: Sequence[Sequence[Array]]) -> list[tuple[Array, ...]]:
        with torch.cuda.stream(self._stream):
            for index, row in enumerate(rows):
                self._views[0][index] = row[0]
                if len(row) > 1 and self._held[index] is not row[1]:
                    self._views[1][index] = self._held[index] = row[1]
                    self._inputs[1][index].copy_(self._staged[1][index], non_blocking=True)
            if self._graph and self._stream:
                self._graph.replay()
                self._stream.synchronize()
            else:
                self._work()
        copies = [output.numpy()[: len(rows)].copy() for output in self._outputs]
        return list(zip(*copies, strict=True))

    def _capture(
        self, graph: torch.cuda.CUDAGraph, stream: torch.cuda.Stream, device: torch.device
    ) -> None:
        # torch synchronises the current device before a capture, so that must be ours.
        with torch.cuda.device(device):
            torch.cuda.synchronize(device)
            with torch.cuda.stream(stream):
                for _ in range(3):  # Libraries set themselves up on first use: not capturable.
                    self._work()
            # In the default mode, another thread that allocates memory would spoil the capture.
            with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
                self._work()

    def _work(self) -> None:
        self._inputs[0].copy_(self._staged[0], non_blocking=True)
        outputs: Sequence[Tensor] = self._module(*self._inputs)
        for host, output in zip(self._outputs, outputs, strict=True):
            host.copy_(output.float(), non_blocking=True)


class GraphedEngine(Engine):
    @torch.no_grad()
    def __init__(self, bundle: Bundle, device: str, precision: str) -> None:
        super().__init__(f"torch {device} graphs {precision}", bundle.architecture)
        place, architecture = torch.device(device), bundle.architecture
        describe = Describe(Network.from_bundle(bundle).to(place))
        cells, box = blank_cells(architecture)
        self._describe = Graph(describe, (cells, np.array(box, np.float32)), 1, place)
        if architecture.patch_size:
            self._reid = Graph(Reidentify(describe.network), [blank_patch(architecture)], 1, place)
        network = Network.from_bundle(bundle).fold_batch_norms()
        network.to(place, getattr(torch, precision), memory_format=torch.channels_last)  # type: ignore[call-overload]
        network.head.alignment.float()  # The head decodes in float32.
        example = blank_query(self, architecture)
        self._searches = {size: Graph(Search(network), example, size, place) for size in BATCHES}

    @torch.no_grad()
    def describe(self, cells: Array, box: Box) -> Description:
        return Description(*self._describe.run([(cells, np.array(box, np.float32))])[0])

    @torch.no_grad()
    def reidentify(self, patch: Array) -> Array:
        return self._reid.run([(patch,)])[0][0]

    @torch.no_grad()
    def search(self, queries: Sequence[Query]) -> list[Response]:
        responses = []
        for start in range(0, len(queries), BATCHES[-1]):
            together = queries[start : start + BATCHES[-1]]
            graph = self._searches[next(size for size in BATCHES if size >= len(together))]
            responses += [Response(*parts) for parts in graph.run(together)]
        return responses
