"""A saved worst case does not depend on the BLAS kernel, the SIMD instructions or the hash seed."""

import os
import subprocess
import sys

PROGRAM = """
from fractions import Fraction
from proofcheck.budget import Deadline
from proofcheck.check import pep_check
from proofcheck.check.parameter_points import ParameterPoint
from proofcheck.lemmas import svrg

values = {svrg.gamma.node: Fraction(2073, 10000), svrg.L.node: Fraction(1), svrg.p.node: Fraction(1, 2)}
statement = ParameterPoint(values).substitute_into(svrg.lyapunov_tight.statement)
print(pep_check.find_sdp_counterexample(statement, Deadline.after(60), 0, is_reproducible=True))
"""


def run_program(**variables):
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1", **variables}
    return subprocess.run([sys.executable, "-c", PROGRAM], env=environment, capture_output=True, check=True).stdout


def test_narrow_counterexample_is_identical_under_another_blas_kernel():
    output = run_program(PYTHONHASHSEED="1")
    assert b"components=2" in output
    assert output == run_program(PYTHONHASHSEED="2", OPENBLAS_CORETYPE="Nehalem")
