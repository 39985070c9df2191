"""The training loop of all three stages: schedule, averaging, validation and resuming."""

import copy
import math
import time
from statistics import median_low
from typing import Any

import torch
from torch import Tensor, nn

from polyphony.config.schedule import Schedule
from polyphony.errors import PolyphonyError
from polyphony.files import replacing
from polyphony.progress import progress, say
from polyphony.runtime import ranks
from polyphony.runtime.device import seed_torch, within_memory
from polyphony.runtime.run import Curve, Run

# Reading the loss makes a GPU wait, so it is not done at every step.
DIVERGENCE_CHECK_STEPS = 20
REHEARSED_STEPS = 6
REHEARSAL_SECONDS = 4


class Trainer[Network: nn.Module]:
    """A stage fills in `backward` and `validate`. A step may depend only on its index, the
    weights and the curve, so that a resumed run ends as an unbroken one does."""

    title: str
    memory_advice = "lower its batch_size"

    def __init__(
        self,
        model: Network,
        optimizer: torch.optim.Optimizer,
        schedule: Schedule,
        steps: int,
        run: Run,
        *,
        has_validation: bool,
    ) -> None:
        self.model = model
        self.optimizer = optimizer
        self.schedule = schedule
        self.steps = steps
        self.run = run
        self.runtime = run.runtime
        self.curve: Curve = []
        self._keep_best = has_validation and schedule.keep == "best"
        self._base_rates = [group["lr"] for group in optimizer.param_groups]
        self._averaged = copy.deepcopy(model) if schedule.average_weights else model
        self._best: dict[str, Tensor] = {}
        self._loss_sum = torch.zeros((), device=run.runtime.device)

    def start(self, steps: range) -> None:
        """Called once with the steps that remain, so that data can be read ahead."""

    def backward(self, step: int) -> Tensor:
        """Replace the gradients with this step's, and return its loss."""
        raise NotImplementedError

    def validate(self, model: Network) -> dict[str, float]:
        """A point on the learning curve. Its `score` picks the best weights."""
        raise NotImplementedError

    def fit(self) -> Network:
        with within_memory(f"for {self.title}, {self.memory_advice}"):
            if self.run.rehearsal is None:
                return self._train()
            self.run.rehearsal.append(self._seconds_a_step() * self.steps)
        return self.model.eval()

    def _train(self) -> Network:
        first = self._restore()
        saved_at = time.monotonic()
        points = self.schedule.validations
        validate_at = {math.ceil(self.steps * (point + 1) / points) for point in range(points)}
        remaining = range(first, self.steps)
        self.start(remaining)
        for step in progress(remaining, self.title, total=self.steps, initial=first):
            self.take_step(step)
            if step % DIVERGENCE_CHECK_STEPS == 0:
                self._check_loss(step)
            if step + 1 in validate_at:
                self._add_point(step + 1)
            if time.monotonic() - saved_at >= self.runtime.compute.checkpoint_seconds:
                self._save(step + 1)
                saved_at = time.monotonic()
        if self._best:
            self._averaged.load_state_dict(self._best)
        return self._averaged.eval()

    def _seconds_a_step(self) -> float:
        """The first step also warms up, so it counts only if it is the only one."""
        steps = range(min(self.steps, REHEARSED_STEPS))
        self.start(steps)
        seconds: list[float] = []
        for step in steps:
            started_at = time.monotonic()
            self.take_step(step)
            self._check_loss(step)  # It waits for a GPU.
            seconds.append(time.monotonic() - started_at)
            if sum(seconds) > REHEARSAL_SECONDS:
                break
        return median_low(seconds[1:] or seconds)

    def take_step(self, step: int) -> None:
        seed_torch(self.run.seed, step)
        factor = rate_factor(self.schedule, step, self.steps)
        for group, rate in zip(self.optimizer.param_groups, self._base_rates, strict=True):
            group["lr"] = rate * factor
        if not self.model.training:
            self.model.train()
        self._loss_sum += self.backward(step).detach()
        self.optimizer.step()
        if self._averaged is not self.model:
            self._update_average(step)

    @torch.no_grad()
    def _update_average(self, step: int) -> None:
        # The span grows with the run, so that the random start is soon forgotten.
        share = 1 / (1 + step * self.schedule.average_weights)
        torch._foreach_lerp_(_float_state(self._averaged), _float_state(self.model), share)

    def _check_loss(self, step: int) -> None:
        if not self._loss_sum.isfinite():
            raise PolyphonyError(
                f"{self.title}: the loss diverged by step {step}; "
                f"lower its learning_rate from {self.schedule.learning_rate:g}"
            )

    def _add_point(self, step: int) -> None:
        self._check_loss(step)
        with torch.no_grad():
            scores = self.validate(self._averaged.eval())
        previous_step = self.curve[-1]["step"] if self.curve else 0
        mean_loss = self._loss_sum.item() / (step - previous_step)
        self.curve.append({"step": step, "loss": mean_loss, **scores})
        self._loss_sum.zero_()
        if self._keep_best and self.kept_step == step:
            self._best = copy.deepcopy(self._averaged.state_dict())

    @property
    def kept_step(self) -> int:
        if not self._keep_best:
            return self.steps
        best = max(reversed(self.curve), key=lambda point: point["score"])
        return int(best["step"])

    def _save(self, step: int) -> None:
        if self.run.checkpoint is None or ranks.rank() > 0:
            return
        self._check_loss(step)
        state = {
            "step": step,
            "model": self.model.state_dict(),
            "averaged": self._averaged.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "best": self._best,
            "curve": self.curve,
            "loss_sum": self._loss_sum,
        }
        with replacing(self.run.checkpoint) as partial:
            try:
                torch.save(state, partial)
            except RuntimeError:  # How torch reports a failed write.
                raise PolyphonyError(f"{partial}: cannot be written; is the disk full?") from None

    def _restore(self) -> int:
        if self.run.checkpoint is None or not self.run.checkpoint.exists():
            return 0
        state: Any = torch.load(self.run.checkpoint, self.runtime.device, weights_only=True)
        self.model.load_state_dict(state["model"])
        self._averaged.load_state_dict(state["averaged"])
        self.optimizer.load_state_dict(state["optimizer"])
        self._best = state["best"]
        self.curve = state["curve"]
        self._loss_sum = state["loss_sum"]
        say(f"{self.title}: resuming at step {state['step']} of {self.steps}")
        return state["step"]


def _float_state(model: nn.Module) -> list[Tensor]:
    return [*model.parameters(), *(b for b in model.buffers() if b.is_floating_point())]


def rate_factor(schedule: Schedule, step: int, steps: int) -> float:
    warmup = round(schedule.warmup * steps)
    if step < warmup:
        return (step + 1) / warmup
    if schedule.cosine_decay:
        return (1 + math.cos(math.pi * (step - warmup) / (steps - warmup))) / 2
    return 1.0
