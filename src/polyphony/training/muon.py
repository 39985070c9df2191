"""Muon (Jordan et al., 2024): momentum whose update of each weight matrix is made orthogonal.

torch's own takes one 2-D matrix at a time, and always in bfloat16, which many CPUs lack. Our
layers hold stacks of small matrices.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from polyphony.config.schedule import Schedule

MOMENTUM = 0.95
NEWTON_SCHULZ_STEPS = 5
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
# An orthogonal update is smaller than Adam's, whose every element is near 1.
RATE_FACTOR = 6


def orthogonalise(matrices: Tensor) -> Tensor:
    """(any, rows, columns), with each one's singular values brought near 1."""
    if matrices.shape[-2] > matrices.shape[-1]:
        return orthogonalise(matrices.mT).mT
    linear, cubic, quintic = NEWTON_SCHULZ
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = x @ x.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        x = torch.baddbmm(x, polynomial, x, beta=linear)
    return x


class Muon(torch.optim.AdamW):
    """Muon for `matrices`, each (..., outputs, inputs), and AdamW for the model's other weights."""

    def __init__(
        self,
        model: nn.Module,
        matrices: Iterable[Tensor],
        schedule: Schedule,
        dtype: torch.dtype,
    ) -> None:
        chosen = list(matrices)
        identities = {id(matrix) for matrix in chosen}
        others = [weight for weight in model.parameters() if id(weight) not in identities]
        groups: list[dict[str, Any]] = [
            {"params": others},
            {"params": chosen, "lr": schedule.learning_rate * RATE_FACTOR},
        ]
        super().__init__(
            groups, schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
        )
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        matrices = self.param_groups.pop()
        super().step()
        self.param_groups.append(matrices)
        by_shape = defaultdict(list)
        for matrix in matrices["params"]:
            by_shape[matrix.shape].append(matrix)
        for alike in by_shape.values():
            self._update(alike, matrices["lr"], matrices["weight_decay"])

    def _update(self, alike: list[Tensor], rate: float, weight_decay: float) -> None:
        gradients = torch.stack([matrix.grad for matrix in alike])  # type: ignore[misc]
        state = self.state[alike[0]]
        if not state:
            # AdamW expects a step in every state that it loads.
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(gradients))
        momentum = state["momentum"].mul_(MOMENTUM).add_(gradients)
        direction = gradients.add_(momentum, alpha=MOMENTUM)
        updates = orthogonalise(direction.flatten(0, -3).to(self._dtype))
        outputs, inputs = alike[0].shape[-2:]
        size = rate * max(1, outputs / inputs) ** 0.5
        torch._foreach_mul_(alike, 1 - rate * weight_decay)
        torch._foreach_add_(alike, updates.float().reshape(gradients.shape).unbind(), alpha=-size)
