"""Goals in which norms or other non-linear scalars have become parameters.

The search receives a linear relaxation: each monomial in those parameters is an unknown, and products of what
is known about them are extra facts. Whatever it takes from the extras is left in the constant of the real identity,
where the sign check deals with it.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import combinations, combinations_with_replacement, permutations

from flint import fmpq

from proofcheck.budget import Deadline
from proofcheck.errors import Rejected
from proofcheck.kernel.algebra import ratio
from proofcheck.kernel.algebra.ratio import Coef, Monomial
from proofcheck.kernel.algebra.region import Region
from proofcheck.kernel.catalogue import list_properties_of
from proofcheck.kernel.lowering.forms import ONE, Form, Key, combine_linearly
from proofcheck.kernel.lowering.problem import FactId
from proofcheck.kernel.lowering.symbol_table import Fact
from proofcheck.kernel.proof.argument import check_argument
from proofcheck.kernel.proof.certificate import Argument, Have, Identity, Split, Substitute, Vanish
from proofcheck.kernel.proof.goal import Goal
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node, walk_subtrees
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.prove import pattern_matching, search

_DEFINITION = "definition"
_SCALAR_BLOCK = 10**6
_MAX_EXTRA_NORMS = 3
_MAX_CONSTANTS = 6


def has_norms(goal: Goal) -> bool:
    return any(fact.name == _DEFINITION for fact in goal.problem.facts)


def list_extra_norms(setting: Setting, relation: Node) -> tuple[Node, ...]:
    """The norms that Cauchy–Schwarz may need beside those in a non-linear relation."""
    relation = pattern_matching.inline_formulas(setting, relation, scalars=True)
    nodes = [node for node in walk_subtrees(relation) if node.free <= relation.free]
    squared = {node.args[0] for node in nodes if node.op == "pow" and node.args[1] == build.num(2)}
    is_plain = not any(
        (node.op == "norm" and any(node in other.args and other.op != "pow" for other in nodes))
        or (node in squared and node.op != "norm" and not setting.is_constant(node))
        for node in nodes
    )
    if is_plain:
        return ()
    measured = [node.args[0] for node in nodes if node.op == "norm"]
    vectors = [arg for node in nodes if node.op == "inner" for arg in node.args]
    points = [node.args[1] for node in nodes if node.op == "value" and node.args[1].op in ("point", "iterate")]
    vectors += [build.sub(a, b) for a, b in combinations(dict.fromkeys(points), 2) if b.op == "point"][-1:]
    vectors += [build.sub(a, b) for a, b in combinations(measured, 2) if a.op == b.op == "grad"]
    valued = [
        node
        for node in nodes
        if node.op == "value" and ("differentiable", ()) in list_properties_of(setting, node.args[0])
    ]
    vectors += [build.make_node("grad", *node.args) for node in valued if node.args[1].op in ("point", "iterate")]
    extra = [vector for vector in dict.fromkeys(vectors) if vector not in measured][:_MAX_EXTRA_NORMS]
    return tuple(build.make_node("norm", vector) for vector in (*measured, *extra))


@dataclass
class _MonomialLifting:
    """Turns monomials in the promoted parameters into values, or for those of degree two, into inner products."""

    goal: Goal
    promoted: Sequence[int]
    monomials: dict[Monomial, int] = field(default_factory=dict)

    def _get_key(self, monomial: Monomial) -> Key:
        basis = self.goal.problem.symbols
        factors = [len(basis.atoms) + self.promoted.index(number) for number, power in monomial for _ in range(power)]
        if len(factors) in (0, 2):
            return tuple(sorted(factors))
        return (len(basis.values) + self.monomials.setdefault(monomial, len(self.monomials)),)

    def lift_form(self, form: Form) -> Form | None:
        numerator, denominator = ratio.split_fraction(form.offset)
        coefficients = [ratio.make_quotient(denominator), *(value for key, value in form.terms.items() if key)]
        if any(not ratio.find_parameters(value).isdisjoint(self.promoted) for value in coefficients):
            return None
        lifted = [(ONE, {key: value for key, value in form.terms.items() if key})]
        for number, monomial in ratio.list_terms(numerator):
            selected = tuple(pair for pair in monomial if pair[0] in self.promoted)
            rest = tuple(pair for pair in monomial if pair not in selected)
            lifted.append(
                (ONE, {self._get_key(selected): ratio.from_terms([(number, rest)], ratio.list_terms(denominator))})
            )
        return Form(combine_linearly(lifted))

    def build_linear_goal(self, signed: Sequence[Coef]) -> tuple[Goal, list[int]] | None:
        """The linear goal, and which of its listed facts have a counterpart or are extras."""
        goal, problem = self.goal, self.goal.problem
        linked = [c for c in goal.region.constraints if not ratio.find_parameters(c.value).isdisjoint(self.promoted)]
        extras = [Fact(Form.from_constant(c.value), c.sign, "known") for c in linked if c.sign != "!="]
        products = [a * b for a, b in combinations(signed, 2)]
        extras += [Fact(Form.from_constant(value), ">=", "known") for value in (*signed, *products)]
        lifted = [(fact, self.lift_form(fact.form)) for fact in (*problem.facts, *extras)]
        form = self.lift_form(goal.form)
        if form is None:
            return None
        basis = copy(problem.symbols)
        basis.atoms = basis.atoms + [replace(basis.atoms[0], block=_SCALAR_BLOCK)] * len(self.promoted)
        basis.blocks = basis.blocks + [_SCALAR_BLOCK] * len(self.promoted)
        basis.values = basis.values + basis.values[:1] * len(self.monomials)
        region = Region(constraint for constraint in goal.region.constraints if constraint not in linked)
        facts = [replace(fact, form=new or Form({})) for fact, new in lifted]
        linear = replace(problem, facts=facts, symbols=basis, region=region)
        return Goal(linear, form, goal.sign, region), [number for number, (_, new) in enumerate(lifted) if new]


def _remove_extra_facts(argument: Argument, facts: int, atoms: int) -> Argument:
    def clean(part: Argument) -> Argument:
        return _remove_extra_facts(part, facts, atoms)

    match argument:
        case Identity(multipliers, squares):
            kept = [(w, m) for w, m in multipliers if not (isinstance(w, tuple) and len(w) == 1 and w[0] >= facts)]
            return Identity(tuple(kept), tuple(square for square in squares if max(square[1]) < atoms))
        case Split():
            return replace(argument, holds=clean(argument.holds), fails=clean(argument.fails))
        case Have() | Vanish():
            return replace(argument, because=clean(argument.because), then=clean(argument.then))
        case Substitute():
            return replace(argument, then=clean(argument.then))
    return argument


@dataclass
class _LiftedSearch:
    deadline: Deadline
    seed: int
    allowed: list[FactId] | None
    promoted: list[int]

    def find_argument(self, goal: Goal, signed: Sequence[Coef]) -> Argument | None:
        if goal.form.is_constant() and goal.region.implies(goal.form.offset, goal.sign):
            return Identity()
        result = _MonomialLifting(goal, self.promoted).build_linear_goal(signed)
        if result is None:
            return None
        linear, listed = result
        count = len(goal.problem.facts)
        ids = [w for w in self.allowed or goal.problem.list_fact_ids() if len(w) > 1 or w[0] in listed]
        ids += [(number,) for number in listed if number >= count]
        if not search.screen_goal(linear, self.seed, ids).feasible:
            return None
        argument = search.find_argument(linear, self.deadline, self.seed, ids, 1)
        argument = argument and _remove_extra_facts(argument, count, len(goal.problem.symbols.atoms))
        return argument if argument and _is_accepted(goal, argument) else None


def _is_accepted(goal: Goal, argument: Argument) -> bool:
    try:
        check_argument(goal, argument)
    except Rejected:
        return False
    return True


def _subtract_squares(value: Coef, region: Region) -> Coef | None:
    """For value = P − N with the positive terms in P, the difference P² − N², in which norms meet their squares."""
    numerator, denominator = ratio.split_fraction(value)
    parts = [ratio.from_terms([term], ratio.list_terms(denominator)) for term in ratio.list_terms(numerator)]
    larger: Coef = sum((part for part in parts if region.implies(part, ">=")), fmpq())
    return None if larger == value else larger**2 - (larger - value) ** 2


def _generate_comparisons(goal: Goal, promoted: Sequence[int]) -> Iterator[tuple[Coef, Coef]]:
    """Comparisons that the facts may force, each with the form in which it is easiest to show."""
    region, selected = goal.region, [ratio.make_parameter(number) for number in promoted]
    norms = [value for value in selected if region.implies(value, ">=")]
    others = [value for value in selected if value not in norms]
    coefficients = [
        value for form in (goal.form, *(f.form for f in goal.problem.facts)) for value in form.terms.values()
    ]
    coefficients += [value for table in goal.problem.tables for t in table.templates for value in t.form.terms.values()]
    numbers = sorted(frozenset().union(*map(ratio.find_parameters, coefficients)) - set(promoted))
    constants: list[Coef] = [ONE, *(c for c in map(ratio.make_parameter, numbers) if region.implies(c, ">="))]
    constants = [*constants, *(1 / c for c in constants[1:] if region.implies(c, ">"))][:_MAX_CONSTANTS]
    if goal.form.is_constant() and (squared := _subtract_squares(goal.form.offset, region)) is not None:
        yield goal.form.offset, squared
    scales: list[Coef] = [ONE, *norms]
    for small in norms:
        for large in [c * other for c in constants for other in scales if other is not small]:
            yield large - small, large**2 - small**2
    for small, *rest in permutations(norms, 3):
        if promoted.index(min(ratio.find_parameters(rest[0]))) < promoted.index(min(ratio.find_parameters(rest[1]))):
            yield rest[0] + rest[1] - small, (rest[0] + rest[1]) ** 2 - small**2
    for value in others:
        bounds = [c * norm for c in constants for norm in norms] + [
            a * b for a, b in combinations_with_replacement(norms, 2)
        ]
        for guess in (value, -value, *(bound + sign * value for bound in bounds for sign in (-1, 1))):
            yield guess, guess


def find_norm_argument(goal: Goal, deadline: Deadline, seed: int, facts: list[FactId] | None) -> Argument | None:
    definitions = [fact.form.offset for fact in goal.problem.facts if fact.name == _DEFINITION]
    promoted = [max(ratio.find_parameters(value)) for value in definitions]
    searcher = _LiftedSearch(deadline, seed, facts, promoted)
    signed: list[Coef] = [value for value in map(ratio.make_parameter, promoted) if goal.region.implies(value, ">=")]
    established: list[tuple[Coef, Argument]] = []
    if _MonomialLifting(goal, promoted).lift_form(goal.form) is None:
        # One of them multiplies a vector, as Polyak's step does: it has to stay a parameter.
        return search.find_argument(goal, deadline, seed, facts, 1)
    weights = [weight for table in goal.problem.tables for sample in table.samples for weight in sample.x.values()]
    is_in_step = any(not ratio.find_parameters(weight).isdisjoint(promoted) for weight in weights)
    # A step length such as ⟨∇f(x), u⟩/L occurs in the class's conditions, which the relaxation does not lift.
    if is_in_step and (argument := search.find_argument(goal, deadline, seed, facts, 1)):
        return argument
    result = searcher.find_argument(goal, signed)
    for value, shown in _generate_comparisons(goal, promoted) if result is None else ():
        deadline.check()
        if not goal.region.implies(shown, ">="):
            because = searcher.find_argument(goal.create_auxiliary_goal(Form.from_constant(shown)), signed)
            if because is None:
                continue
            established.append((shown, because))
            goal = goal.narrow_region(shown, ">=")
        if goal.region.implies(value, ">="):
            signed.append(value)
        if result := searcher.find_argument(goal, signed):
            break
    for shown, because in reversed(established) if result else ():
        result = result and Have(shown, because, result)
    return result
