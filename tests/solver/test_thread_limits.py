"""Fits in the user's own threads: BLAS is serial inside them, and the user's limits hold outside."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from rglm import glm, vcov
from rglm.solver.rows import threads
from rglm.solver.rows.threads import in_order, serial_blas


def blas_threads(*_):
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@contextmanager
def fit_in_progress():
    """Another thread, which is inside a fit until this block ends, and lives on until the pool is shut."""
    pool, fit = ThreadPoolExecutor(1), serial_blas()
    pool.submit(fit.__enter__).result()
    try:
        yield pool
    finally:
        pool.submit(fit.__exit__, None, None, None).result()


def test_fits_in_a_pool_have_the_bits_of_a_fit_in_the_main_thread():
    draw = np.random.default_rng(0)
    columns = {f"x{j}": draw.normal(size=12_000) for j in range(70)} | {"y": draw.random(12_000) < 0.4}

    def numbers(_):
        fit = glm("y ~ .", columns)
        return fit.coefficients.to_numpy().tobytes() + vcov(fit).to_numpy().tobytes()

    with threadpool_limits(3), ThreadPoolExecutor(3) as pool:
        assert set(pool.map(numbers, range(3))) == {numbers(0)}
        assert blas_threads() == {3}


def test_blas_is_serial_in_another_thread_under_the_users_limit():
    with threadpool_limits(3), ThreadPoolExecutor(1) as pool:
        assert pool.submit(list, in_order(blas_threads, range(3))).result() == [{1}] * 3


def test_the_last_of_two_overlapping_fits_restores_the_limit():
    with threadpool_limits(3):
        first = serial_blas()
        assert first.__enter__() == 3
        with fit_in_progress():
            first.__exit__(None, None, None)
            assert blas_threads() == {1}
        assert blas_threads() == {3}


def test_the_users_limits_work_in_any_thread_after_a_fit_in_another():
    def limited():
        with threadpool_limits(5):
            return blas_threads()

    with fit_in_progress() as pool:
        pass
    assert limited() == {5}
    list(in_order(blas_threads, range(2)))
    assert pool.submit(limited).result() == {5}


def test_a_limit_set_during_a_fit_outlasts_it():
    with threadpool_limits(3):
        with fit_in_progress():
            threadpool_limits(4)
        assert blas_threads() == {4}


class PerThread(threading.local):
    """A limit as OpenMP and MKL keep it. MKL's setter returns the old value, where 0 means none was set."""

    value = 0

    def get(self):
        return self.value or 4

    def set(self, count):
        previous, self.value = self.value, count
        return previous


@pytest.mark.parametrize("api, restored", [("openblas", 4), ("mkl", 0)])
def test_a_per_thread_limit_is_set_in_every_worker_and_restored_by_each_caller(api, restored, monkeypatch):
    state = PerThread()
    c = SimpleNamespace(
        omp_get_max_threads=state.get,
        omp_set_num_threads=state.set,
        MKL_Get_Max_Threads=state.get,
        MKL_Set_Num_Threads_Local=state.set,
    )
    limit = threads._limit_of(SimpleNamespace(internal_api=api, threading_layer="openmp", dynlib=c))
    monkeypatch.setattr(threads, "_limits", lambda: [limit, limit])
    with fit_in_progress() as pool:
        with serial_blas():
            seen = list(in_order(lambda _: (state.get(), threading.get_ident()), range(4)))
        assert all(count == 1 and thread != threading.get_ident() for count, thread in seen)
        assert state.value == restored
        assert pool.submit(state.get).result() == 1
    assert pool.submit(state.get).result() == 4


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_a_child_forked_during_a_fit_has_the_users_limit():
    with threadpool_limits(3), fit_in_progress():
        if not (child := os.fork()):
            is_right = False
            try:
                is_right = list(in_order(blas_threads, range(2))) == [{1}] * 2 and blas_threads() == {3}
            finally:
                os._exit(not is_right)
    assert os.waitpid(child, 0)[1] == 0


def test_a_fit_in_a_thread_that_outlives_the_script_finishes():
    script = """
import threading, numpy as np, rglm, threadpoolctl
def fit():
    threading.main_thread().join()
    with threadpoolctl.threadpool_limits(2):
        fit = rglm.glm("y ~ 1", {"y": np.arange(200_000) % 2})
    print(round(fit.summary().coefficients.iloc[0, 1] ** -2))
threading.Thread(target=fit).start()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout == "50000\n", done.stderr


def workers():
    with threadpool_limits(2):
        both = threading.Barrier(2, timeout=60)
        return {thread for _, thread in in_order(lambda _: (both.wait(), threading.current_thread()), [0, 1])}


def test_passes_share_their_workers_which_end_with_the_caller():
    with ThreadPoolExecutor(1) as caller:
        first, second = (caller.submit(workers).result() for _ in range(2))
    assert first == second and len(first) == 2
    for thread in first:
        thread.join(60)
        assert not thread.is_alive()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_a_child_forked_after_a_fit_starts_its_own_workers():
    before = workers()
    if not (child := os.fork()):
        is_right = False
        try:
            signal.alarm(60)
            is_right = workers().isdisjoint(before)
        finally:
            os._exit(not is_right)
    assert os.waitpid(child, 0)[1] == 0
    assert len(workers()) == 2
