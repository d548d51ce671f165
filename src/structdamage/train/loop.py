"""The one training loop: any device, any number of processes, resumable at each validation."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator, AutocastKwargs, DistributedDataParallelKwargs

from structdamage.errors import UserError
from structdamage.models.hardware import on_cpu, on_device, precision, processes
from structdamage.models.info import ModelInfo
from structdamage.models.network import Predictor
from structdamage.progress import track
from structdamage.storage import whole_file
from structdamage.train.averaging import Average
from structdamage.train.feed import Arrays, Batch, Sampler, prefetched
from structdamage.train.graphs import Replayed
from structdamage.train.selection import Selection
from structdamage.train.task import Task

STATE = "training-state.pt"
STATE_VERSION = 2  # a run cannot be resumed by a loop that trains in another way
_WEIGHT_DECAY = 0.01
_WARM_UP_SHARE = 0.05  # of the steps
log = logging.getLogger(__name__)


@dataclass
class _Progress:
    """How far a run has come. The names are keys of the saved state."""

    step: int = 0
    stale: int = 0  # validations since the score last rose
    best_step: int = 0
    best_score: float = -math.inf
    best: dict[str, torch.Tensor] = field(default_factory=dict)  # the weights at `best_step`


class Trainer:
    """Trains `model` in place, by the recipe in `info`."""

    def __init__(
        self, task: Task[Any, Any], model: torch.nn.Module, info: ModelInfo, selection: Selection
    ) -> None:
        recipe = info.recipe
        assert recipe.batch_size and recipe.learning_rate and recipe.epochs
        self._task = task
        self._info = info
        self._batch_size = recipe.batch_size
        self._peak_learning_rate = recipe.learning_rate

        self._validation = selection.validation
        # The test rows too, so that all decoding is over before the first step.
        examples = [*selection.train, *selection.validation, *selection.test]
        self.cache = task.cache(selection.dataset, examples, info)
        self._source = task.batches(self.cache, selection.train, info)
        self._sampler = Sampler(self._source.strata, recipe.seed)

        self._accelerator = _accelerator()
        draws_per_step = recipe.batch_size * self._accelerator.num_processes
        steps_per_epoch = math.ceil(self._source.epoch_size / draws_per_step)
        self._steps = recipe.max_steps or recipe.epochs * steps_per_epoch
        info.planned_steps = self._steps
        self._validate_every = _validation_interval(self._steps, steps_per_epoch)

        self._model = on_device(model, self._accelerator.device)
        self._average = Average(self._model)
        share = task.preset(info.architecture).backbone_share if recipe.pretrained else 1
        optimizer = _optimizer(self._model, recipe.learning_rate, backbone_share=share)
        # The runner is the model within what mixed precision and several processes need.
        self._runner, self._optimizer = self._accelerator.prepare(self._model, optimizer)
        is_cuda = self._accelerator.device.type == "cuda"
        torch.backends.cudnn.benchmark = is_cuda
        if recipe.compile:
            self._runner = torch.compile(self._runner)
        self._learn: Callable[[Batch], torch.Tensor] = self._plain_step

    def fit(self, out: Path) -> int:
        """Leaves the best weights in the model, calibrated, and returns the step that gave them."""
        progress = self._resume(out / STATE)
        if self._info.recipe.cuda_graphs:
            self.replay_steps()
        while progress.step < self._steps and progress.stale < self._info.recipe.patience:
            stop = min(progress.step + self._validate_every, self._steps)
            loss = self._train(progress.step, stop)
            score = self._validate()
            self._advance(progress, stop, score)
            if self._accelerator.is_main_process:
                _write_to_tensorboard(out / "logs", step=stop, loss=loss, score=score)
                self._save(progress, out / STATE)
                verdict = "" if score is None else f", validation {score:.4f}"
                log.info("Step %d of %d: loss %.4f%s", stop, self._steps, loss, verdict)
        self._accelerator.unwrap_model(self._model, keep_fp32_wrapper=False)
        self._model.load_state_dict(progress.best)
        self._accelerator.free_memory()
        # The trainer lives on for its cache.
        self._optimizer.state.clear()
        self._learn = self._plain_step
        if self._validation:
            self._info.validation_score = progress.best_score
            self._task.calibrate(Predictor(self._model, self._info), self.cache, self._validation)
        return progress.best_step

    def replay_steps(self) -> None:
        """From now on. Resuming comes first, or it would put the optimiser's settings back."""
        for group in self._optimizer.param_groups:
            group["capturable"] = True
            group["lr"] = torch.tensor(float(group["lr"]), device=self._accelerator.device)
        self._learn = Replayed(self._plain_step)

    def batches(self, start: int, stop: int) -> Iterator[Batch]:
        """Those of these steps: augmented, on the device."""
        seed = self._info.recipe.seed
        process = self._accelerator.process_index

        def batch_number(step: int) -> int:
            """Counted over all processes."""
            return step * self._accelerator.num_processes + process

        def load(step: int) -> Arrays:
            positions = self._sampler.take(batch_number(step) * self._batch_size, self._batch_size)
            return self._source.load(positions, np.random.default_rng([seed, step, process]))

        steps = range(start, stop)
        for step, batch in enumerate(prefetched(load, steps, self._accelerator.device), start):
            torch.manual_seed(_torch_seed(seed, batch_number(step)))
            yield self._source.augmented(batch)

    def step(self, batch: Batch, number: int) -> torch.Tensor:
        """Returns the loss, still on the device."""
        warm_up = min(1, (number + 1) / (_WARM_UP_SHARE * self._steps))
        cosine = (1 + math.cos(math.pi * number / self._steps)) / 2
        for group in self._optimizer.param_groups:
            rate = self._peak_learning_rate * group["share"] * warm_up * cosine
            if isinstance(group["lr"], torch.Tensor):
                group["lr"].fill_(rate)  # a graph would keep a plain number for ever
            else:
                group["lr"] = rate
        loss = self._learn(batch)
        self._average.update(number)
        return loss

    def _plain_step(self, batch: Batch) -> torch.Tensor:
        loss = self._task.loss(self._runner, batch, self._info)
        self._accelerator.backward(loss)
        if self._task.gradient_limit:
            self._accelerator.clip_grad_norm_(self._model.parameters(), self._task.gradient_limit)
        self._optimizer.step()
        self._optimizer.zero_grad()
        return loss.detach()

    def _train(self, start: int, stop: int) -> float:
        """Returns the mean loss of these steps, over all processes."""
        if start:
            self._source.refocus(
                Predictor(self._average.module, self._info),
                draws=(stop - start) * self._batch_size,
                rng=np.random.default_rng([self._info.recipe.seed, start]),
            )
        self._runner.train()
        title = f"Steps {start}-{stop} of {self._steps}"
        batches = track(self.batches(start, stop), title, stop - start)
        losses = [self.step(batch, number) for number, batch in enumerate(batches, start)]
        loss = float(self._accelerator.reduce(torch.stack(losses).mean(), "mean"))
        if not math.isfinite(loss):
            raise UserError(f"The loss diverged by step {stop}. Lower --learning-rate.")
        return loss

    def _validate(self) -> float | None:
        """None without validation rows."""
        if self._accelerator.num_processes > 1:
            for statistics in self._average.module.buffers():
                torch.distributed.broadcast(statistics, src=0)
        if not self._validation:
            return None
        predictor = Predictor(self._average.module, self._info)
        return self._task.validate(predictor, self.cache, self._validation)

    def _advance(self, progress: _Progress, step: int, score: float | None) -> None:
        """A tie is no progress. But of equal scores, or without any, the latest weights are kept."""
        progress.step = step
        if score is None or score > progress.best_score:
            progress.stale = 0
            progress.best_score = score or 0.0
        else:
            progress.stale += 1
            if score < progress.best_score - self._task.score_noise:
                return
        progress.best_step = step
        weights = self._average.module.state_dict()
        progress.best = {name: tensor.to("cpu", copy=True) for name, tensor in weights.items()}

    def _save(self, progress: _Progress, path: Path) -> None:
        # Not `Accelerator.save_state`, which overwrites several files in turn: a kill between them
        # would leave the weights of one step with the optimiser of another.
        state = {
            **vars(progress),
            "model": self._model.state_dict(),
            "average": self._average.module.state_dict(),
            "optimizer": self._optimizer.state_dict(),
        }
        if self._accelerator.scaler:  # which float16 needs
            state["scaler"] = self._accelerator.scaler.state_dict()
        with whole_file(path, durable=True) as partial:
            torch.save(state, partial)

    def _resume(self, path: Path) -> _Progress:
        if not path.exists():
            return _Progress()
        state = torch.load(path, map_location="cpu", weights_only=True)
        self._model.load_state_dict(state.pop("model"))
        self._average.module.load_state_dict(state.pop("average"))
        self._optimizer.load_state_dict(state.pop("optimizer"))
        scaler = state.pop("scaler", None)
        if scaler and self._accelerator.scaler:  # a run may resume on other hardware
            self._accelerator.scaler.load_state_dict(scaler)
        progress = _Progress(**state)
        log.info("Resuming at step %d.", progress.step)
        return progress


def _accelerator() -> Accelerator:
    processes()  # settles the device and the allocator, which the accelerator then shares
    return Accelerator(
        cpu=on_cpu(),
        mixed_precision=precision(),
        # Validation runs on unequal shares, so a forward pass must not talk to other processes.
        kwargs_handlers=[
            DistributedDataParallelKwargs(broadcast_buffers=False),
            AutocastKwargs(cache_enabled=False),  # a graph cannot record that cache
        ],
    )


def _optimizer(
    model: torch.nn.Module, learning_rate: float, *, backbone_share: float
) -> torch.optim.Optimizer:
    by_settings = defaultdict(list)
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            share = backbone_share if name.startswith(("encoder.", "backbone.")) else 1
            decay = _WEIGHT_DECAY if parameter.ndim > 1 else 0  # not of biases and scales
            by_settings[share, decay].append(parameter)
    groups = [
        {"params": parameters, "share": share, "weight_decay": decay}
        for (share, decay), parameters in by_settings.items()
    ]
    return torch.optim.AdamW(groups, lr=learning_rate, fused=True)


def _torch_seed(seed: int, batch_number: int) -> int:
    """Both numbers mixed into 32 bits, since torch's generator for the CPU ignores the others."""
    return int(np.random.SeedSequence(seed, spawn_key=[batch_number]).generate_state(1)[0])


def _validation_interval(steps: int, steps_per_epoch: int) -> int:
    """Each epoch, or 20 times a run if epochs are short; at least 4 times, and every 2,000 steps."""
    usual = max(steps_per_epoch, steps // 20)
    return min(usual, math.ceil(steps / 4), 2000)


def _write_to_tensorboard(folder: Path, *, step: int, loss: float, score: float | None) -> None:
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter(folder) as board:
        board.add_scalar("train/loss", loss, step)
        if score is not None:
            board.add_scalar("validation/score", score, step)
