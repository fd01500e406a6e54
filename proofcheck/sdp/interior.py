"""A primal-dual interior-point method with Nesterov–Todd scaling and Mehrotra's corrector, repeated.

Everything is computed in the scaled space, where X and its dual slack Z are the same diagonal matrix. Neither is ever
formed in the original basis, which is why a tiny optimal value keeps its relative accuracy.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from proofcheck.budget import Deadline
from proofcheck.sdp.program import Floats, Iterate, Program, Rows, Solution
from proofcheck.sdp.schur import StandardForm

_MAX_STEPS = 120
_TRAIL = (1, 10, 1e3, 1e6, 1e12, 1e24)  # by how much the gaps of the earlier iterates that are kept exceed the best
_MAX_STALLED_STEPS = 12
_SHARES = (0.75, 0.995)  # of the way to the boundary, for the shortest steps and for whole ones
_ONE = np.ones(1)

# From the factor, the values, the relative gap and the ratio of the last two gaps: new rows and their slacks.
type Separator = Callable[[Floats, Floats, float, float], tuple[Rows, Floats] | None]


class _State(NamedTuple):
    scaling: Floats  # R, where X = R·diag(spectrum)·Rᵀ and Rᵀ·Z·R = diag(spectrum)
    spectrum: Floats
    x: Floats
    free: Floats
    y: Floats
    z: Floats


class _NewtonStep(NamedTuple):
    matrix: Floats
    x: Floats
    free: Floats
    y: Floats
    slack: Floats
    z: Floats


class _Progress(NamedTuple):
    state: _State
    attained: float
    gap: float
    error: float
    spread: float
    residuals: Floats
    is_definite: bool
    form: StandardForm


class _Newton:
    """The residuals at one state, and the steps from it."""

    def __init__(self, form: StandardForm, state: _State) -> None:
        self.form, self.state = form, state
        scaling, spectrum, x, free, y, z = state
        u, v = form.vectors[0].dot(scaling), form.vectors[1].dot(scaling)
        self.u, self.v, self.owner = u[: form.products], v[: form.products], form.owner[: form.products]
        self.halves = np.multiply(self.u.T, 0.5, order="C")
        per_product = (u * v).dot(spectrum)
        self.primal = -form.sum_by_row(per_product[: form.products]) - form.multiply_linear(x)
        self.primal[0] += 1
        half = (u.T * np.concatenate((y, _ONE))[form.owner]).dot(v)
        self.diagonal = form.identity * spectrum
        self.dual = (half + half.T) * 0.5 - self.diagonal
        self.dual_x = form.multiply_transposed(y) + form.cost - z
        attained = -sum(per_product[form.products :].tolist()) - float(form.cost.dot(x))
        drift = float(abs(self.dual_x).dot(x))
        if len(free):
            self.primal -= form.e_matrix @ free
            self.dual_free = y @ form.e_matrix + form.free_cost
            attained -= float(form.free_cost @ free)
            drift += float(abs(self.dual_free) @ (abs(free) + 1e-3 * abs(free).max()))
        self.gap = float(spectrum.dot(spectrum) + x.dot(z))
        self.mean = self.gap / (len(spectrum) + len(x))
        root = spectrum**-0.5
        self.relative = root[:, None] * root
        strayed = (self.dual * self.relative).ravel()
        stray = math.sqrt(strayed.dot(strayed))
        size = max(abs(attained), abs(float(y[0])), 1e-300)
        infeasible = max(
            float(abs(self.primal).dot(abs(y))), abs(float(self.primal[0])) * size, stray * self.mean + drift
        )
        spread = max(self.gap, abs(attained - float(y[0])), infeasible)
        is_definite = stray < 0.3 and drift < 0.1 * self.gap and bool((abs(self.dual_x) < z).all())
        self.is_clean = stray < 0.01 and drift < 1e-4 * self.gap
        self.progress = _Progress(state, attained, self.gap, spread / size, spread, self.primal, is_definite, form)

    def factorise(self, uses_qr: bool) -> bool:
        form, state = self.form, self.state
        self.ratios = state.x / state.z
        # Free values are solved for exactly. Their share of the matrix only keeps it definite.
        self.free_ratios = (state.free**2 + self.mean) / self.gap if len(state.free) else state.free
        method = form.factorise_by_qr if uses_qr else form.factorise_schur
        factor = method(self.u, self.v, self.ratios, self.free_ratios)
        if factor is None or factor.shape != (form.m, form.m):
            return False
        self.factor = factor
        if len(state.free):
            self.spread = lapack.dpotrs(factor, form.e_matrix, lower=1)[0]
            inner = form.e_matrix.T @ self.spread
            inner.flat[:: len(inner) + 1] *= 1 + 1e-13
            self.inner, failed = lapack.dpotrf(inner, lower=1)
            return not failed
        return True

    def compute_step(self, target: Floats, target_x: Floats, passes: int) -> _NewtonStep:
        """Return the step in which the scaled changes of X and Z add up to `target`. Further passes refine it."""
        form, has_free = self.form, len(self.form.free) > 0
        slack, z, (free, y) = self.dual, self.dual_x, form.no_step
        matrix, x = target - slack, target_x - self.ratios * z
        for _ in range(passes):
            excess = form.sum_by_row(np.vecdot(self.u.dot(matrix), self.v)) + form.multiply_linear(x) - self.primal
            if has_free:
                left = self.dual_free + y.dot(form.e_matrix)
                excess += form.e_matrix.dot(free - self.free_ratios * left)
            change = lapack.dpotrs(self.factor, excess, lower=1, overwrite_b=1)[0]
            if has_free:
                shift = lapack.dpotrs(self.inner, -left - change.dot(form.e_matrix), lower=1)[0]
                change += self.spread.dot(shift)
                free = free + shift
            half = (self.halves * change[self.owner]).dot(self.v)
            slack, z, y = slack + half + half.T, z + form.multiply_transposed(change), y + change
            matrix, x = target - slack, target_x - self.ratios * z
        return _NewtonStep(matrix, x, free, y, slack, z)

    def take_corrected_step(self, is_aggressive: bool, tolerance: float) -> _State | None:
        """An aggressive step goes by the diagonal of the predictor, and corrects it three times, which is cheap."""
        spectrum, x, z = self.state.spectrum, self.state.x, self.state.z
        step = self.compute_step(-self.diagonal, -x, 1)
        # In the predictor the changes of X and Z add up to minus both, so one spectrum serves for the two.
        changes = (
            step.matrix.diagonal() / spectrum
            if is_aggressive
            else lapack.dsyev(step.matrix * self.relative, compute_v=0)[0]
        )
        shares = changes.tolist() + (step.x / x).tolist()
        primal, dual = 1 / max(1, -min(shares)), 1 / max(1, 1 + max(shares))
        second, second_x = step.matrix.dot(step.slack), step.x * step.z
        along = step.matrix.diagonal().dot(spectrum) + step.x.dot(z)
        crossed = sum(second.diagonal().tolist()) + step.x.dot(step.z)
        left = float(1 - dual + ((primal - dual) * along + primal * dual * crossed) / self.gap)
        reach = min(primal, dual)
        # To aim no further than the tolerance makes the last step longer, which leaves less infeasibility.
        enough = min(1, tolerance / self.progress.error) / 2
        centring = max(enough, min(1, max(left, 0)) ** max(2, 3 * reach**2)) * self.mean
        aim, aim_x = self.form.identity * (centring / spectrum - spectrum), centring / z - x
        sums = spectrum[:, None] + spectrum
        last = 1 + (min(self.progress.error, 100 * self.gap) < 1e-4) + (self.gap < 1e-8)
        for _ in range(2 if is_aggressive and reach > 0.5 else 0):
            step = self.compute_step(aim - (second + second.T) / sums, aim_x - second_x / z, 1)
            second, second_x = step.matrix.dot(step.slack), step.x * step.z
        return self._apply_step(
            self.compute_step(aim - (second + second.T) / sums, aim_x - second_x / z, last), *_SHARES
        )

    def take_centring_step(self) -> _State | None:
        """Return a step that leaves the gap alone, and so can be long enough to remove what infeasibility is left."""
        spectrum, x, z = self.state.spectrum, self.state.x, self.state.z
        return self._apply_step(
            self.compute_step(np.diag(self.mean / spectrum - spectrum), self.mean / z - x, 2), 0.95, 0.95
        )

    def _apply_step(self, step: _NewtonStep, least: float, most: float) -> _State | None:
        """Return the whole step, or a share of the way to the boundary, which is less the sooner that is met."""
        (scaling, spectrum, x, free, y, z), diagonal = self.state, self.diagonal
        falls = (
            self._measure_decrease(step.matrix, -min([-most, *(step.x / x).tolist()])),
            self._measure_decrease(step.slack, -min([-most, *(step.z / z).tolist()])),
        )
        share = least + (most - least) / max(1, *falls)
        primal, dual = share / falls[0], share / falls[1]
        root, failed = lapack.dpotrf((diagonal + primal * step.matrix).T, lower=1, clean=1, overwrite_a=1)
        if failed or not max(primal, dual) > 1e-12:
            return None
        squares, basis, failed = lapack.dsyevd(root.T.dot(diagonal + dual * step.slack).dot(root))
        if failed or not squares[0] > 0:
            return None
        spectrum = np.sqrt(squares)
        moved = x + primal * step.x, free + primal * step.free, y + dual * step.y, z + dual * step.z
        return _State(scaling.dot(root.dot(basis / np.sqrt(spectrum))), spectrum, *moved)

    def _measure_decrease(self, change: Floats, at_least: float) -> float:
        """Return the largest share of itself that the matrix loses in any direction. Cholesky is the cheaper test."""
        if not lapack.dpotrf((change + at_least * self.diagonal).T, lower=1, clean=0, overwrite_a=1)[1]:
            return at_least
        lowest = lapack.dsyevx(
            (change * self.relative).T, compute_v=0, range="I", il=1, iu=1, abstol=1e-4, overwrite_a=1
        )[0][0]
        return max(at_least, -float(lowest))


def _build_cold_start(form: StandardForm) -> _State:
    """Centred. The atoms that the unit bounds are at full length, and the others share that length."""
    size, count = form.vectors.shape[2], len(form.bounded)
    x, leading = np.full(len(form.cost), 1 / size), np.arange(form.m + 1) == 0
    if np.count_nonzero(form.values[0]) == 1 and not form.vectors[0, 0].any():
        # The unit is the constant, and the rows that hold the constant pass its bound on.
        leading[:-1] = form.values @ form.values[0] < 0
        x[:count][form.values[0] != 0] = 1
        x[count:][leading[form.equations : -1]] = 1
    u, v = form.vectors[:, leading[form.owner]]
    lengths = abs(u * v).max(axis=0, initial=0)
    diagonal, z = 1 / size + lengths / (lengths.max() or 1), 1 / size / x
    y = np.concatenate((np.zeros(form.equations), z[count:]))
    y[0] = 1 / size / diagonal.max()
    spectrum = np.full(size, size**-0.5)
    return _State(np.diag(np.sqrt(diagonal / spectrum)), spectrum, x, np.zeros(len(form.free)), y, z)


def _build_warm_start(form: StandardForm, rows: Rows, warm_start: Iterate) -> _State:
    """The same point, with each multiplier set so that its product with its slack is the same as all the others."""
    goal, unit = form.sizes[:2].tolist()
    factor, values, mean = warm_start.factor * unit**0.5, warm_start.values * unit, warm_start.mean * unit / goal
    level = max(warm_start.bound, warm_start.attained) * unit / goal
    mean = max(mean, abs(level) / (len(factor) + len(form.cost)))  # slack for the first steps
    order = np.concatenate((form.bounds, form.order[form.equations : -1]))
    naturals = rows.compute_natural_sizes(factor, values)[order] + 1e-300
    shares = rows.evaluate(factor, values)[order] / naturals
    # A new row may be violated. It is given no less slack than most of the others have.
    slack = np.sort(shares[shares > 0])
    x = np.maximum(abs(shares), slack[len(slack) // 10] if len(slack) else 1) * naturals / form.sizes[order]
    y = np.concatenate((np.zeros(form.equations), mean / x[len(form.bounds) :]))
    y[0] = level
    return _State(factor / mean**0.25, np.full(len(factor), mean**0.5), x, values[form.free], y, mean / x)


@np.errstate(all="ignore")
def solve(
    program: Program,
    tolerance: float,
    deadline: Deadline,
    warm_start: Iterate | None = None,
    floor: float = 1e-34,
    separate: Separator | None = None,
    certifies: bool = True,
) -> Solution:
    """Iterate until the relative error is below `tolerance`, or stops falling. The caller judges the result.

    `warm_start` is a well-centred iterate of a similar program, to start from. Where the optimal value is zero, the
    method stops once the gap, in the program's own scale, is below `floor`. `separate` may add inequalities after
    each step, whose multipliers then follow the program's own.
    Unless the solution `certifies`, only its point is needed.
    """
    rows = program.ensure_atom().rows
    form = StandardForm(rows)
    start = (
        _build_warm_start(form, rows, warm_start)
        if warm_start is not None and warm_start.factor.size
        else _build_cold_start(form)
    )
    history = list(
        _iterate_states(
            form, start, tolerance, floor, deadline, certifies, separate and _Extender(rows, form, separate)
        )
    )
    first = next(n for n, progress in enumerate(history) if progress.form is history[-1].form)
    errors = [max(one.error, tolerance) * (1 if one.is_definite or not certifies else 100) for one in history]
    best = min(reversed(range(first, len(history))), key=errors.__getitem__)
    if history[best].error > 1e-2:  # as it stays where the optimal value is zero
        peak = max(range(first, len(history)), key=lambda n: history[n].spread)
        best = min(range(peak, len(history)), key=lambda n: history[n].spread)
    definite = [n for n in reversed(range(best)) if history[n].is_definite and certifies]
    earlier = (next((n for n in definite if history[n].gap > ratio * history[best].gap), best) for ratio in _TRAIL)
    # Without convergence, the centre is as far as the method got while its rounding errors were still small.
    sound = (one for one in reversed(history) if abs(one.residuals).max() < 1e-4 and one.gap > 1e-18)
    centre = next((one for one in history if one.error < 0.1), None) or next(sound, history[-1])
    trail = [_build_iterate(program, history[n]) for n in dict.fromkeys((best, *earlier))]
    return Solution(trail, _build_iterate(program, centre))


class _Extender:
    """Appends a separator's rows to the program, each with the mean product of a slack and its multiplier."""

    def __init__(self, rows: Rows, base: StandardForm, separate: Separator) -> None:
        self._rows, self._base, self._separate = rows, base, separate

    def extend(self, state: _State, previous: _Progress) -> tuple[StandardForm, _State]:
        (scaling, spectrum, x, free, y, z), form = state, previous.form
        gap, values = float(spectrum.dot(spectrum) + x.dot(z)), np.zeros(self._rows.linear.shape[1])
        values[form.bounded], values[form.free] = x[: len(form.bounded)] * form.signs, free
        relative_gap = gap / max(abs(previous.attained), 1e-300)
        if (batch := self._separate(scaling * np.sqrt(spectrum), values, relative_gap, gap / previous.gap)) is None:
            return form, state
        self._rows, slacks = Rows.stack([self._rows, batch[0]]), batch[1] / batch[0].divisors
        multipliers = gap / (len(spectrum) + len(x)) / slacks
        x, y, z = (np.concatenate(parts) for parts in ((x, slacks), (y, multipliers), (z, multipliers)))
        return StandardForm(self._rows, self._base), _State(scaling, spectrum, x, free, y, z)


def _iterate_states(
    form: StandardForm,
    state: _State | None,
    tolerance: float,
    floor: float,
    deadline: Deadline,
    certifies: bool,
    extender: _Extender | None,
) -> Iterator[_Progress]:
    history: list[_Progress] = []
    peak, least, stalled = 0.0, math.inf, 0
    is_aggressive, uses_qr = form.equations == 1 and not len(form.free), False
    while state is not None and len(history) < _MAX_STEPS:
        deadline.check()
        if extender is not None and history:
            form, state = extender.extend(state, history[-1])
        newton = _Newton(form, state)
        now = newton.progress
        if history and not (math.isfinite(now.error) and floor < now.gap < 1e40):
            break
        # With many equations and a solution of low rank, the normal equations run out of digits before the end.
        has_grown = any(earlier.form is not form for earlier in history[-2:])
        is_degraded = history and not has_grown and now.error > history[-1].error < 1e-3 and now.spread > 2 * now.gap
        if is_degraded and not uses_qr and form.equations > 1 and form.can_use_qr:
            state, uses_qr, stalled = history[-2:][0].state, True, 0
            continue
        history.append(now)
        yield now
        # The error often rises while the start is still infeasible, so progress counts from its peak.
        peak, stalled = max(peak, now.spread), stalled + 1
        if has_grown or now.spread == peak or now.spread < 0.8 * least or (now.gap > 1e-6 and now.spread > 3 * least):
            least, stalled = now.spread, 0
        # Centring makes no such progress, and takes more steps the longer a run with tight certificates is.
        near_the_end = 3 + len(state.spectrum) // 6 * (now.error < tolerance)
        is_stuck = stalled >= (near_the_end if now.error < 1e-4 else _MAX_STALLED_STEPS)
        # Rounding the multipliers needs more slack than a barely definite iterate has, and one centring step gives it.
        has_room = now.is_definite and (newton.is_clean or history[-2:][0].error < tolerance)
        is_done = now.error < tolerance and (has_room or not certifies)
        if is_done or is_stuck or not newton.factorise(uses_qr):
            break
        # Aggressive steps save a quarter of the iterations on a plain method, and go on for as long as they work.
        is_aggressive &= len(history) < 3 or now.gap < 0.7 * history[-2].gap or (now.error > 1e-3 and len(history) < 20)
        # New rows add infeasibility. While they do, a smaller gap would only cost the digits needed to remove it.
        allowed = tolerance if extender is None else tolerance * now.spread / now.gap
        state = (
            newton.take_centring_step() if now.error < allowed else newton.take_corrected_step(is_aggressive, allowed)
        )
        if state is None and is_aggressive:
            state, is_aggressive = newton.take_corrected_step(False, allowed), False


def _build_iterate(program: Program, progress: _Progress) -> Iterate:
    (scaling, spectrum, x, free, y, z), form = progress.state, progress.form
    atoms, count, (goal, unit) = program.rows.u.shape[1], len(form.bounded), form.sizes[:2].tolist()
    values, multipliers = np.zeros(program.rows.linear.shape[1]), np.zeros(form.count)
    values[form.bounded], values[form.free] = x[:count] * form.signs, free
    multipliers[form.order[:-1]], multipliers[form.bounds] = y, z[:count]
    multipliers *= goal / form.sizes
    root = np.sqrt(spectrum)
    return Iterate(
        (scaling * (root / unit**0.5))[:atoms, :atoms],
        values / unit,
        float(multipliers[1]),
        multipliers[2:],
        progress.attained * goal / unit,
        progress.error,
        progress.spread * goal / unit,
        progress.gap / (len(spectrum) + len(x)) * goal / unit,
        (scaling / (root * goal**0.5))[:atoms, :atoms] if progress.is_definite else None,
    )
