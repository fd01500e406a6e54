import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest

from proofcheck.errors import InputError
from proofcheck.workspace import worker_process
from proofcheck.workspace.workers import WorkerPool, WorkerTask, run_in_workers


def run_tasks(function, count, jobs=2, seconds=5.0, **limits):
    outcomes = sorted(run_in_workers(function, range(count), jobs, seconds, **limits), key=lambda ended: ended.argument)
    assert not multiprocessing.active_children()
    return outcomes


def wait_for_outcome(pool):
    while not (outcomes := pool.poll_tasks()):
        pass
    return outcomes[0][1]


@pytest.mark.parametrize("start_method", ["forkserver", "spawn"])
def test_closure_runs_without_fork(monkeypatch, start_method):
    monkeypatch.setattr(worker_process, "choose_start_method", lambda: start_method)
    offset = 7
    assert [ended.value for ended in run_tasks(lambda task, _: task + offset, 9)] == list(range(7, 16))


def test_fork_is_not_used_on_macos_or_with_threads(monkeypatch):
    finished = threading.Event()
    thread = threading.Thread(target=finished.wait)
    thread.start()
    assert worker_process.choose_start_method() != "fork"
    finished.set()
    thread.join()
    monkeypatch.setattr(sys, "platform", "darwin")
    assert worker_process.choose_start_method() == "spawn"


def test_script_without_main_guard_is_not_run_again(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from proofcheck.workspace import worker_process, workers\n"
        "worker_process.choose_start_method = lambda: 'spawn'\n"
        "open('runs', 'a').write('x')\n"
        "def double(task, send): return 2 * task\n"
        f"print([ended.value for ended in workers.{run_in_workers.__name__}(double, [4], 1, 5)])\n"
    )
    process = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True, timeout=100)
    assert (process.stdout, process.stderr, (tmp_path / "runs").read_text()) == ("[8]\n", "", "x")


def test_unpicklable_closure_raises_input_error(monkeypatch):
    monkeypatch.setattr(worker_process, "choose_start_method", lambda: "forkserver")
    lock = threading.Lock()
    with pytest.raises(InputError, match="cannot be sent"):
        run_tasks(lambda task, _: lock.locked(), 1)


def test_cpu_limit_stops_native_code_and_keeps_partial_result():
    def compute(task, send):
        send("partial")
        return "done" if task else sum(range(10**14))

    stopped, other = run_tasks(compute, 2, jobs=1, seconds=0.2)
    assert (stopped.value, stopped.out_of_time, stopped.crash) == ("partial", True, "")
    assert (other.value, other.out_of_time) == ("done", False)


def test_wall_clock_stops_sleeping_worker(monkeypatch):
    monkeypatch.setattr("proofcheck.workspace.workers._WALL_CLOCK_FACTOR", 0.1)
    (ended,) = run_tasks(lambda task, _: time.sleep(100), 1, seconds=0.05)
    assert (ended.out_of_time, ended.is_stalled) == (True, True)


@pytest.mark.parametrize("size", [2 * 10**8, 10**13], ids=["resident", "single allocation"])
def test_memory_limit_stops_only_that_task(size):
    def allocate(task, send):
        send("partial")
        data = b"x" * (size if task == 0 else 1)
        time.sleep(100 if task == 0 else 0)
        return len(data)

    stopped, other = run_tasks(allocate, 2, jobs=1, memory_limit=15 * 10**7)
    assert (stopped.value, stopped.out_of_memory, stopped.crash) == ("partial", True, "")
    assert (other.value, other.out_of_memory) == (1, False)


def test_killed_worker_loses_only_its_own_task():
    outcomes = run_tasks(lambda task, _: os.kill(os.getpid(), signal.SIGKILL) if task == 1 else task, 4, jobs=1)
    assert [ended.value for ended in outcomes] == [0, None, 2, 3]
    assert "signal 9" in outcomes[1].crash


def test_base_exception_is_reported_as_crash():
    class Panic(BaseException):
        pass

    def raise_panic(task, _):
        raise Panic("in the solver")

    assert all("Panic: in the solver" in ended.crash for ended in run_tasks(raise_panic, 3))


def test_closing_early_leaves_no_process():
    outcomes = run_in_workers(lambda task, _: time.sleep(100 * task), range(3), 3, 100)
    assert next(outcomes).argument == 0
    outcomes.close()
    assert not multiprocessing.active_children()


def test_pool_reuses_worker_and_runs_by_priority():
    with closing(WorkerPool(1)) as pool:
        for priority in (2, 1):
            pool.submit_task(WorkerTask(lambda name, _: (name, os.getpid()), priority), (priority,))
        (first, first_pid), (second, second_pid) = (wait_for_outcome(pool).value for _ in range(2))
    assert (first, second, first_pid) == (1, 2, second_pid)


def test_worker_output_goes_to_standard_error(capfd, monkeypatch):
    monkeypatch.setattr(worker_process, "choose_start_method", lambda: "spawn")
    run_tasks(lambda task, _: os.write(1, b"solver log"), 1)
    assert capfd.readouterr() == ("", "solver log")
