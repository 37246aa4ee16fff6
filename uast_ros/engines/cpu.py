"""The CPU engine: OpenVINO running the model's export."""

from __future__ import annotations

import platform
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from uast_ros.boxes import Array, Box
from uast_ros.bundle import Bundle
from uast_ros.engines.base import Description, Engine, Query, Response
from uast_ros.engines.openvino_import import openvino
from uast_ros.errors import ModelError


def best_precision() -> str:
    """OpenVINO has INT8 kernels for all of this network on x86; on Arm it emulates some."""
    return "int8" if platform.machine() == "x86_64" else "float32"


class Graph:
    """A compiled graph. With several threads it runs on those, while Python prepares the next
    query: threads of Python's own would spend the gain on handing over its lock."""

    def __init__(self, compiled: Any, threads: int) -> None:
        self._compiled, self._ahead = compiled, threads > 1
        self._idle: list[tuple[Any, list[Array], list[Array]]] = []

    def start(self, values: Sequence[Any]) -> Callable[[], list[Array]]:
        request, inputs, outputs = taken = self._idle.pop() if self._idle else self._new_request()
        for buffer, value in zip(inputs, values, strict=True):
            buffer[...] = value

        def finish() -> list[Array]:
            self._idle.append(taken)
            if self._ahead:
                request.wait()
            return [output.copy() for output in outputs]

        if self._ahead:
            request.start_async()
            return finish
        request.infer(share_outputs=True)
        return finish().copy

    def _new_request(self) -> tuple[Any, list[Array], list[Array]]:
        """With NumPy views of its buffers, the fastest way in and out."""
        request = self._compiled.create_infer_request()
        inputs = [tensor.data[0] for tensor in request.input_tensors]
        return request, inputs, [tensor.data[0] for tensor in request.output_tensors]


class CpuEngine(Engine):
    def __init__(self, bundle: Bundle, precision: str, threads: int) -> None:
        def compiled(key: str, threads: int) -> Graph:
            if f"{key}.xml" not in bundle.exports:
                raise ModelError(f"the model has no {key} export: add it with `uast export`")
            settings = {
                "INFERENCE_NUM_THREADS": threads,
                "NUM_STREAMS": threads,
                "INFERENCE_PRECISION_HINT": "f32",  # Or bf16 and f16 are used where they exist.
                "ENABLE_CPU_PINNING": False,  # The robot's other programs share these cores.
            }
            try:
                model = core.read_model(bundle.exports[f"{key}.xml"], bundle.exports[f"{key}.bin"])
                return Graph(core.compile_model(model, "CPU", settings), threads)
            except RuntimeError as error:
                raise ModelError(f"OpenVINO cannot load the model's export: {error}") from error

        core = openvino.Core()
        super().__init__(f"openvino cpu {precision}", bundle.architecture)
        with ThreadPoolExecutor(1) as beside:  # Compiling is most of the time to the first box.
            describing = beside.submit(compiled, "describe.float32", 1)
            reid = None
            if bundle.architecture.patch_size:
                reid = beside.submit(compiled, "reid.float32", 1)
            self._search = compiled(f"search.{precision}", threads)
        self._describe = describing.result()
        self._reid = reid.result() if reid else None

    def describe(self, cells: Array, box: Box) -> Description:
        return Description(*self._describe.start((cells, box))())

    def reidentify(self, patch: Array) -> Array:
        assert self._reid
        return self._reid.start((patch,))()[0]

    def search(self, queries: Sequence[Query]) -> list[Response]:
        return [response() for response in list(map(self.start, queries))]

    def start(self, query: Query) -> Callable[[], Response]:
        outputs = self._search.start(query)
        return lambda: Response(*outputs())
