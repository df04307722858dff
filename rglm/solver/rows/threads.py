"""Spreading blocks over threads, so that no result depends on how many there are."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Limit(NamedTuple):
    """One BLAS library's limit on its threads."""

    get: Callable[[], int]
    set: Callable[[int], Any]
    is_per_thread: bool
    set_returns_previous: bool = False


def _limit_of(library: Any) -> _Limit:
    """The library's own C functions, where threadpoolctl's wrappers differ between its versions.

    From 3.8 the wrapper for OpenBLAS obeys only the first thread that called it. A fit must neither
    be ignored by it nor take that place from the user.
    """
    c = library.dynlib
    if library.internal_api == "mkl":
        return _Limit(c.MKL_Get_Max_Threads, c.MKL_Set_Num_Threads_Local, True, set_returns_previous=True)
    if library.internal_api != "openblas":
        return _Limit(library.get_num_threads, library.set_num_threads, False)
    if library.threading_layer == "openmp" and hasattr(c, "omp_set_num_threads"):
        return _Limit(c.omp_get_max_threads, c.omp_set_num_threads, True)
    getter = next(name for name in library.check_symbols if hasattr(c, name))
    return _Limit(getattr(c, getter), getattr(c, getter.replace("_get_", "_set_")), False)


@cache
def blas_libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


@cache
def _limits() -> list[_Limit]:
    return list(map(_limit_of, blas_libraries()))


def _limit_this_thread() -> list[tuple[_Limit, int]]:
    """Set the per-thread limits to 1, and return the values that restore them."""
    saved = []
    for limit in _limits():
        if limit.is_per_thread:
            count, previous = limit.get(), limit.set(1)
            saved.append((limit, previous if limit.set_returns_previous else count))
    return saved


class _SerialBlas:
    """BLAS on one thread: its own threads would add in an order that depends on their number.

    A per-thread limit is restored by its own thread, and a process-wide one by the last thread to leave.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._allowed: dict[int, int] = {}  # for each thread inside, the user's limit when it entered
        self._saved: dict[int, int] = {}  # the user's process-wide limits, by position in _limits()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(
                before=self._lock.acquire, after_in_parent=self._lock.release, after_in_child=self._after_fork
            )

    @contextmanager
    def __call__(self) -> Iterator[int]:
        """Yield this thread's share of the threads that the user allows."""
        thread = threading.get_ident()
        if thread in self._allowed:
            yield self._share(thread)
            return
        own = []
        try:
            with self._lock:
                self._allowed[thread] = self._limit_process()
            own = _limit_this_thread()
            yield self._share(thread)
        finally:
            # In reverse, since two libraries can share one OpenMP runtime.
            for limit, count in reversed(own):
                limit.set(count)
            with self._lock:
                self._allowed.pop(thread, None)
                self._restore_if_idle()

    def _share(self, thread: int) -> int:
        return max(self._allowed[thread] // len(self._allowed), 1)

    def _limit_process(self) -> int:
        """Set the process-wide limits to 1, and return the lowest limit of any kind that the user had."""
        counts = []
        for position, limit in enumerate(_limits()):
            count = limit.get()
            if count != 1 and not limit.is_per_thread:
                self._saved[position] = count
                limit.set(1)
            counts.append(self._saved.get(position, count))
        return min(counts, default=os.cpu_count() or 1)

    def _restore_if_idle(self) -> None:
        while self._saved and not self._allowed:
            position, count = self._saved.popitem()
            if _limits()[position].get() == 1:  # else the user has set another limit meanwhile
                _limits()[position].set(count)

    def _after_fork(self) -> None:
        """The child has none of the parent's other threads, so their fits will never end."""
        for thread in self._allowed.keys() - {threading.get_ident()}:
            del self._allowed[thread]
        self._restore_if_idle()
        self._lock.release()


serial_blas = _SerialBlas()


def serial_unless_tiny(n_rows: int, n_columns: int) -> AbstractContextManager[object]:
    """For algebra on a matrix of this shape. On so few numbers BLAS keeps to one thread by itself."""
    return nullcontext() if n_rows * n_columns < 8000 and n_columns < 25 else serial_blas()


def _quietly(function: Callable[[Item], Result], item: Item) -> Result:
    with np.errstate(all="ignore"):
        return function(item)


def in_order(
    function: Callable[[Item], Result], items: Sequence[Item], *, threads: bool = True
) -> Iterator[Result]:
    """The function's result for each item, in the items' order. Overflow and 0/0 pass in silence."""
    if threads and len(items) == 1:
        return iter((_quietly(function, items[0]),))
    return _spread(partial(_quietly, function), items, threads)


class _Workers(threading.local):
    """Each calling thread keeps its pool: starting threads anew would take a quarter of a short pass."""

    size = 0
    pool: ThreadPoolExecutor

    def of_size(self, size: int) -> ThreadPoolExecutor:
        if size != self.size:  # the old pool's threads end when it is dropped
            self.pool, self.size = ThreadPoolExecutor(size, "rglm"), size
        return self.pool

    def dismiss(self) -> None:
        if self.size:
            self.size = 0
            self.pool.shutdown()


_workers = _Workers()
if hasattr(os, "register_at_fork"):  # a child would inherit the pool without its threads
    os.register_at_fork(before=_workers.dismiss)


def _spread(quietly: Callable[[Item], Result], items: Sequence[Item], threads: bool) -> Iterator[Result]:
    def serially(item: Item) -> Result:
        _limit_this_thread()
        return quietly(item)

    with serial_blas() as allowed:
        if allowed == 1 or not threads:
            yield from map(quietly, items)
            return
        pool = _workers.of_size(allowed)
        waiting: deque[Future[Result]] = deque()
        try:
            with suppress(RuntimeError):  # once the main script has ended, pools accept no work
                waiting.extend(pool.submit(serially, item) for item in items)
            refused = items[len(waiting) :]
            while waiting:
                yield waiting[0].result()
                waiting.popleft()
            yield from map(quietly, refused)
        finally:
            if running := [future for future in waiting if not future.cancel()]:
                wait(running)
