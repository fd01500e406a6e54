"""Exact coordinates for the atoms of a lowered problem, read as an instance of its statement."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

from flint import fmpq, fmpq_mat

from proofcheck.kernel.algebra.ratio import to_fraction
from proofcheck.kernel.counterexample import Instance, Member, Sample, Table
from proofcheck.kernel.counterexample.instance import ADJOINT, Numbers
from proofcheck.kernel.lowering import tables
from proofcheck.kernel.lowering.forms import Form, Key, Vec
from proofcheck.kernel.lowering.problem import LoweredProblem
from proofcheck.kernel.real import Real
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node, walk_subtrees
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.pep.numeric.equations import Coordinates


def get_member_name(table: tables.SampleTable) -> str | None:
    """Return its key in an instance, unless it is a sum or a component."""
    if table.label.op == "adjoint":
        return build.strip_names(table.label.args[0]).name + ADJOINT
    return None if table.label.args else table.label.name


@dataclass(frozen=True)
class ExactPoint:
    """Atoms and values that are not listed are zero."""

    problem: LoweredProblem
    atoms: Coordinates
    values: dict[Key, fmpq]
    must_cancel: bool = False
    _irrationals: dict[Fraction, Node] = field(default_factory=dict)

    @property
    def dimension(self) -> int:
        return max(map(len, self.atoms.values()), default=1)

    @cached_property
    def _cancels(self) -> bool:
        """Whether the checker will need irrational numbers to cancel, which is slower than plain balls."""
        if not self.problem.lowering.plan.cancels:
            return False
        given = [
            *self.problem.points.values(),
            *(sample.g for table in self.problem.tables for sample in table.samples),
        ]
        computed = (sample.x for table in self.problem.tables for sample in table.samples)
        return self.must_cancel or any(map(_is_irrational, given)) or not any(map(_is_irrational, computed))

    def build_instance(self, setting: Setting) -> Instance:
        zero = (Fraction(),) * self.dimension
        free = dict(zip(self.problem.points, self.evaluate_vectors(list(self.problem.points.values())), strict=True))
        points = {node.name: zero for node in setting.nodes if node.op == "point"}
        points.update({node.name: x for node, x in free.items() if node.op == "point"})
        iterates = {
            (node.name, int(node.args[0].number)): x
            for node, x in free.items()
            if node.op == "iterate" and node.args[0].op == "num"
        }
        members: dict[str, tuple[Member, ...]] = {
            name: (self._build_table(table),) for table in self.problem.tables if (name := get_member_name(table))
        }
        return Instance(
            self.dimension,
            parameters=_choose_parameters(setting, self.problem),
            points=points,
            members=members,
            iterates=iterates,
            irrationals=dict(self._irrationals) if self._cancels or self._irrationals else None,
        )

    def _to_fraction(self, number: Any) -> Fraction:
        if type(number) is not Real:
            return to_fraction(number)
        approximation = to_fraction(number.ball.mid().fmpq())
        self._irrationals[approximation] = number.fingerprint.tree
        return approximation

    def evaluate_vectors(self, zipped: Sequence[Vec]) -> list[Numbers]:
        """Return a coefficient that depends on a parameter counts as zero."""
        entries = [x for atom in self.atoms.values() for x in atom]
        kinds = {type(x) for x in entries}.union(*[map(type, vector.values()) for vector in zipped])
        if Real in kinds:
            rows = [[self._evaluate_coordinate(vector, n) for n in range(self.dimension)] for vector in zipped]
            return [tuple(map(self._to_fraction, row)) for row in rows]
        column = {atom: n for n, atom in enumerate(self.atoms)}
        weights: Any = fmpq_mat(len(zipped), len(column))
        for row, vector in enumerate(zipped):
            for atom, value in vector.items():
                if atom in column and type(value) is fmpq:
                    weights[row, column[atom]] = value
        return [
            tuple(map(to_fraction, row)) for row in (weights * fmpq_mat(len(column), self.dimension, entries)).tolist()
        ]

    def _evaluate_coordinate(self, vector: Vec, index: int) -> Any:
        weighted = [(self.atoms[atom], value) for atom, value in vector.items() if atom in self.atoms]
        return sum((value * row[index] for row, value in weighted if isinstance(value, fmpq | Real)), fmpq())

    def evaluate_value(self, form: Form) -> Fraction:
        terms: Any = form.terms
        if any(len(key) == 2 or not isinstance(weight, fmpq | Real) for key, weight in terms.items()):
            return Fraction()
        return self._to_fraction(sum((weight * self.values.get(key, 0) for key, weight in terms.items()), fmpq()))

    def _is_listed(self, sample: tables.OracleSample) -> bool:
        """Among balls, the checker must compute a point itself to know that it is the one it asks for."""
        if not self.problem.lowering.plan.bits or sample.label in self.problem.points:
            return True
        return self._cancels and not _is_irrational(sample.x)

    def _build_table(self, table: tables.SampleTable) -> Table:
        is_listed = list(map(self._is_listed, table.samples))
        entries = [one.x if is_given else {} for one, is_given in zip(table.samples, is_listed, strict=True)]
        both = self.evaluate_vectors([*entries, *(sample.g for sample in table.samples)])
        samples, previous = [], None
        for one, is_given, x, g in zip(table.samples, is_listed, both, both[len(entries) :], strict=False):
            index: Any = x if is_given else "same" if one.x is previous else "next"
            samples.append(Sample(index, g, self.evaluate_value(one.f), self._get_choice_label(one.g)))
            previous = one.x
        return Table(tuple(samples))

    def _get_choice_label(self, slope: Vec) -> str:
        """Return the label of the chosen subgradient that this slope is, if it is one."""
        label = self.problem.symbols.atoms[max(slope)].label if slope else build.ZERO
        if label.op != "subgrad":
            return ""
        return label.name + "".join(f"[{index.data}]" for index in label.args[2:])


def _is_irrational(vector: Vec) -> bool:
    return Real in map(type, vector.values())


def _choose_parameters(setting: Setting, problem: LoweredProblem) -> dict[str, Fraction | Node]:
    """Those that a hypothesis sets equal to something, and any allowed values for those that nothing depends on."""
    result: dict[str, Fraction | Node] = {}
    if problem.symbols.parameters and (point := problem.region.find_point()) is not None:
        entries = zip(problem.symbols.parameters, point, strict=False)
        result = {label.name: to_fraction(value) for label, value in entries if label.op == "param"}
    for hypothesis in setting.hypotheses:
        for name, value in (hypothesis.args, hypothesis.args[::-1]) if hypothesis.op == "eq" else ():
            if (
                name.op == "param"
                and name.name not in result
                and name not in walk_subtrees(value)
                and setting.is_constant(value)
            ):
                result[name.name] = value.number if value.op == "num" else value
                break
    return result
