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
_SUBMITTED_PER_WORKER = 3  # enough that no worker waits for its next task


def available_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Workers:
    """`count` local processes, or the workers of the Dask `scheduler` at that address."""

    def __init__(self, count: int | None = None, scheduler: str | None = None) -> None:
        if count is not None and count < 1:
            raise UserError(f"--workers must be at least 1, not {count}.")
        self.count = count or available_cores()
        self._executor: Executor | None = None
        self._dask_client: Any = None
        self._death_errors: tuple[type[Exception], ...] = (BrokenProcessPool,)
        if scheduler:
            self._connect_to_dask(scheduler)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure and isinstance(self._executor, ProcessPoolExecutor):
            _kill_processes(self._executor)  # or Ctrl-C would wait for every running task
        self._drop_executor()
        if self._dask_client:
            self._dask_client.close()

    def map(
        self,
        function: Callable[[T], R],
        tasks: Sequence[T],
        description: str,
        on_crash: Callable[[T], R] | None = None,
    ) -> list[R]:
        """Results in task order. A task that kills a worker even when run alone goes to `on_crash`."""
        finished = self._run(function, tasks, on_crash)
        results = dict(track(finished, description, total=len(tasks)))
        return [results[index] for index in range(len(tasks))]

    def _run(
        self, function: Callable[[T], R], tasks: Sequence[T], on_crash: Callable[[T], R] | None
    ) -> Iterator[tuple[int, R]]:
        """Each task's index with its result, as they finish."""
        waiting = deque(range(len(tasks)))
        while waiting:
            running: dict[Future[R], int] = {}
            try:
                while waiting or running:
                    while waiting and len(running) < _SUBMITTED_PER_WORKER * self.count:
                        # Submitting can fail too, so the task leaves the queue only afterwards.
                        future = self._submit(function, tasks[waiting[0]])
                        running[future] = waiting.popleft()
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        yield running[future], future.result()
                        del running[future]
            except self._death_errors:
                self._drop_executor()
                # Any of the unfinished tasks may have been the cause.
                for index in running.values():
                    yield index, self._run_alone(function, tasks[index], on_crash)

    def _run_alone(
        self, function: Callable[[T], R], task: T, on_crash: Callable[[T], R] | None
    ) -> R:
        try:
            return self._submit(function, task).result()
        except self._death_errors as death:
            self._drop_executor()
            if on_crash:
                return on_crash(task)
            raise UserError(
                "A worker was killed twice, most likely for lack of memory."
                " Run the command again with fewer --workers."
            ) from death

    def _submit(self, function: Callable[[T], R], task: T) -> Future[R]:
        if self._executor is None:
            self._executor = self._new_executor()
        return self._executor.submit(function, task)

    def _new_executor(self) -> Executor:
        if self._dask_client:
            return self._dask_client.get_executor(pure=False)
        # Forked workers start at once and need no `__main__` guard in the user's script.
        start_method = "fork" if sys.platform == "linux" else None
        return ProcessPoolExecutor(
            max_workers=self.count,
            mp_context=multiprocessing.get_context(start_method),
            initializer=_start_worker,
        )

    def _drop_executor(self) -> None:
        if isinstance(self._executor, ProcessPoolExecutor):
            self._executor.shutdown(cancel_futures=True)
        self._executor = None

    def _connect_to_dask(self, address: str) -> None:
        try:
            from distributed import Client, KilledWorker
        except ImportError as error:
            raise UserError(
                '--scheduler needs Dask: pip install ".[dask]" in the checkout.'
            ) from error
        try:
            self._dask_client = Client(address, timeout=10, set_as_default=False)
            self._dask_client.wait_for_workers(1, timeout=30)
        except (OSError, ValueError) as error:
            raise UserError(
                f"No Dask scheduler with a worker answers at {address}."
                f" Start `dask scheduler` and `dask worker {address}`."
            ) from error
        self.count = sum(self._dask_client.nthreads().values())
        self._dask_client.run(limit_threads)
        self._death_errors = (KilledWorker,)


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


def _kill_processes(executor: ProcessPoolExecutor) -> None:
    # A private attribute, since `kill_workers` needs Python 3.14, and `active_children`
    # would name the calling program's own processes too.
    processes = executor._processes or {}
    for process in list(processes.values()):
        process.kill()


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    gc.freeze()  # collecting would touch, and so copy, every page shared with the parent
    gc.enable()  # the parent may have forked inside `no_collection`
    _reuse_image_buffers()
    limit_threads()
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _reuse_image_buffers() -> None:
    """Having freed one large block, glibc reuses blocks up to its size instead of mapping new ones.

    In a build of photos, this saves up to three quarters of the workers' page faults and
    2 to 7% of their CPU time.
    """
    bytes(30 << 20)


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    if parent:
        parent.join()
        os._exit(1)
