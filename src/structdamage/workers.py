"""Run tasks on local processes or on a Dask cluster, and outlive the death of a worker."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any, Self, TypeVar

from structdamage.errors import UserError
from structdamage.progress import track

T = TypeVar("T")
R = TypeVar("R")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Workers:
    def __init__(self, count: int | None = None, scheduler: str | None = None) -> None:
        if count is not None and count < 1:
            raise UserError(f"--workers must be at least 1, not {count}.")
        self.count = count or available_cores()
        self._executor: Executor | None = None
        self._client: Any = None
        self._deaths: tuple[type[Exception], ...] = (BrokenProcessPool,)
        if scheduler:
            self._connect(scheduler)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure and isinstance(self._executor, ProcessPoolExecutor):
            # Or Ctrl-C would wait for every running task.
            for process in list((self._executor._processes or {}).values()):
                process.kill()
        self._stop()
        if self._client:
            self._client.close()

    def map(
        self,
        function: Callable[[T], R],
        tasks: Sequence[T],
        description: str,
        on_crash: Callable[[T], R] | None = None,
    ) -> list[R]:
        """Results in task order. A task that kills a worker even when run alone goes to `on_crash`."""
        results = dict(track(self._run(function, tasks, on_crash), description, len(tasks)))
        return [results[index] for index in range(len(tasks))]

    def _run(
        self, function: Callable[[T], R], tasks: Sequence[T], on_crash: Callable[[T], R] | None
    ) -> Iterator[tuple[int, R]]:
        waiting = deque(range(len(tasks)))
        while waiting:
            running: dict[Future[R], int] = {}
            try:
                while waiting or running:
                    while waiting and len(running) < 3 * self.count:
                        future = self._submit(function, tasks[waiting[0]])
                        running[future] = waiting.popleft()
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        yield running[future], future.result()
                        del running[future]
            except self._deaths:
                self._stop()
                for index in running.values():
                    yield index, self._run_alone(function, tasks[index], on_crash)

    def _run_alone(
        self, function: Callable[[T], R], task: T, on_crash: Callable[[T], R] | None
    ) -> R:
        try:
            return self._submit(function, task).result()
        except self._deaths as death:
            self._stop()
            if on_crash:
                return on_crash(task)
            raise UserError(
                "A worker was killed twice, most likely for lack of memory."
                " Run the command again with fewer --workers."
            ) from death

    def _submit(self, function: Callable[[T], R], task: T) -> Future[R]:
        if self._executor is None and self._client:
            self._executor = self._client.get_executor(pure=False)
        elif self._executor is None:
            # Forked workers start at once and need no `__main__` guard in the user's script.
            context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
            self._executor = ProcessPoolExecutor(self.count, context, _start_worker)
        assert self._executor
        return self._executor.submit(function, task)

    def _stop(self) -> None:
        if isinstance(self._executor, ProcessPoolExecutor):
            self._executor.shutdown(cancel_futures=True)
        self._executor = None

    def _connect(self, address: str) -> None:
        try:
            from distributed import Client, KilledWorker
        except ImportError as error:
            raise UserError(
                '--scheduler needs Dask: pip install ".[dask]" in the checkout.'
            ) from error
        try:
            self._client = Client(address, timeout=10, set_as_default=False)
            self._client.wait_for_workers(1, timeout=30)
        except (OSError, ValueError) as error:
            raise UserError(
                f"No Dask scheduler with a worker answers at {address}."
                f" Start `dask scheduler` and `dask worker {address}`."
            ) from error
        self.count = sum(self._client.nthreads().values())
        self._client.run(limit_threads)
        self._deaths = (KilledWorker,)


@contextmanager
def no_collection() -> Iterator[None]:
    """Millions of records that form no cycles would only keep the garbage collector busy."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def limit_threads() -> None:
    """The workers fill the cores already; threads inside them would only fight."""
    import cv2
    from threadpoolctl import threadpool_limits

    cv2.setNumThreads(0)
    threadpool_limits(1)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()  # collecting would touch, and so copy, every page shared with the parent
    gc.enable()
    bytes(30 << 20)  # after freeing this, glibc reuses image buffers instead of mapping new ones
    limit_threads()
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
