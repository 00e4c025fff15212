"""Streams among Python's threads, signals and forks."""

import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from driver import uniform
from numpy.testing import assert_array_equal
from samples import LAYERS, STATE_DICT, finish, model_of, start_python

import sparse_matmul as sm


@pytest.fixture
def model():
    return model_of(STATE_DICT, layers=LAYERS)


@pytest.fixture
def _no_preemption():
    """Threads then take turns only where one lets go of the lock."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    yield
    sys.setswitchinterval(interval)


def during(call, probe):
    """Returns `probe()`, as run by another thread in the middle of `call()`."""
    results, calling = [], threading.Event()

    def watch():
        calling.wait()
        results.append(probe())

    thread = threading.Thread(target=watch)
    thread.start()
    calling.set()
    give_up = time.monotonic() + 60
    while not results and time.monotonic() < give_up:
        call()
    overlapped = bool(results)
    thread.join()
    assert overlapped
    return results[0]


@pytest.mark.usefixtures("_no_preemption")
@pytest.mark.parametrize("method", ["step", "run", "batch"])
def test_a_call_lets_other_threads_run_but_not_on_its_stream(model, method):
    runner = model.batch(1) if method == "batch" else model.stream()
    call, x = getattr(runner, "run" if method == "run" else "step"), uniform(1, 5)

    def intrude():
        try:
            runner.reset()
        except RuntimeError as error:
            return str(error)

    assert "in use by another thread" in during(lambda: call(x), intrude)
    runner.reset()
    assert_array_equal(call(x).ravel(), model.stream().step(x))


@pytest.mark.usefixtures("_no_preemption")
def test_converting_and_loading_let_other_threads_run(model):
    np.save("w.npy", uniform(64, 64))
    assert during(lambda: sm.convert("w.npy", "w.smm", quiet=True), lambda: True)
    assert during(lambda: sm.load("m.smm"), lambda: True)
    assert during(model.stream, lambda: True)


def test_threads_share_a_model(model):
    inputs = uniform(4, 500, 5)

    def step_through(sequence):
        stream = model.stream()
        return [stream.step(x) for x in sequence]

    with ThreadPoolExecutor(4) as pool:
        outputs = list(pool.map(step_through, inputs))
    assert_array_equal(outputs, [model.stream().run(x) for x in inputs])


@pytest.mark.usefixtures("model")
def test_python_exits_cleanly_while_daemon_threads_step():
    code = """
        import threading

        def play(stream, started):
            x = np.zeros(5, np.float32)
            started.set()
            while True:
                stream.step(x)

        for _ in range(3):
            arguments = sm.load("m.smm").stream(), threading.Event()
            threading.Thread(target=play, args=arguments, daemon=True).start()
            arguments[1].wait()
    """
    assert finish(start_python(code)) == (0, "", "")


@pytest.mark.usefixtures("model")
def test_a_forked_child_steps_and_frees_what_had_threads():
    code = """
        import os, signal, warnings

        warnings.simplefilter("ignore", DeprecationWarning)  # About threads.
        model, x = sm.load("m.smm"), np.ones(5)
        lone, team = model.stream(), model.stream(2, exact_threads=True)
        batch = model.batch(3, 2, exact_threads=True)

        def agree():
            ys = [team.step(x), *batch.step([x] * 3)]
            return np.allclose(ys, lone.step(x), atol=1e-5)

        print(agree(), flush=True)
        if os.fork() == 0:
            signal.alarm(60)
            print(agree())
            state = team.save_state()
            team = model.stream(2, exact_threads=True)
            team.restore_state(state)
        else:
            print(os.wait()[1])
        print(agree())
    """
    assert finish(start_python(code)) == (0, "True\nTrue\nTrue\n0\nTrue\n", "")


def test_ctrl_c_stops_a_long_run():
    wide = {"a.weight": uniform(1024, 1), "b.weight": uniform(1024, 1024)}
    wide["c.weight"] = uniform(1, 1024)
    model_of(wide, layers="linear:a,tanh,linear:b,tanh,linear:c")
    code = """
        import signal, threading

        def announce():
            while np.isnan(y[0]):
                pass
            print("running")

        signal.signal(signal.SIGINT, signal.default_int_handler)
        stream = sm.load("m.smm").stream()
        x = np.zeros(4_000_000, np.float32)
        y = np.full((len(x), 1), np.nan, np.float32)
        threading.Thread(target=announce).start()
        try:
            stream.run(x, out=y)
        except KeyboardInterrupt:
            print(np.isnan(y[-1, 0]), stream.step(0.0) == y[0])
    """
    process = start_python(code)
    assert process.stdout.readline() == "running\n"
    process.send_signal(signal.SIGINT)
    assert finish(process) == (0, "True [ True]\n", "")
