"""The one training loop: any device, any number of processes, resumable at each validation."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs

from structdamage.errors import UserError
from structdamage.models.checkpoint import Recipe
from structdamage.models.hardware import on_cpu, precision, processes
from structdamage.progress import track
from structdamage.storage import whole_file
from structdamage.train.feed import Batch, Sampler, prefetched

STATE = "training-state.pt"
_WEIGHT_DECAY, _WARM_UP = 0.01, 0.05
_COMPILE_FROM_STEPS = 5000  # compiling takes about a minute
log = logging.getLogger(__name__)


class Job(Protocol):
    """What the loop needs to know of a task."""

    strata: list[int]  # one for each training row
    epoch_size: int

    def load(self, rows: list[int], rng: np.random.Generator) -> tuple[np.ndarray, ...]: ...
    def augmented(self, batch: Batch) -> Batch: ...
    def loss(self, outputs: torch.Tensor, batch: Batch) -> torch.Tensor: ...
    def validate(self, model: torch.nn.Module) -> float | None: ...


class Trainer:
    def __init__(self, model: torch.nn.Module, job: Job, recipe: Recipe) -> None:
        assert recipe.batch_size and recipe.learning_rate and recipe.epochs
        self._job, self._recipe, self._batch_size = job, recipe, recipe.batch_size
        processes()
        self._accelerator = accelerator = Accelerator(
            cpu=on_cpu(),
            mixed_precision=precision(),
            # Validation runs on unequal shares, so a forward pass must not talk to other processes.
            kwargs_handlers=[DistributedDataParallelKwargs(broadcast_buffers=False)],
        )
        per_epoch = math.ceil(job.epoch_size / (recipe.batch_size * accelerator.num_processes))
        self.steps = recipe.max_steps or recipe.epochs * per_epoch
        self._validate_every = min(
            max(per_epoch, self.steps // 20), 2000, math.ceil(self.steps / 4)
        )
        self._sampler = Sampler(job.strata, recipe.seed)
        self.model = model.to(accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        groups = [
            {
                "params": [p for p in model.parameters() if (p.ndim > 1) == decays],
                "weight_decay": _WEIGHT_DECAY * decays,
            }
            for decays in (True, False)
        ]
        optimizer = torch.optim.AdamW(groups, recipe.learning_rate, fused=True)
        self._runner, self._optimizer = accelerator.prepare(self.model, optimizer)
        is_cuda = accelerator.device.type == "cuda"
        torch.backends.cudnn.benchmark = is_cuda
        if recipe.compile or (
            recipe.compile is None and is_cuda and self.steps >= _COMPILE_FROM_STEPS
        ):
            self._runner = torch.compile(self._runner)

    def batches(self, start: int, stop: int) -> Iterator[Batch]:
        """Augmented, on the device."""
        rank, world, size = (
            self._accelerator.process_index,
            self._accelerator.num_processes,
            self._batch_size,
        )

        def load(step: int) -> tuple[np.ndarray, ...]:
            rng = np.random.default_rng([self._recipe.seed, step, rank])
            return self._job.load(self._sampler.take((step * world + rank) * size, size), rng)

        for step, batch in enumerate(
            prefetched(load, range(start, stop), self._accelerator.device), start
        ):
            torch.manual_seed((self._recipe.seed << 32) + step * world + rank)
            yield self._job.augmented(batch)

    def step(self, batch: Batch, number: int) -> torch.Tensor:
        warm = min(1, (number + 1) / (_WARM_UP * self.steps))
        for group in self._optimizer.param_groups:
            cosine = (1 + math.cos(math.pi * number / self.steps)) / 2
            group["lr"] = (self._recipe.learning_rate or 0) * warm * cosine
        loss = self._job.loss(self._runner(batch[0]), batch)
        self._accelerator.backward(loss)
        self._optimizer.step()
        self._optimizer.zero_grad()
        return loss.detach()

    def fit(self, out: Path) -> int:
        """Leaves the best weights in the model, and returns the step that gave them."""
        state: dict[str, Any] = {"step": 0, "best_step": 0, "best_score": -math.inf, "stale": 0}
        if (out / STATE).exists():
            state = torch.load(out / STATE, "cpu", weights_only=True)
            self.model.load_state_dict(state["model"])
            self._optimizer.load_state_dict(state["optimizer"])
            log.info("Resuming at step %d.", state["step"])
        while state["step"] < self.steps and state["stale"] < self._recipe.patience:
            start, stop = state["step"], min(state["step"] + self._validate_every, self.steps)
            self._runner.train()
            batches = track(
                self.batches(start, stop), f"Steps {start}-{stop} of {self.steps}", stop - start
            )
            losses = torch.stack([self.step(batch, n) for n, batch in enumerate(batches, start)])
            if not math.isfinite(loss := float(self._accelerator.reduce(losses.mean(), "mean"))):
                raise UserError(f"The loss diverged by step {stop}. Lower --learning-rate.")
            self._validate(state, stop, loss, out)
        self._accelerator.unwrap_model(self.model, keep_fp32_wrapper=False)
        self.model.load_state_dict(state["best"])
        self._accelerator.free_memory()
        return state["best_step"]

    def _validate(self, state: dict[str, Any], step: int, loss: float, out: Path) -> None:
        if self._accelerator.num_processes > 1:
            for statistics in self.model.buffers():
                torch.distributed.broadcast(statistics, 0)
        score = self._job.validate(self.model.eval())
        state |= {"step": step, "stale": state["stale"] + 1}
        if score is None or score >= state["best_score"]:
            best = {
                name: value.to("cpu", copy=True) for name, value in self.model.state_dict().items()
            }
            state |= {"best": best, "best_step": step, "best_score": score or 0.0, "stale": 0}
        if self._accelerator.is_main_process:
            from torch.utils.tensorboard import SummaryWriter

            with SummaryWriter(out / "logs") as board:
                board.add_scalar("train/loss", loss, step)
                if score is not None:
                    board.add_scalar("validation/score", score, step)
            state |= {"model": self.model.state_dict(), "optimizer": self._optimizer.state_dict()}
            with whole_file(out / STATE) as partial:
                torch.save(state, partial)
            verdict = "" if score is None else f", validation {score:.4f}"
            log.info("Step %d of %d: loss %.4f%s", step, self.steps, loss, verdict)
