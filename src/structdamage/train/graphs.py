"""A training step that a GPU replays as one CUDA graph, without a call from Python per layer."""

from collections.abc import Callable

import torch

from structdamage.train.feed import Batch

_PLAIN_STEPS = 3  # in which the optimiser makes its state, and cuDNN chooses its kernels


class Replayed:
    """`step` must not wait for the GPU, and all batches must have the same shapes."""

    def __init__(self, step: Callable[[Batch], torch.Tensor]) -> None:
        self._step = step
        self._plain_steps = 0
        self._stream = torch.cuda.Stream()
        self._graph: torch.cuda.CUDAGraph | None = None
        # A graph always reads and writes the same memory.
        self._batch: Batch = {}
        self._loss = torch.zeros(())

    def __call__(self, batch: Batch) -> torch.Tensor:
        if self._plain_steps < _PLAIN_STEPS:
            self._plain_steps += 1
            return self._plainly(batch)
        if self._graph is None:
            self._graph = self._recorded(batch)
        for name, tensor in batch.items():
            self._batch[name].copy_(tensor)
        self._graph.replay()  # recording runs nothing
        return self._loss.clone()

    def _plainly(self, batch: Batch) -> torch.Tensor:
        """On the stream that will record, as PyTorch asks."""
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            loss = self._step(batch)
        torch.cuda.current_stream().wait_stream(self._stream)
        return loss

    def _recorded(self, batch: Batch) -> torch.cuda.CUDAGraph:
        self._batch = {name: tensor.clone() for name, tensor in batch.items()}
        graph = torch.cuda.CUDAGraph()
        # Other threads go on pinning the next batches meanwhile.
        with torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
            self._loss = self._step(self._batch)
        return graph
