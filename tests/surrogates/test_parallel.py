import sys
import threading
from contextvars import ContextVar

import joblib
import pytest
from threadpoolctl import threadpool_info

from mixopt.surrogates.parallel import on_cluster, run_all, thread_count


@pytest.fixture
def four_cores(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 4)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


@pytest.mark.parametrize(("allowed", "expected"), [("1", 1), ("2,1", 2), ("64", 4), ("0", 4), ("many", 4)])
def test_thread_count_follows_the_environment(four_cores, monkeypatch, allowed, expected):
    monkeypatch.setenv("OMP_NUM_THREADS", allowed)
    assert thread_count() == expected


def test_jobs_overlap_and_keep_their_order(four_cores):
    meeting = threading.Barrier(4, timeout=60)
    assert run_all(lambda n: (meeting.wait(), n * n)[1], range(4)) == [0, 1, 4, 9]


def test_nested_calls_stay_on_their_thread(four_cores):
    def outer(_):
        return set(run_all(lambda _: threading.get_ident(), range(8))) == {threading.get_ident()}

    assert run_all(outer, range(4)) == [True] * 4


def test_jobs_see_the_callers_context_and_one_blas_thread(four_cores):
    name = ContextVar("name")
    name.set("caller")

    def look(_):
        return name.get(), {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    assert run_all(look, range(2)) == [("caller", {1})] * 2


def test_a_jobs_error_reaches_the_caller(four_cores):
    with pytest.raises(ZeroDivisionError):
        run_all(lambda n: 1 / n, [1, 0])


def test_a_cluster_without_dask_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ValueError, match=r"mixopt\[dask\]"), on_cluster("unused"):
        pass


def test_overlapping_fits_keep_one_blas_thread_until_the_last_ends():
    import numpy  # noqa: F401  (it loads a BLAS)
    from threadpoolctl import threadpool_info, threadpool_limits

    from mixopt.surrogates.parallel import single_threaded

    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2):
        before, first, second = threads(), single_threaded(), single_threaded()
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert threads() <= {1}
        assert threads() == before
