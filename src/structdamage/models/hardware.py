"""The device, the processes and the precision that this run has."""

import ctypes
import os
import platform
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

import torch
from accelerate import PartialState
from accelerate.utils import gather_object

T = TypeVar("T")
R = TypeVar("R")

# Options of glibc's mallopt
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_KEPT_BYTES = 1 << 30


def on_cpu() -> bool:
    return not torch.cuda.is_available() and not torch.backends.mps.is_available()


@cache
def processes() -> PartialState:
    """This process's device, and its place among those that `accelerate launch` started."""
    if on_cpu() and platform.libc_ver()[0] == "glibc":
        _keep_freed_memory()
    return PartialState(cpu=on_cpu())


def _keep_freed_memory() -> None:
    """Keep freed activations for the next step, rather than have the kernel zero new pages."""
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_TRIM_THRESHOLD, _KEPT_BYTES)
    libc.mallopt(_M_MMAP_THRESHOLD, _KEPT_BYTES)


def precision() -> str:
    """What `accelerate launch --mixed_precision` asks for, or else the fastest that is safe."""
    asked = os.environ.get("ACCELERATE_MIXED_PRECISION", "no")
    if asked != "no":
        return asked
    if torch.cuda.is_available():
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    if on_cpu() and torch.cpu._is_avx512_bf16_supported():
        return "bf16"
    return "no"


def on_device(module: Any, device: torch.device) -> torch.nn.Module:
    """Moves the module in place, to the memory layout that batches have too."""
    return module.to(device, memory_format=torch.channels_last)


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
