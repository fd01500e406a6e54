"""Runs the structured interior-point method on a cone program.

It is fast where each variable enters the blocks through a matrix of low rank, as the multiplier of an interpolation
condition does.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from proofcheck.budget import Deadline
from proofcheck.sdp import interior
from proofcheck.sdp.cone_program import ConeProgram, ConeSolution, Status
from proofcheck.sdp.products import factor_into_products
from proofcheck.sdp.program import Floats, Program, Rows

_ACCURATE = 1e-6
_INACCURATE = 1e-4
_FEASIBLE = 1e-7  # the largest scaled violation that counts as none


def solve_structured(program: ConeProgram, tolerance: float, deadline: Deadline) -> ConeSolution | None:
    """Return a `Backend`. The method has no infeasibility detection, so two auxiliary programs classify a failure."""
    solution = _solve(program, tolerance, deadline)
    if solution.status == "failed" or not program.cost.any():
        scaled = _scale_constraints(program)
        nearest = _solve(_build_phase_one(scaled), tolerance, deadline)
        if nearest.status != "failed" and nearest.primal[-1] > _FEASIBLE:
            return _with_zero_duals(program, "infeasible", nearest.primal[:-1])
        if nearest.status != "failed" and not program.cost.any():
            return _with_zero_duals(program, nearest.status, nearest.primal[:-1])
        ray = _solve(_build_ray_search(scaled), tolerance, deadline)
        if "failed" not in (nearest.status, ray.status) and scaled.cost @ ray.primal < -_INACCURATE:
            return _with_zero_duals(program, "unbounded", ray.primal)
    return solution if solution.is_finite else None


def _solve(program: ConeProgram, tolerance: float, deadline: Deadline) -> ConeSolution:
    factored = _factor_dual(program)
    best = interior.solve(factored, tolerance, deadline).best
    # An optimal value of zero has no relative error, so the error is also measured against the size of the data.
    error = min(best.error, best.absolute_error / factored.scale)
    status: Status = "optimal" if error < _ACCURATE else "inaccurate" if error < _INACCURATE else "failed"
    gram, offsets = best.factor @ best.factor.T, np.cumsum([0, *map(len, program.blocks)])
    block_duals = [gram[start:stop, start:stop] for start, stop in pairwise(offsets)]
    equation_duals, inequality_duals = np.split(best.values[:-1], [len(program.equations)])
    return ConeSolution(status, -best.multipliers[: len(program.cost)], equation_duals, inequality_duals, block_duals)


def _factor_dual(program: ConeProgram) -> Program:
    """Return the conic dual, with one equation per variable. Its values are the linear duals and the constant 1."""
    variable_count, atom_count = len(program.cost), sum(map(len, program.blocks))
    us, vs, owners, offset = [np.zeros((0, atom_count))], [np.zeros((0, atom_count))], [], 0
    row_indices = [*range(2, variable_count + 2), 0]  # the constants form the goal, which is row 0
    for block in program.blocks:
        for row, matrix in zip(row_indices, np.moveaxis(block, 2, 0), strict=True):
            padding = ((0, 0), (0, 0), (offset, atom_count - offset - len(block)))
            u, v = np.pad(factor_into_products((matrix + matrix.T) / 2, 1e-11), padding)
            us.append(u)
            vs.append(v)
            owners += [row] * len(u)
        offset += len(block)
    linear_rows = np.concatenate((program.equations, program.inequalities))
    linear = np.zeros((variable_count + 2, len(linear_rows) + 1))
    linear[row_indices, :-1], linear[1:, -1] = linear_rows.T, np.concatenate(([1], -program.cost))
    signs = np.eye(linear.shape[1])[len(program.equations) :]
    equal = np.concatenate(([False, False], np.ones(variable_count, np.bool_), np.zeros(len(signs), np.bool_)))
    u, v = np.concatenate(us), np.concatenate(vs)
    return Program(Rows(u, v, np.array(owners, np.intp), np.concatenate((linear, signs)), equal))


def _scale_constraints(program: ConeProgram) -> ConeProgram:
    def scale(array: Floats, axis: int | None = None) -> Floats:
        scaled: Floats = array / abs(array).max(axis, keepdims=True, initial=1e-300)
        return scaled

    blocks = list(map(scale, program.blocks))
    return ConeProgram(scale(program.cost), scale(program.equations, 1), scale(program.inequalities, 1), blocks)


def _build_phase_one(program: ConeProgram) -> ConeProgram:
    """Minimise the largest violation t ≥ −1 of any constraint. t is the last variable."""
    count = len(program.cost)
    rows = np.concatenate((program.equations, -program.equations, program.inequalities, np.eye(1, count + 1, count)))
    blocks = [np.insert(block, [count], np.eye(len(block))[:, :, None], axis=2) for block in program.blocks]
    return ConeProgram(np.eye(count + 1)[-1], np.zeros((0, count + 2)), np.insert(rows, count, 1, axis=1), blocks)


def _build_ray_search(program: ConeProgram) -> ConeProgram:
    """Minimise the cost over the recession directions in the unit box."""
    count = len(program.cost)
    homogeneous = np.append(np.ones(count), 0)
    box = np.column_stack((np.concatenate((np.eye(count), -np.eye(count))), np.ones(2 * count)))
    return replace(
        program,
        equations=program.equations * homogeneous,
        inequalities=np.concatenate((program.inequalities * homogeneous, box)),
        blocks=[block * homogeneous for block in program.blocks],
    )


def _with_zero_duals(program: ConeProgram, status: Status, primal: Floats) -> ConeSolution:
    block_duals = [np.zeros(block.shape[:2]) for block in program.blocks]
    return ConeSolution(
        status, primal, np.zeros(len(program.equations)), np.zeros(len(program.inequalities)), block_duals
    )
