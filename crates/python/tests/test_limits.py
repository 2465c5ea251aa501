"""Limits, progress, Ctrl-C and other threads, on work that would not end."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import netfold
import pytest

HUGE = netfold.read("".join(f"pl a{at} (1)\ntr t{at} a{at} -> b{at}\ntr u{at} b{at} -> a{at}\n" for at in range(60)))
COUNTER = netfold.read("pl p (1000000000000)\ntr t p -> q")
ENDLESS = {
    "ask": lambda **limits: COUNTER.ask("AG !deadlock", **limits),
    "states": lambda **limits: HUGE.states(engine="explicit", **limits),
    "analyze": HUGE.analyze,
    "simulate": lambda **limits: HUGE.simulate(steps=2**60, **limits),
    "solve": HUGE.solve,
}


def test_what_is_cut_short_is_unknown():
    answer = ENDLESS["ask"](timeout=0.05)
    assert answer.holds is None
    with pytest.raises(netfold.LimitError, match="time limit"):
        bool(answer)
    with pytest.raises(netfold.LimitError, match="memory limit"):
        HUGE.solve(memory=1)


def test_wrong_limits_are_refused():
    with pytest.raises(TypeError, match="timeuot"):
        HUGE.states(timeuot=1)
    with pytest.raises(ValueError, match="timeout"):
        HUGE.states(timeout=-1)


def test_an_exception_in_the_callback_ends_the_work():
    def watch(progress):
        assert threading.current_thread() is threading.main_thread()
        if progress.done:
            raise StopIteration(progress.unit)

    with pytest.raises(StopIteration, match="states"):
        ENDLESS["states"](progress=watch, timeout=60)


def test_python_runs_meanwhile_and_can_cancel():
    started, cancel = threading.Event(), threading.Event()
    with ThreadPoolExecutor() as pool:
        job = pool.submit(ENDLESS["states"], progress=lambda at: at.done and started.set(), cancel=cancel, timeout=60)
        started.wait()
        assert netfold.read("pl p (1)").ask("AG p")
        cancel.set()
        assert job.result().states is None and "interrupted" in job.result().reason


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="it counts threads as Linux does")
@pytest.mark.parametrize("job", ENDLESS)
def test_ctrl_c_ends_the_work_and_its_threads(job):
    before = set(os.listdir("/proc/self/task"))
    # A shell starts background jobs with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        ENDLESS[job](threads=2)
    timer.join()
    # The system lists a thread for a moment after its end.
    for _ in range(1000):
        if set(os.listdir("/proc/self/task")) <= before:
            return
        time.sleep(0.01)
    pytest.fail("a thread is still running")
