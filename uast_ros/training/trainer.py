"""The training loop, in one process or in each of those that torchrun starts."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader
from tqdm import tqdm

from uast_ros.bundle import Bundle
from uast_ros.errors import InputError, ModelError
from uast_ros.files import replacing
from uast_ros.model.network import Network
from uast_ros.settings import from_mapping
from uast_ros.training.identities import Group, Identities
from uast_ros.training.objective import Objective
from uast_ros.training.pairs import Pair, Pairs
from uast_ros.training.recipe import Recipe
from uast_ros.training.reid_objective import ReidObjective

log = logging.getLogger(__name__)

CHECKPOINT_FORMAT = 1
CHECKPOINT_STEPS = 200
REID_SETTINGS = "patch_size", "reid_size", "reid_share"


def pretrained_network(recipe: Recipe) -> Network:
    """A new network on the recipe's ImageNet backbone."""
    torch.manual_seed(recipe.seed)
    network, name = Network(recipe.architecture), recipe.pretrained
    try:
        path = name if Path(name).is_file() else hf_hub_download(name, "model.safetensors")
        network.backbone.load_pretrained(load_file(path))
    except Exception as error:
        raise ModelError(f"cannot load the pretrained backbone {name}: {error}") from error
    return network


def continued_network(start: Bundle, recipe: Recipe) -> Network:
    """A trained model in the recipe's architecture: its weights fit any sizes of crop.

    The re-identification network is new if the recipe trains one that the model does not have.
    """
    weights, architecture = start.weights, recipe.architecture
    if recipe.task == "reid":
        reid_settings = {name: getattr(architecture, name) for name in REID_SETTINGS}
        if replace(start.architecture, **reid_settings) != architecture:
            raise InputError(f"task reid can change only the {', '.join(REID_SETTINGS)} of a model")
        torch.manual_seed(recipe.seed)
        weights = Network(architecture).to_bundle().weights | weights
    return Network.from_bundle(Bundle(architecture, weights))


class Trainer:
    """Trains a network by a recipe. A run that was killed goes on from its checkpoint.

    In a process group, each process takes its share of every batch, and the first one saves.
    """

    def __init__(self, network: Network, recipe: Recipe, checkpoint: Path, device: str) -> None:
        self.recipe, self.checkpoint, self.device = recipe, checkpoint, device
        self.step, self.rank, self.processes = 0, 0, 1
        if distributed.is_initialized():
            self.rank, self.processes = distributed.get_rank(), distributed.get_world_size()
            if recipe.batch_size % self.processes:
                raise InputError(f"batch_size must be a multiple of the {self.processes} processes")
            if device == "cuda":
                nn.SyncBatchNorm.convert_sync_batchnorm(network)  # type: ignore[no-untyped-call]
        self.network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        # Without hardware for it, bfloat16 is many times slower than float32.
        mixed = (
            torch.cuda.is_bf16_supported(including_emulation=False)
            if device == "cuda"
            else bool(torch.cpu._is_avx512_bf16_supported())
        )
        self.objective: Objective | ReidObjective
        self._parameters = _trained_parameters(network, recipe)
        if network.reid and recipe.task == "reid":
            self.objective = ReidObjective(network.reid)
        else:
            self.objective = Objective(network, recipe.loss, mixed)
        self.optimiser = _optimiser(network, self._parameters, recipe)
        if checkpoint.exists():
            self._resume()
        self._freeze()

    def batches(
        self, examples: Pairs | Identities, step: int, workers: int = 0
    ) -> Iterable[Pair | Group]:
        """This process's share of each batch, from a step to the last."""
        steps, size = self.recipe.steps, self.recipe.batch_size
        return DataLoader(
            examples,  # type: ignore[arg-type]
            size // self.processes,
            sampler=range(step * size + self.rank, steps * size, self.processes),
            num_workers=workers,
        )

    def run(self, examples: Pairs | Identities, workers: int = 0) -> None:
        steps, size = self.recipe.steps, self.recipe.batch_size
        batches = self.batches(examples, self.step, workers)
        self._report(examples)
        self.network.train()
        losses, since = [], time.monotonic()
        quiet = True if self.rank else None
        for batch in tqdm(batches, total=steps, initial=self.step, unit=" steps", disable=quiet):
            losses.append(self.learn(batch))
            if self.rank == 0 and (self.step % CHECKPOINT_STEPS == 0 or self.step == steps):
                self.save()
                log.info(
                    "step %d of %d: %s, %.0f examples/s",
                    self.step,
                    steps,
                    self.objective.summary(torch.stack(losses).mean(0)),
                    len(losses) * size / (time.monotonic() - since),
                )
                losses, since = [], time.monotonic()
        self._report(examples)

    def learn(self, batch: Pair | Group) -> Tensor:
        """One step. Gives the losses."""
        for group in self.optimiser.param_groups:
            group["lr"] = self.recipe.rate_at(self.step) * group.get("rate", 1.0)
        losses: Tensor = self._shared(*(torch.as_tensor(part).to(self.device) for part in batch))
        self.optimiser.zero_grad()
        self.objective.total(losses).backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(self._parameters, 5.0, error_if_nonfinite=True)
        self.optimiser.step()
        self.step += 1
        if self.step == self.recipe.frozen_steps:
            self._freeze()
        return losses.detach()

    def _freeze(self) -> None:
        thawed = self.step >= self.recipe.frozen_steps
        self.network.requires_grad_(False)
        for parameter in self._parameters:
            parameter.requires_grad_(True)
        for index, stage in enumerate(self.network.backbone.stages):
            if not thawed or index < self.recipe.frozen_stages:
                stage.requires_grad_(False)
        self._shared: nn.Module = self.objective
        if self.processes > 1:  # Anew, as it shares only the gradients that there are at its start.
            self._shared = DistributedDataParallel(self.objective)

    def _report(self, examples: Any) -> None:
        if self.rank == 0:
            log.info("step %d: %s", self.step, self.objective.validation(examples))

    def save(self) -> None:
        state = {
            "format": CHECKPOINT_FORMAT,
            "recipe": asdict(self.recipe),
            "step": self.step,
            "network": self.network.state_dict(),
            "optimiser": self.optimiser.state_dict(),
        }
        with replacing(self.checkpoint) as draft:
            torch.save(state, draft)

    def _resume(self) -> None:
        try:
            # With weights_only, torch refuses a file that holds anything but tensors and numbers.
            state = torch.load(self.checkpoint, self.device, weights_only=True)
        except Exception as error:
            raise InputError(f"{self.checkpoint} is not a readable checkpoint: {error}") from error
        if state["format"] != CHECKPOINT_FORMAT:
            raise InputError(f"{self.checkpoint} was written by a newer uast_ros")
        # Read as a recipe, so that settings which are newer than the checkpoint get their defaults.
        then = asdict(from_mapping(Recipe, state["recipe"], str(self.checkpoint)))
        if changed := [name for name, value in asdict(self.recipe).items() if then[name] != value]:
            raise InputError(
                f"{self.checkpoint} belongs to a recipe with other {', '.join(changed)}; "
                "give this run an output folder of its own"
            )
        self.network.load_state_dict(state["network"])
        self.optimiser.load_state_dict(state["optimiser"])
        self.step = state["step"]
        log.info("resuming at step %d", self.step)


def _trained_parameters(network: Network, recipe: Recipe) -> list[nn.Parameter]:
    """The re-identification network's, or all the others: the two are trained apart."""
    wanted = recipe.task == "reid"
    return [p for name, p in network.named_parameters() if name.startswith("reid.") == wanted]


def _optimiser(
    network: Network, parameters: list[nn.Parameter], recipe: Recipe
) -> torch.optim.Optimizer:
    known = set(network.backbone.stages.parameters())
    pretrained = [p for p in parameters if p in known]
    fresh = [p for p in parameters if p not in known]
    groups: list[dict[str, Any]] = [
        {"params": [p for p in fresh if p.ndim > 1], "weight_decay": recipe.weight_decay},
        {"params": [p for p in fresh if p.ndim <= 1]},
        {"params": pretrained, "rate": recipe.backbone_rate},
    ]
    if recipe.optimiser == "sgd":
        return torch.optim.SGD(groups, momentum=0.9)
    return torch.optim.AdamW(groups, weight_decay=0, betas=(0.9, 0.99), fused=True)
