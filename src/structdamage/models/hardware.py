"""The device, the processes and the precision that this run has."""

import ctypes
import os
import platform
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import cache
from typing import Any, TypeVar

import torch
from accelerate import PartialState
from accelerate.utils import gather_object, parse_flag_from_env

from structdamage.workers import available_cores

T = TypeVar("T")
R = TypeVar("R")

# Options of glibc's mallopt
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_MOST_HELPERS = 8  # each holds a photo and its masks
_KEPT_BYTES = 1 << 30
# Processes wait for each other while one downloads or decodes a whole dataset, and NCCL gives up
# after 10 minutes by default. If a process dies, the launcher ends the others anyway.
_LONGEST_WAIT = timedelta(hours=24)
_NUMBER_TYPES = {"no": "float32", "bf16": "bfloat16", "fp16": "float16"}  # by Accelerate's names


def on_cpu() -> bool:
    if parse_flag_from_env("ACCELERATE_USE_CPU"):  # `accelerate launch --cpu`
        return True
    return not torch.cuda.is_available() and not torch.backends.mps.is_available()


@cache
def processes() -> PartialState:
    """This process's device, and its place among those that `accelerate launch` started."""
    if on_cpu() and platform.libc_ver()[0] == "glibc":
        _keep_freed_memory()
    return PartialState(cpu=on_cpu(), timeout=_LONGEST_WAIT)


def _keep_freed_memory() -> None:
    """Keep freed activations for the next step, rather than have the kernel zero new pages."""
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_TRIM_THRESHOLD, _KEPT_BYTES)
    libc.mallopt(_M_MMAP_THRESHOLD, _KEPT_BYTES)


def precision() -> str:
    """What `accelerate launch` has settled on, even if that is "no"; else the fastest that is safe."""
    asked = os.environ.get("ACCELERATE_MIXED_PRECISION")
    if asked:
        return asked.lower()
    if on_cpu():
        return "bf16" if torch.cpu._is_avx512_bf16_supported() else "no"
    if torch.cuda.is_available():
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    return "no"


def reduced_precision() -> torch.autocast:
    """Within it, a network runs at `precision()`."""
    number_type = _NUMBER_TYPES.get(precision(), "float32")
    device_type = processes().device.type
    if number_type == "float32":
        return torch.autocast(device_type, enabled=False)
    return torch.autocast(device_type, dtype=getattr(torch, number_type))


def describe_hardware() -> str:
    """For the log, as in "cuda:0 (NVIDIA H100), 2 processes, bfloat16"."""
    state = processes()
    device = str(state.device)
    if state.device.type == "cuda":
        device += f" ({torch.cuda.get_device_name(state.device)})"
    count = "1 process" if state.num_processes == 1 else f"{state.num_processes} processes"
    return f"{device}, {count}, {_NUMBER_TYPES.get(precision(), precision())}"


@cache
def why_not_compile() -> str | None:
    """None if `torch.compile` works here. It needs a C compiler, and for a GPU Triton too."""
    try:
        torch.compile(_doubled)(torch.ones(8, device=processes().device))
    except Exception as error:  # each missing tool has an error of its own, with no common base
        return str(error).strip().partition("\n")[0]
    return None


def _doubled(values: torch.Tensor) -> torch.Tensor:
    return values * 2


def helper_threads() -> int:
    """For decoding and writing beside a network. On a processor, the network needs the cores."""
    cores = max(1, available_cores() // processes().num_processes)
    return max(1, cores // 4) if on_cpu() else min(cores, _MOST_HELPERS)


def memory_layout(device: torch.device) -> torch.memory_format:
    """Channels last is faster. But on MPS, batch normalisation has given wrong gradients with it."""
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


def on_device(module: Any, device: torch.device) -> torch.nn.Module:
    """Moves the module in place, to the memory layout that batches have too."""
    return module.to(device, memory_format=memory_layout(device))


def for_saving(module: Any) -> torch.nn.Module:
    """Moves the module in place, to the only memory layout that safetensors stores."""
    return module.to("cpu", memory_format=torch.contiguous_format)


def shared_out(items: Sequence[T], work: Callable[[Sequence[T]], list[R]]) -> list[R]:
    """Each process does its share. All get every result, in order, and none twice."""
    state = processes()
    share = items[state.process_index :: state.num_processes]
    results_by_process = gather_object([work(share)])
    results = []
    for index in range(len(items)):
        position, process = divmod(index, state.num_processes)
        results.append(results_by_process[process][position])
    return results
