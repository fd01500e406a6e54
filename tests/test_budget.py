"""Process-wide state under threads and signals."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from flint import ctx

from proofcheck import lemma, parameters
from proofcheck.budget import set_precision
from proofcheck.check import decide

INTERRUPTED_QUERY = """
import os, signal, threading, time
from proofcheck.kernel.algebra.ratio import make_parameter
from proofcheck.kernel.algebra.region import Constraint, Region, _get_shared_context

a, b, c, d = map(make_parameter, range(4))
region = Region(Constraint(value, ">=") for value in (a, b, c, d))
_get_shared_context()
try:
    threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
    region.implies(a**4 + b**4 + c**4 + d**4 - 4 * a * b * c * d + (a * b - c) ** 2, ">=")
    time.sleep(20)
except KeyboardInterrupt:
    print("interrupted")
"""


def test_decide_in_several_threads():
    a, b = parameters("a b")
    lemmas = [lemma("cubic", a**3 + n * b**3 >= a * a * b, [a > 0, b > 0, a + a * b <= n]) for n in range(1, 9)]
    with ThreadPoolExecutor(4) as pool:
        assert {result.verdict for result in pool.map(decide, lemmas)} == {"proved"}


def test_each_thread_keeps_its_precision():
    def collect_precisions(bits):
        with set_precision(bits):
            return {ctx.prec for _ in range(200_000)}

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(collect_precisions, range(100, 108))) == [{bits} for bits in range(100, 108)]


def test_z3_does_not_swallow_ctrl_c():
    process = subprocess.run([sys.executable, "-c", INTERRUPTED_QUERY], capture_output=True, text=True, check=True)
    assert process.stdout == "interrupted\n"
