"""`uast fetch`, `uast train` and `uast export`. torch is imported only when one of them runs."""

from __future__ import annotations

import argparse
import logging
import os
from dataclasses import replace
from pathlib import Path

from uast_ros.bundle import Bundle
from uast_ros.cli import options as common
from uast_ros.errors import InputError, ModelError
from uast_ros.training.fetch import fetch_sources

log = logging.getLogger(__name__)

DATA = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "uast_ros" / "data"


def register(commands: common.Commands) -> None:
    fetching = common.add_command(commands, "fetch", fetch)
    fetching.add_argument("names", nargs="*", metavar="NAME", help="data sets (default: all)")

    training = common.add_command(commands, "train", train)
    training.add_argument("recipe", help="a shipped recipe's name, such as light, or a YAML file")
    training.add_argument("--output", required=True, type=Path, metavar="FOLDER")
    training.add_argument("--init", metavar="MODEL", help="start from this model, not ImageNet")
    training.add_argument("--device", default="auto", choices=("auto", "cpu", "cuda"))
    training.add_argument("--threads", type=int, help="for torch (default: all cores)")
    training.add_argument("--workers", type=int, default=0, help="processes that make pairs")

    exporting = common.add_command(commands, "export", export)
    exporting.add_argument("model")
    exporting.add_argument("--output", required=True, type=Path, help=".safetensors or .onnx")
    exporting.add_argument("--recipe", default="light", help="whose pairs set the INT8 ranges")
    common.add_overwrite_option(exporting)

    for parser in (fetching, training, exporting):
        parser.add_argument("--data", default=DATA, type=Path, metavar="FOLDER", help=str(DATA))


def fetch(options: argparse.Namespace) -> None:
    """Download the public data sets that the shipped recipes train on."""
    fetch_sources(options.names, options.data)


def train(options: argparse.Namespace) -> None:
    """Train a model. After a kill, the same command goes on where it stopped."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # The hub's client reads it on import.
    import torch
    from torch import distributed

    from uast_ros.training.export import exported
    from uast_ros.training.identities import Identities
    from uast_ros.training.pairs import Pairs
    from uast_ros.training.recipe import load_recipe
    from uast_ros.training.trainer import Trainer, continued_network, pretrained_network

    start = Bundle.load(options.init) if options.init else None
    recipe = load_recipe(options.recipe, start.architecture if start else None)
    if recipe.task == "reid" and not start:
        raise InputError(f"recipe {options.recipe} adds to a trained model: give one as --init")
    device = options.device
    model = options.output / "model.safetensors"
    if model.exists():
        raise InputError(f"{model} exists: that run has finished; choose another output folder")
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    elif device == "cuda" and not torch.cuda.is_available():
        raise ModelError("device cuda was asked for, but torch finds no GPU")
    if options.threads:
        torch.set_num_threads(options.threads)
    if distributed.is_torchelastic_launched():
        if device == "cuda":
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        distributed.init_process_group("nccl" if device == "cuda" else "gloo")
    network = continued_network(start, recipe) if start else pretrained_network(recipe)
    trainer = Trainer(network, recipe, options.output / "checkpoint.pt", device)
    examples = (Identities if recipe.task == "reid" else Pairs).load(recipe, options.data)
    trainer.run(examples, options.workers)
    if distributed.is_initialized():
        distributed.destroy_process_group()
    if trainer.rank == 0:
        bundle = network.to_bundle()
        if start:
            bundle = replace(bundle, calibration=start.calibration)
        if isinstance(examples, Pairs):
            bundle = exported(bundle, examples)
        elif start:  # The search network has not changed, so its INT8 graph still holds.
            bundle = replace(bundle, exports=start.exports | exported(bundle).exports)
        bundle.save(model)
        log.info("wrote %s; fit its certainty with `uast calibrate`", model)


def export(options: argparse.Namespace) -> None:
    """Make a model's graphs afresh from its weights: for the CPU engine, or as ONNX."""
    from uast_ros.training.export import exported, onnx_files, write_onnx
    from uast_ros.training.pairs import Pairs
    from uast_ros.training.recipe import load_recipe

    bundle = Bundle.load(options.model)
    if options.output.suffix.lower() == ".onnx":
        paths = onnx_files(bundle, options.output).values()
        for path in paths:
            common.check_output(path, options.overwrite)
        write_onnx(bundle, options.output)
        log.info("wrote %s", ", ".join(map(str, paths)))
    else:
        common.check_output(options.output, options.overwrite)
        recipe = replace(load_recipe(options.recipe), architecture=bundle.architecture)
        exported(bundle, Pairs.load(recipe, options.data)).save(options.output)
