"""Runs a sweep: poses the question at every point, and shares the points out among workers."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

from proofcheck.api.lemma import Find, Given
from proofcheck.api.terms import Number, Scalar
from proofcheck.budget import Deadline, raise_recursion_limit
from proofcheck.errors import InputError, OutOfTime, Unsupported
from proofcheck.pep import Enclosure
from proofcheck.printing.names import to_plain_name
from proofcheck.sweep.answers import compute_cell, convert_enclosure
from proofcheck.sweep.axes import Axis, Name, Values, get_tex_name, parse_axes, parse_number
from proofcheck.sweep.cell import Cell
from proofcheck.sweep.question import CellQuery, Measure, Request, Subject, require_values
from proofcheck.sweep.table import Sweep
from proofcheck.workspace.workers import (
    DEFAULT_MEMORY_LIMIT,
    TaskOutcome,
    count_cpus,
    describe_memory_limit,
    run_in_workers,
)

type Maker = Callable[..., Subject | Enclosure]
type Progress = Callable[[int], AbstractContextManager[Callable[[], None]]]  # given the number of points

_GRACE_SECONDS = 2.0  # the searches keep their own deadline; a worker that overruns it by this much is killed


@dataclass(frozen=True)
class _Job:
    subject: Subject | Maker
    request: Request
    axes: Sequence[Axis]
    fixed: Mapping[str, Fraction]
    certified: bool
    timeout: float
    seed: int

    def build_query(self, point: Sequence[Fraction]) -> CellQuery | Enclosure:
        swept = {axis.name: value for axis, value in zip(self.axes, point, strict=True)}
        if not callable(self.subject):
            return self.request.build_query(self.subject, {**swept, **self.fixed})
        # Integers can count the steps of a loop. Any other axis stays in fractions, so that 1 / gamma is exact.
        is_integer_axis = [all(value.denominator == 1 for value in axis.values) for axis in self.axes]
        subject = self.subject(
            *(int(value) if is_integer else value for value, is_integer in zip(point, is_integer_axis, strict=True))
        )
        return (
            subject
            if isinstance(subject, Enclosure)
            else self.request.build_query(subject, {**swept, **self.fixed}, swept)
        )

    def validate(self, points: Sequence[Sequence[Fraction]]) -> str:
        """Return the name of the quantity. Raise InputError for a misuse of the call, which affects every point."""
        if not callable(self.subject):
            # A point with a fraction on each axis that has any shows an index that is given one.
            self.build_query([max(axis.values, key=lambda value: value.denominator > 1) for axis in self.axes])
        errors = []
        for point in points:
            try:
                query = self.build_query(point)
            except Exception as error:  # the user's function may fail at some points only
                errors.append(error)
                continue
            if isinstance(query, Enclosure):
                return "worst case"
            require_values(query)
            return query.quantity
        raise errors[0]


@raise_recursion_limit()
def sweep(
    subject: Subject | Maker,
    over: Mapping[Name, Values],
    *,
    at: Mapping[Name, Number | str] | None = None,
    given: Given = (),
    per: Scalar | None = None,
    find: Find | None = None,
    measure: Measure | None = None,
    certified: bool = True,
    jobs: int | None = None,
    timeout: float = 60.0,
    seed: int = 0,
    progress: Progress = lambda _: nullcontext(lambda: None),
) -> Sweep:
    """One answer for each value, or pair of values, of the names in `over`, with the other names `at` fixed values.

    The subject is a metric, whose worst case is taken as by `worst_case`; a lemma or a claim, of which the best value
    of its unknown is found, or else its `measure`; or a function from the swept values to any of those.
    `timeout` is in seconds of processor time for one point. The result is the same for any number of `jobs`.
    """
    if (jobs is not None and jobs < 1) or not 0 < timeout <= 1e6:
        raise InputError("`jobs` is at least 1, and `timeout` a positive number of seconds up to 1e6")
    if not isinstance(find, Find | None):
        raise InputError("`find` takes least(...) or greatest(...) of a parameter")
    axes, fixed = parse_axes(over), {get_tex_name(name): parse_number(value) for name, value in (at or {}).items()}
    names = [*(axis.name for axis in axes), *map(get_tex_name, at or {})]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{to_plain_name(twice[0])} is given values twice; keep one of them")
    job = _Job(subject, Request(given, per, find, measure), axes, fixed, certified, timeout, seed)
    empty, cells = Sweep("", axes, fixed, certified), dict[int, Cell]()
    points = empty.points
    quantity = job.validate(points)
    work, seconds = partial(_run_cell, job, points), 1.1 * timeout + _GRACE_SECONDS
    endings = run_in_workers(work, range(len(points)), jobs or count_cpus(), seconds)
    with progress(len(points)) as advance, closing(endings):
        for ended in endings:
            cells[ended.argument] = _convert_outcome(ended, timeout)
            advance()
    return replace(empty, quantity=quantity, cells=tuple(cells[task] for task in range(len(points))))


@raise_recursion_limit()
def _run_cell(job: _Job, points: Sequence[Sequence[Fraction]], task: int, _: object) -> Cell | None:
    """Return None if the time ran out."""
    deadline = Deadline.after(job.timeout)
    try:
        query = job.build_query(points[task])
        return (
            convert_enclosure(query)
            if isinstance(query, Enclosure)
            else compute_cell(query, job.certified, deadline, job.seed)
        )
    except (InputError, Unsupported) as error:
        return Cell("failed", note=str(error))
    except OutOfTime:
        return None


def _convert_outcome(ended: TaskOutcome[Cell | None], timeout: float) -> Cell:
    note = ended.crash or f"it was stopped after {timeout:g} s; a larger timeout allows more"
    note = describe_memory_limit(DEFAULT_MEMORY_LIMIT) if ended.out_of_memory else note
    return ended.value or Cell("failed", note=note)
