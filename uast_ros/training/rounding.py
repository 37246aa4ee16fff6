"""Rounding convolutions' weights for INT8, so that their outputs change as little as possible.

Rounding each weight to its nearest level causes most of INT8's error in these small networks. A
layer's inputs are strongly correlated, so the weights that are not yet rounded can make up for
the error of each one that is. This is the method of GPTQ.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import unfold

# Weights have 7 bits: with 8, the 16-bit sums overflow on CPUs without VNNI. NNCF then puts a
# channel's largest weight this many steps from 0.
STEPS = 63.5
DAMPING = 0.003  # Added to the inputs' variances, as a share of their mean.
MOST_POSITIONS = 1024  # Of each feature map. Neighbouring positions add little.


class InputStatistics:
    """The mean and covariance of what a convolution's kernel sees, for each of its groups."""

    def __init__(self) -> None:
        self.count, self._sums, self._products = 0, torch.zeros(()), torch.zeros(())

    def add(self, conv: nn.Conv2d, inputs: tuple[Tensor, ...]) -> None:
        seen = unfold(inputs[0], conv.kernel_size, conv.dilation, conv.padding, conv.stride)  # type: ignore[arg-type]
        seen = seen[..., :: seen.shape[-1] // MOST_POSITIONS | 1]
        seen = seen.transpose(0, 1).reshape(conv.groups, conv.weight[0].numel(), -1)
        self.count += seen.shape[-1]
        self._sums = self._sums + seen.sum(-1, keepdim=True).double()
        self._products = self._products + (seen @ seen.mT).double()

    @property
    def mean(self) -> Tensor:
        return self._sums / self.count

    @property
    def covariance(self) -> Tensor:
        return self._products / self.count - self.mean @ self.mean.mT


@torch.no_grad()
def round_weights(network: nn.Module, samples: Iterable[Sequence[Tensor]]) -> None:
    """Put the weights of each convolution that the samples reach on the levels of INT8.

    Batch norms must have been folded in. The quantiser then finds the same levels by itself.
    """
    convs = {m: InputStatistics() for m in network.modules() if isinstance(m, nn.Conv2d)}
    hooks = [conv.register_forward_pre_hook(seen.add) for conv, seen in convs.items()]
    for inputs in samples:
        network(*inputs)
    for hook in hooks:
        hook.remove()
    for conv, seen in convs.items():
        if seen.count and conv.bias is not None:
            weight = conv.weight.reshape(conv.groups, -1, conv.weight[0].numel()).double()
            rounded = _rounded(weight, seen.covariance)
            conv.bias += ((weight - rounded) @ seen.mean).flatten()
            conv.weight.copy_(rounded.view_as(conv.weight))


def _rounded(weight: Tensor, covariance: Tensor) -> Tensor:
    """Weights are (groups, outputs, inputs), and the covariance is (groups, inputs, inputs)."""
    size = weight.shape[-1]
    damping = DAMPING * covariance.diagonal(0, 1, 2).mean(1)[:, None, None] + 1e-9
    inverse = torch.linalg.inv(covariance + damping * torch.eye(size))
    spread = torch.linalg.cholesky(inverse, upper=True)
    largest = weight.abs().amax(-1).clamp(min=1e-12)
    step, left, rounded = largest / STEPS, weight.clone(), weight.clone()
    for i in range(size):
        nearest = (left[..., i] / step).round().clamp(-int(STEPS), int(STEPS)) * step
        # A channel's largest weight sets its levels, so that one must stay as it is.
        rounded[..., i] = torch.where(weight[..., i].abs() == largest, weight[..., i], nearest)
        error = (left[..., i] - rounded[..., i]) / spread[:, i, i, None]
        left[..., i:] -= error[..., None] * spread[:, None, i, i:]
    return rounded
