"""Checks one case of a proof: rebuilds its goals, and checks the argument for each."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from proofcheck.recheck.assumptions import BoundRelation, assume_all
from proofcheck.recheck.atoms import Algebra
from proofcheck.recheck.coefficients import Coefficient, run_in_smallest_field, to_fraction
from proofcheck.recheck.errors import CheckFailed, CheckUnsupported, require
from proofcheck.recheck.facts import Facts
from proofcheck.recheck.frames import Frame, Record, Symbols
from proofcheck.recheck.identity import Form, Term, combine_forms, require_semidefinite, require_zero, subtract_terms
from proofcheck.recheck.normal_form import Normalizer
from proofcheck.recheck.relations import SignedForm, list_goals
from proofcheck.recheck.scopes import Bindings, Unrolling, Usage
from proofcheck.recheck.signs import Constraint, Region, SignSolver
from proofcheck.recheck.statement import IndexCondition, Statement
from proofcheck.recheck.trees import Affine, Tree, get_entry, require_affine

_MAX_VARIANTS = 4


@dataclass(frozen=True)
class Task:
    """What one case must show: `relation` under `bindings`, at all indices that satisfy `conditions`."""

    relation: Tree
    bindings: Bindings
    conditions: Sequence[IndexCondition]
    is_claim: bool
    premises: Sequence[BoundRelation] = ()


@dataclass(frozen=True)
class _Goal:
    form: Form
    relation: str
    constraints: tuple[Constraint, ...] = ()  # beyond those of the case's region
    zero_vectors: tuple[tuple[Form, Frame], ...] = ()


def check_case(statement: Statement, trees: list[Tree], task: Task, record: Record, solver: SignSolver) -> int:
    """Check the case `record`, and return its number of identities."""
    if record.get("plan", {}).get("bits"):
        raise CheckUnsupported("the proof computes with enclosures of irrational numbers")

    def check(size: int) -> int:
        usage, algebras = Usage(), [Algebra(size, solver, task.conditions) for _ in range(2)]
        first, second = (_CaseChecker(statement, trees, task, record, algebra, usage) for algebra in algebras)
        return second.check(first.explore())

    return run_in_smallest_field(check)


def _generate_facts(argument: Record) -> Iterator[Record]:
    yield from (fact for fact, _ in argument.get("multipliers", ()))
    for name in ("holds", "fails", "because", "then"):
        yield from _generate_facts(argument[name]) if name in argument else ()


class _CaseChecker:
    def __init__(
        self, statement: Statement, trees: list[Tree], task: Task, record: Record, algebra: Algebra, usage: Usage
    ) -> None:
        plan = record.get("plan", {})
        variable = (
            Affine()
            if plan.get("variable") is None
            else require_affine(get_entry(trees, plan["variable"]), task.bindings)
        )
        view = Unrolling(variable, int(plan.get("anchor", 0)), int(plan.get("present", 0)))
        self._task, self._record, self._algebra, self._usage = task, record, algebra, usage
        self._extras = [get_entry(trees, row) for row in plan.get("extras", ())]
        self._normalizer = Normalizer(statement, algebra, task.bindings, view, usage)
        self._symbols = Symbols(self._normalizer, trees, record)
        self._facts = Facts(self._normalizer, self._symbols, trees, task.premises)

    def _list_goals(self) -> list[SignedForm]:
        normalizer, task = self._normalizer, self._task
        normalizer.oracles.is_stated = task.is_claim
        goals = list_goals(normalizer, task.relation, task.bindings)
        normalizer.oracles.is_stated = False
        return goals

    def explore(self) -> Usage:
        """Evaluate everything once without checks, to learn which items, components and sums occur."""
        self._algebra.is_exploring = True
        assume_all(self._normalizer, self._task.premises, Usage())
        self._list_goals()
        for argument in self._record.get("arguments", ()):
            for fact in _generate_facts(argument):
                with suppress(CheckFailed, CheckUnsupported):
                    self._facts.build(fact)
        with suppress(CheckFailed, CheckUnsupported):
            self._symbols.parse_coefficient("1")
            for index in range(len(self._record.get("atoms", ()))):
                self._symbols.locate_atom(index)
        has_promotion = self._normalizer.nonlinear.has_promotion
        assume_all(self._normalizer, (), self._usage.select_instances(False))
        return self._usage.select_instances(has_promotion)

    def check(self, usage: Usage) -> int:
        assume_all(self._normalizer, self._task.premises, usage)
        self._normalizer.nonlinear.apply_implications()
        goals, arguments = self._list_goals(), self._record.get("arguments", [])
        require(len(goals) == len(arguments), f"expected {len(goals)} arguments in a case, got {len(arguments)}")
        for extra in self._extras:
            with suppress(CheckUnsupported):
                self._normalizer.evaluate(extra, self._task.bindings, Frame().scope)
        return sum(
            self._check_argument(_Goal(*goal), argument) for goal, argument in zip(goals, arguments, strict=True)
        )

    def _get_region(self, goal: _Goal) -> Region:
        self._normalizer.nonlinear.apply_implications()
        return self._algebra.region.including(*goal.constraints) if goal.constraints else self._algebra.region

    def _parse_defined(self, goal: _Goal, data: Any) -> Coefficient:
        value = self._symbols.parse_coefficient(data)
        self._get_region(goal).require(value, "defined", "a coefficient")
        return value

    def _check_argument(self, goal: _Goal, argument: Record) -> int:
        algebra, kind = self._algebra, argument["kind"]

        def narrow(*constraint: Any) -> _Goal:
            return replace(goal, constraints=(*goal.constraints, constraint))

        match kind:
            case "identity" | "matrix":
                self._check_some_variant(goal, argument)
                return 1
            case "empty":
                require(self._get_region(goal).is_empty(), "a case that is said to be empty is not shown to be")
                return 0
            case "split":
                value, relations = (
                    self._parse_defined(goal, argument["value"]),
                    (">", ">=")[:: 1 if argument["strict"] else -1],
                )
                branches = [(narrow(value, relations[0]), "holds"), (narrow(-value, relations[1]), "fails")]
            case "substitute":
                parameter = self._symbols.parse_coefficient([[["1", [[argument["parameter"], 1]]]], [["1", []]]])
                difference = parameter - self._parse_defined(goal, argument["value"])
                self._get_region(goal).require(difference, "==", "a parameter minus its replacement")
                branches = [(narrow(difference, "=="), "then")]
            case "have":
                value = self._parse_defined(goal, argument["value"])
                branches = [
                    (replace(goal, form=algebra.from_coefficient(value), relation=">="), "because"),
                    (narrow(value, ">="), "then"),
                ]
            case "vanish":
                square, blocks, frame = self._read_square(goal, argument["vector"])
                zero_vectors = (*goal.zero_vectors, *((block, frame) for block in blocks))
                negated = replace(goal, form=algebra.subtract({}, square), relation=">=")
                branches = [(negated, "because"), (replace(goal, zero_vectors=zero_vectors), "then")]
            case _:
                raise CheckUnsupported(f"the argument {kind!r:.40} is unknown")
        return sum(self._check_argument(branch, argument[name]) for branch, name in branches)

    def _read_square(self, goal: _Goal, entries: Any) -> tuple[Form, list[Form], Frame]:
        """Return the sum of the expected squared norms of a vector's blocks, the blocks, and their frame."""
        for _, value in entries:
            self._parse_defined(goal, value)
        algebra, (blocks, frame) = self._algebra, self._symbols.read_blocks(entries)
        squares = (self._symbols.take_expectation(algebra.compute_inner_product(b, b), frame) for b in blocks)
        return combine_forms((algebra.field.one, square) for square in squares), blocks, frame

    def _check_some_variant(self, goal: _Goal, argument: Record) -> None:
        facts, errors = self._facts, []
        facts.variant, facts.variant_count = 0, 1
        while facts.variant < min(facts.variant_count, _MAX_VARIANTS):
            try:
                return self._check_identity(goal, argument)
            except CheckFailed as error:
                errors.append(error)
            facts.variant += 1
        raise errors[0]

    def _check_identity(self, goal: _Goal, argument: Record) -> None:
        terms: list[Term] = []
        for fact, multiplier in argument.get("multipliers", ()):
            if isinstance(multiplier, int):
                raise CheckUnsupported("a multiplier is irrational")
            terms.append((self._symbols.parse_coefficient(multiplier), *self._facts.build(fact)))
        for weight, entries in argument.get("squares", ()):
            terms.append((self._symbols.parse_coefficient(weight), self._read_square(goal, entries)[0], ">="))
        region = self._get_region(goal)
        remainder = subtract_terms(self._algebra.field, region, goal.form, goal.relation, terms)
        if argument["kind"] == "matrix":
            if any(key[0].key[0] in ("mean", "expectation") for key in remainder if len(key) == 1):
                raise CheckUnsupported("a matrix certificate involves expectations")
            require_semidefinite(remainder)
        else:
            require_zero(region, self._reduce(remainder, goal, region) if remainder else remainder)

    def _reduce(self, remainder: Form, goal: _Goal, region: Region) -> Form:
        """Eliminate from `remainder` the inner products of each vector that is known to be 0."""
        algebra, solved = self._algebra, list[tuple[Any, Form]]()
        atoms = [atom for atom in algebra.atoms.values() if atom.is_vector and atom not in algebra.rewrites]

        def eliminate(form: Form) -> Form:
            for pivot, equation in solved:
                if pivot in form:
                    form = combine_forms([(algebra.field.one, form), (-form[pivot] / equation[pivot], equation)])
            return form

        for vector, frame in goal.zero_vectors:
            for atom in atoms:
                with suppress(CheckUnsupported):
                    product = algebra.compute_inner_product(vector, {(atom,): algebra.field.one})
                    equation = eliminate(self._symbols.take_expectation(product, frame))
                    keys = sorted(equation, key=lambda key: to_fraction(equation[key]) is None)
                    if pivot := next((key for key in keys if region.implies(equation[key], "!=")), None):
                        solved.append((pivot, equation))
        return eliminate(remainder)
