"""What is known of a best value."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, cast

import numpy as np

from proofcheck.api.terms import Scalar, Term, Vector
from proofcheck.budget import raise_recursion_limit, set_precision
from proofcheck.errors import InputError, Rejected, Unsupported
from proofcheck.invariant_search import evaluate_run
from proofcheck.kernel.algebra.ratio import Ratio
from proofcheck.kernel.counterexample import Explicit, Instance
from proofcheck.kernel.counterexample.exact_interpreter import ExactInterpreter
from proofcheck.kernel.counterexample.sampled_oracle import SampledOracle
from proofcheck.kernel.lowering.problem import FactId, LoweredProblem, lower_claim
from proofcheck.kernel.lowering.symbol_table import Fact
from proofcheck.kernel.lowering.tables import SampleTable
from proofcheck.kernel.matrix_certificate import MatrixCertificate, get_matrix_fact
from proofcheck.kernel.parameter_range import substitute_parameter
from proofcheck.kernel.proof.certificate import Identity, Proof, SpannedFactId
from proofcheck.kernel.real import Real, create_number_decoder
from proofcheck.kernel.syntax.node import Node
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.kernel.verdict import ProvedValue, RefutedRange
from proofcheck.pep.numeric.lowered import lower_statement, substitute_values
from proofcheck.pep.numeric.point import get_member_name
from proofcheck.pep.numeric.samples import Samples
from proofcheck.printing import format_text
from proofcheck.sdp.program import Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Status = Literal["bounded", "unbounded", "infeasible", "failed"]


@dataclass(frozen=True)
class Multiplier:
    name: str
    value: Fraction | Real | Ratio  # the latter two where irrational numbers had to cancel exactly
    fact: Fact


def round_outward(value: float | Fraction, digits: int, upwards: bool) -> Decimal:
    exact = Fraction(value)
    return Context(digits, ROUND_CEILING if upwards else ROUND_FLOOR).divide(exact.numerator, exact.denominator)


@dataclass(frozen=True, repr=False)
class Enclosure:
    """The best value lies between `lower` and `upper`. A bound that the kernel has not accepted is None.

    - "bounded": `proved_value` is the kernel's result for the safe bound, and `refuted_range` for the other, unless
      `note` says why there is none.
    - "unbounded": `refuted_range` covers every value.
    - "infeasible": the kernel has accepted that the hypotheses contradict each other.
    - "failed": there is no proof, and `note` says why.
    """

    status: Status
    estimate: float | None = None
    proved_value: ProvedValue | None = None
    refuted_range: RefutedRange | None = None
    is_least: bool = True  # whether the least value is sought, so that the safe bound is the upper one
    note: str = ""

    @property
    def lower(self) -> Fraction | None:
        return self.refuted_value if self.is_least else self.proved_value and self.proved_value.value

    @property
    def upper(self) -> Fraction | None:
        return self.proved_value and self.proved_value.value if self.is_least else self.refuted_value

    @property
    def proof(self) -> Proof | None:
        return self.proved_value and self.proved_value.proof

    @property
    def proved(self) -> Statement | None:
        """The statement at the safe bound."""
        return self.proved_value and self.proved_value.instantiated

    @property
    def refuted_value(self) -> Fraction | None:
        """The value at which `instance` violates the claim."""
        result = self.refuted_range
        return result and cast(Fraction, result.instances[0].parameters[result.parameter.name])

    @cached_property
    def instance(self) -> Instance | None:
        if (result := self.refuted_range) is None:
            return None
        instance = result.instances[0]
        return replace(
            instance, parameters={k: v for k, v in instance.parameters.items() if k != result.parameter.name}
        )

    @cached_property
    def refuted(self) -> Statement | None:
        """The statement that `instance` violates."""
        result, value = self.refuted_range, self.refuted_value
        return (
            None if result is None or value is None else substitute_parameter(result.statement, result.parameter, value)
        )

    @property
    def no_value_serves(self) -> bool:
        return self.status == "unbounded"

    @property
    def width(self) -> float | None:
        """Relative to the larger bound."""
        if self.lower is None or self.upper is None:
            return None
        return float((self.upper - self.lower) / (max(abs(self.lower), abs(self.upper)) or 1))

    def __float__(self) -> float:
        if self.estimate is None:
            raise InputError(f"there is no number to give: {self!r}")
        return self.estimate

    def __repr__(self) -> str:
        bounds = [
            "?" if end is None else f"{round_outward(end, 10, upwards):g}"
            for end, upwards in ((self.lower, False), (self.upper, True))
        ]
        head = f"[{bounds[0]}, {bounds[1]}]" if self.status == "bounded" else self.status
        return f"{head}: {self.note}" if self.note else head

    @cached_property
    def multipliers(self) -> tuple[Multiplier, ...]:
        """The claim at the safe bound, less these multiples of these facts, is a sum of squares and a constant."""
        case = self.proof.cases[0] if self.proof else None
        if case is None or self.proved is None:
            return ()
        problem = lower_claim(self.proved.setting, self.proved.claim, self.proved.domain, case.plan)
        entries = [
            pair
            for argument in case.arguments
            if isinstance(argument, MatrixCertificate | Identity)
            for pair in argument.multipliers
        ]
        with set_precision(case.plan.bits):
            number = create_number_decoder([value for _, value in entries if isinstance(value, Node)])
            exact = [(fact_id, number(value) if isinstance(value, Node) else value) for fact_id, value in entries]
            return tuple(_describe_multiplier(problem, fact_id, value) for fact_id, value in exact)

    @cached_property
    def _run(self) -> ExactInterpreter:
        if self.instance is None or self.refuted is None:
            raise InputError(f"there is no worst-case instance: {self!r}")
        run = ExactInterpreter(self.refuted.setting, self.instance)
        evaluate_run(self.refuted, run)
        return run

    @raise_recursion_limit()
    def evaluate(self, term: Scalar | Vector) -> float | Floats:
        """Return a scalar or a vector on the worst-case instance. A function is known only where it was queried."""
        try:
            with set_precision(320):
                result = self._run.evaluate_node(term.node, self._run.env)
        except Rejected as error:
            raise InputError(f"this term has no value on the worst case: {error}") from None
        return _to_floats(result) if isinstance(term, Vector) else float(result)

    @raise_recursion_limit()
    def samples(self, of: Term | str) -> Samples:
        """Return the samples of the function, operator or set `of` on the worst-case instance."""
        name, run = str(of if isinstance(of, str) else of.node.data), self._run
        if name not in run.members:
            raise InputError(f"the worst case has samples of {', '.join(run.members) or 'nothing'} only, not of {name}")
        labelled = list(self._locate_samples(name))
        if isinstance(table := run.members[name][0], SampledOracle):
            rows = [(_to_floats(entry.x), _to_floats(entry.g), float(entry.value)) for entry in table.entries]
        else:
            member = cast(Explicit, run.instance.members[name][0])
            rows = [(point, *_evaluate_affine(member, point, name in self._function_names)) for point, _ in labelled]
        labels = [next((label for point, label in labelled if np.allclose(point, x, 1e-12, 0)), "") for x, _, _ in rows]
        points, slopes, values = (np.array([row[column] for row in rows]) for column in range(3))
        return Samples(points, slopes, values, tuple(labels))

    @cached_property
    def _function_names(self) -> set[str]:
        return {node.name for node in self._run.declared if node.op == "function"}

    @cached_property
    def _tables(self) -> Sequence[SampleTable]:
        statement, indices = cast(Statement, self.refuted), self._run.instance.indices
        statement = substitute_values(statement, {k: indices[k.name] for k in statement.domain.variables})
        try:
            return lower_statement(statement).problem.tables
        except Unsupported:
            return ()

    def _locate_samples(self, name: str) -> Iterator[tuple[Floats, str]]:
        """Yield each point at which the statement queries the member `name`, and its label."""
        for table in (table for table in self._tables if get_member_name(table) == name):
            is_optimum = [not sample.g or sample.label.op == "point" for sample in table.samples]
            for index, sample in enumerate(table.samples):
                with suppress(Rejected), set_precision(320):
                    point = _to_floats(self._run.evaluate_node(sample.label, self._run.env))
                    yield point, _format_label(sample.label, f"#{1 + is_optimum[:index].count(False)}")

    def plot(self) -> Figure:
        """Return a matplotlib figure of the worst case, with a panel for each function, operator or set."""
        from proofcheck.pep.numeric.plotting import plot_samples

        return plot_samples({name: self.samples(name) for name in self._run.members})


def _evaluate_affine(member: Explicit, point: Floats, has_value: bool) -> tuple[Floats, float]:
    """Return the slope and the value of a member whose curves have one piece each, as all of this package's do."""
    curvatures, offsets = np.array([curve.pieces[0] for curve in member.curves], float).T
    image = curvatures * point + (np.array(member.matrix, float) @ point if member.matrix else 0)
    return image + offsets, float(member.constant + (image / 2 + offsets) @ point) * has_value


def _to_floats(vector: Any) -> Floats:
    return np.array([float(entry) for entry in vector.entries()])


def _describe_multiplier(problem: LoweredProblem, which: FactId | SpannedFactId, weight: Any) -> Multiplier:
    value = weight if isinstance(weight, Real | Ratio) else Fraction(int(weight.numerator), int(weight.denominator))
    if isinstance(which, SpannedFactId):
        table = problem.tables[which.table]
        fact = table.instantiate_span(table.templates[which.template], which.weights)
        return Multiplier(f"{fact.name} of {format_text(table.label)} at a combination of its samples", value, fact)
    fact = get_matrix_fact(problem, which)
    if len(which) == 1:
        return Multiplier(f"{fact.name} {which[0] + 1}", value, fact)
    table = problem.tables[which[0]]
    labels = [_format_label(table.samples[n].label, f"sample {n}") for n in dict.fromkeys(which[2:])]
    return Multiplier(f"{fact.name} of {format_text(table.label)} at {', '.join(labels)}", value, fact)


def _format_label(label: Node, default: str) -> str:
    """Return a point that a Python loop built has no name, and its formula doubles in length at every step."""
    return format_text(label) if label.op in ("point", "iterate", "named") else default
