"""The device, the processes and the precision that this run has."""

import ctypes
import os
import platform
from collections.abc import Callable, Sequence
from functools import cache
from typing import TypeVar

import torch
from accelerate import PartialState
from accelerate.utils import gather_object

T = TypeVar("T")
R = TypeVar("R")


def on_cpu() -> bool:
    return not torch.cuda.is_available() and not torch.backends.mps.is_available()


@cache
def processes() -> PartialState:
    if on_cpu() and platform.libc_ver()[0] == "glibc":
        # Keep freed activations for the next step, rather than have the kernel zero new pages.
        trim_threshold, mmap_threshold = -1, -3
        for option in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(option, 1 << 30)
    return PartialState(cpu=on_cpu())


def precision() -> str:
    """What `accelerate launch --mixed_precision` asks for, or else the fastest that is safe."""
    if (asked := os.environ.get("ACCELERATE_MIXED_PRECISION", "no")) != "no":
        return asked
    if torch.cuda.is_available():
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    return "bf16" if on_cpu() and torch.cpu._is_avx512_bf16_supported() else "no"


def shared_out(items: Sequence[T], work: Callable[[Sequence[T]], list[R]]) -> list[R]:
    """Each process does its share. All get every result, in order, and none twice."""
    state = processes()
    shares = gather_object([work(items[state.process_index :: state.num_processes])])
    return [shares[index % len(shares)][index // len(shares)] for index in range(len(items))]
