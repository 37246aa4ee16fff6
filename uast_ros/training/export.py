"""Turning weights into the graphs that the CPU engine runs, and into ONNX."""

from __future__ import annotations

import logging
import tempfile
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from uast_ros.boxes import Array
from uast_ros.bundle import Bundle
from uast_ros.engines.base import Response, blank_cells, blank_patch
from uast_ros.engines.openvino_import import openvino
from uast_ros.files import replacing
from uast_ros.model.network import Describe, Network, Reidentify, Search
from uast_ros.training.objective import described
from uast_ros.training.pairs import Pair, Pairs
from uast_ros.training.rounding import round_weights

# Only now: NNCF must find the telemetry package blocked.
import nncf  # isort: skip
from nncf.quantization.range_estimator import RangeEstimatorParametersSet  # isort: skip

SAMPLES = 100  # Pairs on which INT8's weights are rounded and its ranges are measured.
# Attention, geometry and task alignment are cheap, and sensitive to rounding.
FLOAT_OPERATIONS = ["MatMul", "Multiply", "Divide", "ReduceMean", "ReduceL2", "ReduceSum"]
# A few channels at the end of the light backbone are ten times as large as the others, which would
# leave those only a few levels. The mixer's global term shifts every cell by the same error.
FLOAT_LAYERS = [
    r"backbone\.stages\.1\.5/",
    "backbone/aten::cat",
    r"backbone\.neck",
    r"mixer\.rivals",
]


class GraphSpec(NamedTuple):
    module: torch.nn.Module
    inputs: dict[str, Tensor]  # Blank ones, by name.
    outputs: Sequence[str]


@torch.no_grad()
def exported(bundle: Bundle, source: Pairs | None = None) -> Bundle:
    """The bundle with float32 graphs of its weights, and INT8 if there are pairs to measure on."""
    network = Network.from_bundle(bundle)
    graphs = {
        f"{name}.float32": _converted(graph.module, graph.inputs)
        for name, graph in _graphs(network).items()
    }
    if source is not None:
        samples = [_query(network, source[index]) for index in range(SAMPLES)]
        graphs["search.int8"] = _quantised(network, samples)
    files = {k: v for name, graph in graphs.items() for k, v in _files(name, graph).items()}
    return replace(bundle, exports=files)


def onnx_files(bundle: Bundle, output: Path) -> dict[str, Path]:
    """A file beside `output` for each of the model's graphs."""
    names = ["describe", "search", *(["reid"] if bundle.architecture.patch_size else [])]
    return {name: output.with_suffix(f".{name}.onnx") for name in names}


@torch.no_grad()
def write_onnx(bundle: Bundle, output: Path) -> None:
    """The engines' graphs in float32, for any size of batch, in the files of `onnx_files`."""
    paths = onnx_files(bundle, output)
    for graph, (module, inputs, outputs) in _graphs(Network.from_bundle(bundle)).items():
        with replacing(paths[graph]) as draft, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            torch.onnx.export(
                module.eval(),
                tuple(part.float() for part in inputs.values()),  # TensorRT seldom takes bytes.
                draft,
                input_names=list(inputs),
                output_names=list(outputs),
                dynamic_axes={name: {0: "batch"} for name in (*inputs, *outputs)},
                opset_version=17,
                dynamo=False,
            )


def _graphs(network: Network) -> dict[str, GraphSpec]:
    architecture, size = network.architecture, network.architecture.search_size
    cells, box = (torch.tensor(np.array([part], np.float32)) for part in blank_cells(architecture))
    templates = network.template(cells, box).repeat(1 + architecture.recent_templates, 1)
    crop = torch.zeros(1, size, size, 3, dtype=torch.uint8)
    query = {"crop": crop, "templates": templates[None]}
    graphs = {
        # The manual gives the pooled embedding's name as `look`.
        "describe": GraphSpec(
            Describe(network), {"cells": cells, "box": box}, ["template", "look"]
        ),
        "search": GraphSpec(Search(network), query, Response._fields),
    }
    if network.reid:
        patch = torch.tensor(blank_patch(architecture))[None]
        graphs["reid"] = GraphSpec(Reidentify(network), {"patch": patch}, ["embedding"])
    return graphs


def _query(network: Network, pair: Pair) -> tuple[Array, ...]:
    pair.search[0, 0] = 255  # So that the input's range is 0 to 255, and no highlight is cut.
    crops, boxes = torch.tensor(pair.templates), torch.tensor(pair.template_boxes)
    templates = described(network, crops[None], boxes[None])[0].numpy()
    return pair.search[None], templates.repeat((1, network.architecture.recent_templates), 1)


def _converted(module: torch.nn.Module, inputs: dict[str, Tensor]) -> Any:
    example = tuple(inputs.values())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The tracer's, about shapes that are fixed anyway.
        return openvino.convert_model(
            module.eval(), example_input=example, input=[tensor.shape for tensor in example]
        )


def _quantised(network: Network, samples: Sequence[tuple[Array, ...]]) -> Any:
    """The search graph in INT8. The network's weights are rounded in place."""
    search, inputs, _ = _graphs(network.fold_batch_norms())["search"]
    round_weights(search, [[torch.tensor(part) for part in sample] for sample in samples])
    logging.getLogger("nncf").setLevel(logging.ERROR)
    layers = [f".*{layer}.*" for layer in FLOAT_LAYERS]
    return nncf.quantize(
        _converted(search, inputs),
        nncf.Dataset(samples),
        subset_size=len(samples),
        preset=nncf.QuantizationPreset.MIXED,
        ignored_scope=nncf.IgnoredScope(patterns=layers, types=FLOAT_OPERATIONS, validate=False),
        advanced_parameters=nncf.AdvancedQuantizationParameters(
            overflow_fix=nncf.OverflowFix.ENABLE,  # Weights of 7 bits.
            disable_bias_correction=True,  # The rounding has done that.
            activations_range_estimator_params=RangeEstimatorParametersSet.MINMAX,
        ),
    )


def _files(name: str, model: Any) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        openvino.save_model(model, Path(folder) / f"{name}.xml", compress_to_fp16=True)
        return {path.name: path.read_bytes() for path in Path(folder).iterdir()}
