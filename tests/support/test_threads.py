import threading
from contextvars import copy_context

import pytest

from cbrshell.support import hooks, threads
from cbrshell.support.threads import cores, spread


def test_spread_keeps_order_and_passes_on_errors():
    assert spread(lambda x: x * x, range(200)) == [x * x for x in range(200)]
    with pytest.raises(ZeroDivisionError):
        spread(lambda x: 1 // (x - 150), range(200))


def test_only_the_caller_polls_but_any_thread_tells_of_compiling(monkeypatch):
    monkeypatch.setattr(threads, "cores", lambda: 2)
    both_working = threading.Barrier(2, timeout=20)
    polled, compiled = [], set()

    def compile_something(item):
        both_working.wait()
        hooks.on_compile.get()()

    def hosted():
        hooks.on_poll.set(lambda: polled.append(threading.get_ident()))
        hooks.on_compile.set(lambda: compiled.add(threading.get_ident()))
        spread(compile_something, range(2))

    copy_context().run(hosted)
    assert polled == [threading.get_ident()] and len(compiled) == 2


def test_omp_num_threads_limits_the_cores(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda process: range(8), raising=False)
    for limit, expected in (("3", 3), ("99", 8), ("0", 1), ("", 8)):
        monkeypatch.setenv("OMP_NUM_THREADS", limit)
        assert cores() == expected
