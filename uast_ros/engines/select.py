"""Choosing an engine. torch is imported only where there is a GPU for it."""

from __future__ import annotations

import ctypes
import re

from uast_ros.bundle import Bundle
from uast_ros.engines.agreement import check_agreement
from uast_ros.engines.base import Engine, blank_query
from uast_ros.errors import ModelError

PRECISIONS = ("auto", "int8", "float32")


def has_nvidia_gpu() -> bool:
    """Asks the driver, which covers Jetson, containers and CUDA_VISIBLE_DEVICES."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int()
    failed = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return not failed and count.value > 0


def open_engine(bundle: Bundle, device: str, precision: str, threads: int) -> tuple[Engine, str]:
    """The engine, and a warning if a GPU could not be used in full."""
    device, precision, warning = device.lower(), precision.lower(), ""
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
        raise ModelError(f"device must be auto, cpu, cuda or cuda:N, not {device!r}")
    if precision not in PRECISIONS:
        raise ModelError(f"precision must be one of {', '.join(PRECISIONS)}, not {precision!r}")
    if device.startswith("cuda"):
        if precision == "int8":
            raise ModelError("precision int8 is for the CPU; with CUDA use auto or float32")
        if not has_nvidia_gpu():
            raise ModelError(f"device {device} was asked for, but no NVIDIA GPU was found")
        return cuda_engine(bundle, device, precision)
    if device == "auto" and precision != "int8" and has_nvidia_gpu():
        try:
            return cuda_engine(bundle, "cuda", precision)
        except ModelError as error:
            warning = f"tracking on the CPU: {error}"
    try:
        from uast_ros.engines.cpu import CpuEngine, best_precision
    except ImportError as error:
        raise ModelError(
            f"the CPU engine needs `pip install --no-deps openvino`: {error}"
        ) from error
    return CpuEngine(
        bundle, best_precision() if precision == "auto" else precision, threads
    ), warning


def cuda_engine(bundle: Bundle, device: str, precision: str) -> tuple[Engine, str]:
    """The graphs if they answer as eager torch does; else eager torch, and a warning."""
    try:
        from uast_ros.engines.eager import TorchEngine
        from uast_ros.engines.graphed import BATCHES, GraphedEngine

        eager = TorchEngine(bundle, device)
        # A build without kernels for this GPU fails only when it runs.
        eager.search([blank_query(eager, bundle.architecture)])
    # A torch built without CUDA raises AssertionError.
    except (ImportError, OSError, RuntimeError, AssertionError) as error:
        raise ModelError(f"torch cannot use the GPU: {error}") from error
    try:
        graphed = GraphedEngine(bundle, device, "float16" if precision == "auto" else precision)
        check_agreement(graphed, eager, bundle.architecture, BATCHES)
    # Before version 2.1, torch has no capture modes and raises TypeError.
    except (ModelError, RuntimeError, TypeError) as error:
        return eager, f"tracking without CUDA graphs, which is slower: {error}"
    return graphed, ""
