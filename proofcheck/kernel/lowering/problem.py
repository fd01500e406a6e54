"""The whole lowering of one claim: its goals, its region, and every fact that a proof of it may use."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from weakref import WeakValueDictionary

from proofcheck.budget import raise_recursion_limit, set_precision
from proofcheck.errors import Rejected, Unsupported
from proofcheck.kernel.algebra.elimination import eliminate
from proofcheck.kernel.algebra.region import Region, Sign
from proofcheck.kernel.lowering import class_conditions
from proofcheck.kernel.lowering.expressions import Lowering
from proofcheck.kernel.lowering.forms import ONE, Form, Vec, substitute_atoms
from proofcheck.kernel.lowering.hypotheses import HypothesisLowering
from proofcheck.kernel.lowering.plan import LoweringPlan, Premise
from proofcheck.kernel.lowering.relations import lower_goals
from proofcheck.kernel.lowering.symbol_table import Fact, SymbolTable, narrow_region
from proofcheck.kernel.lowering.tables import ConditionTemplate, SampleTable
from proofcheck.kernel.lowering.well_definedness import check_added_terms
from proofcheck.kernel.syntax.node import COMPARISONS, Kind, Node
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.kernel.syntax.statement import Domain

# (n,) is one of `facts`. (table, template, i, j) is a pair of samples, and (table, template, i) one with its copy.
type FactId = tuple[int, ...]
_MAX_BITS = 100_000


@dataclass(frozen=True)
class LoweredProblem:
    goals: Sequence[tuple[Form, Sign]]
    region: Region
    facts: Sequence[Fact]
    tables: Sequence[SampleTable]
    symbols: SymbolTable
    eliminated: dict[int, Vec]  # atoms that vector equations have replaced by others
    points: dict[Node, Vec]  # the free points and the free items of sequences
    lowering: Lowering
    entry_count: int  # that of `lowering` when this was assembled from it
    claims: tuple[Node, ...]  # the claim and its variants

    def list_fact_ids(self, corollaries: bool = True) -> Iterator[FactId]:
        yield from ((index,) for index in range(len(self.facts)))
        for t, table in enumerate(self.tables):
            for c, template in enumerate(table.templates):
                if template.span or (template.is_corollary and not corollaries):
                    continue
                yield from ((t, c, i, j) for i, j in table.list_pairs(template))
                if not template.is_single and self.symbols.is_random:
                    yield from ((t, c, i) for i in range(len(table.samples)) if table.instantiate_copy(template, i))

    def get_fact(self, fact_id: FactId) -> Fact:
        fact = None
        with suppress(IndexError):
            if len(fact_id) == 1 and fact_id[0] >= 0:
                fact = self.facts[fact_id[0]]
            elif len(fact_id) in (3, 4) and min(fact_id) >= 0:
                table = self.tables[fact_id[0]]
                template, instantiate = (
                    table.templates[fact_id[1]],
                    table.instantiate_pair if len(fact_id) == 4 else table.instantiate_copy,
                )
                fact = None if template.span else instantiate(template, *fact_id[2:])
        if fact is None:
            raise Rejected(f"the statement gives no fact {fact_id}")
        return fact


# The latest problem that `lower` returned for each claim, and for any claim (None), for as long as its caller keeps it.
_LIVE_PROBLEMS: WeakValueDictionary[tuple[Hashable, Node | None], LoweredProblem] = WeakValueDictionary()


@raise_recursion_limit()
def lower_claim(
    setting: Setting,
    claim: Node,
    domain: Domain,
    plan: LoweringPlan | None = None,
    premises: Sequence[Premise] = (),
    variants: Sequence[Node] = (),
) -> LoweredProblem:
    """Lower `claim`, made at every value of the indices in `domain`. Raises Unsupported if that cannot be done.

    The goals of the `variants`, which are further claims, follow its own.
    """
    plan, claims = plan or LoweringPlan(), (claim, *variants)
    if any(extra.kind not in (Kind.SCALAR, Kind.VECTOR) for extra in plan.extras):
        raise Unsupported("expected only scalars and vectors in the plan's `extras`")
    if plan.extras:
        check_added_terms(setting, claim, plan.extras)
    with use_plan_precision(plan):
        roots = [*claims, *plan.extras, *(premise.relation for premise in premises)]
        lowering = Lowering(setting, domain, plan, roots)
        hypotheses = HypothesisLowering(lowering)
        hypotheses.add_unquantified()
        for index, premise in enumerate(premises):
            hypotheses.add_premise(premise, index)
        goals = [goal for each in claims for goal in lower_goals(lowering, each)]
        for extra in plan.extras:
            lowering.lower_node(extra, lowering.top_scope)
        hypotheses.add_quantified()
        lowering.oracles.complete_queries()
        problem = _assemble_problem(lowering, claims, goals)
    if all(_differs_in_weights(claim, variant) for variant in variants):
        key = setting, domain, plan, tuple(premises)
        _LIVE_PROBLEMS[key, claim] = _LIVE_PROBLEMS[key, None] = problem
    return problem


@raise_recursion_limit()
def lower_memoized(
    setting: Setting, claim: Node, domain: Domain, plan: LoweringPlan, premises: Sequence[Premise]
) -> LoweredProblem:
    """What `lower` returns. A problem that is still in use is shared if its claim differs at most in weights."""
    key = setting, domain, plan, tuple(premises)
    problem = _LIVE_PROBLEMS.get((key, claim)) or _LIVE_PROBLEMS.get((key, None))
    if problem is not None and _differs_in_weights(problem.claims[0], claim):
        lowering, atoms, blocks = problem.lowering, problem.eliminated, problem.symbols.blocks
        if problem.claims != (claim,):
            with use_plan_precision(plan):
                goals = [(form.substitute_symbols(atoms, blocks), sign) for form, sign in lower_goals(lowering, claim)]
            problem = replace(problem, goals=goals, claims=(claim,))
        if lowering.count_entries() == problem.entry_count:  # no unknown, sample or side condition has been added
            return problem
    return lower_claim(setting, claim, domain, plan, premises)


def _differs_in_weights(first: Node, second: Node) -> bool:
    """Whether two claims differ only in numbers outside all vectors and indices, and so number their unknowns alike."""
    if first == second or first.op == second.op == "num":
        return True
    if (first.op, first.data, len(first.args)) != (second.op, second.data, len(second.args)):
        return False
    if first.op in COMPARISONS | {"add", "mul", "div", "named"}:
        return first.kind is not Kind.VECTOR and all(map(_differs_in_weights, first.args, second.args, strict=True))
    if first.op == "pow":
        return first.args[1] == second.args[1] and _differs_in_weights(first.args[0], second.args[0])
    is_linear = first.op in ("sum", "mean", "expect", "expect_at")
    return is_linear and first.args[:-1] == second.args[:-1] and _differs_in_weights(first.args[-1], second.args[-1])


@contextmanager
def use_plan_precision(plan: LoweringPlan) -> Iterator[None]:
    """Use the ball arithmetic that `plan` asks for."""
    if plan.bits and not 2 <= plan.bits <= _MAX_BITS:
        raise Unsupported(f"expected a precision of 2 to {_MAX_BITS} bits, got {plan.bits}")
    try:
        with set_precision(plan.bits):
            yield
    except TypeError as error:
        if not plan.bits:
            raise
        raise Unsupported("ball arithmetic needs every parameter to be a number") from error


def _assemble_problem(lowering: Lowering, claims: tuple[Node, ...], goals: list[tuple[Form, Sign]]) -> LoweredProblem:
    symbols, blocks = lowering.symbols, lowering.symbols.blocks
    samples = {o: class_conditions.list_samples(o) for o in lowering.oracles.by_function.values() if o.queries}
    with symbols.assume_defined():
        templates = {o: list(class_conditions.lower_templates(lowering, o, samples[o])) for o in samples}
    class_conditions.add_adjoint_equations(symbols, {oracle.label: samples[oracle] for oracle in samples})
    class_conditions.add_moment_equations(symbols, list(samples))
    for oracle, oracle_samples in samples.items():
        class_conditions.add_minimizer_conditions(lowering, oracle, oracle_samples)
    symbols.add_promoted_bounds(lowering.nonlinear.find_coefficient)
    region, facts = symbols.resolve_guards()
    atoms, unsolved = _solve_equations(symbols, region)
    facts = [replace(fact, form=fact.form.substitute_symbols(atoms, blocks)) for fact in facts] + unsolved
    region = narrow_region(region, facts)

    def normalize_template(template: ConditionTemplate, scale: Form) -> ConditionTemplate:
        form = template.form.substitute_symbols(atoms, blocks)
        return replace(template, form=form.multiply_by(1 / scale.offset) if region.implies(scale.offset, ">") else form)

    tables = [
        SampleTable(
            oracle.label,
            [sample.substitute_atoms(atoms, blocks) for sample in oracle_samples] if atoms else oracle_samples,
            [normalize_template(*pair) for pair in templates[oracle]],
            blocks,
            oracle.component is not None,
            oracle.slot,
        )
        for oracle, oracle_samples in samples.items()
    ]
    goals = [(form.substitute_symbols(atoms, blocks), sign) for form, sign in goals]
    facts = [fact for fact in facts if not fact.form.is_constant()]
    points = {node: substitute_atoms(vector, atoms) for node, vector in lowering.free_points.items()}
    return LoweredProblem(
        goals, region, facts, tables, symbols, atoms, points, lowering, lowering.count_entries(), claims
    )


def _solve_equations(symbols: SymbolTable, region: Region) -> tuple[dict[int, Vec], list[Fact]]:
    """Solve each block of each vector equation for its newest atom whose coefficient is nonzero on `region`."""
    blocks = symbols.blocks
    equations = [
        {atom: value for atom, value in equation.items() if blocks[atom] == block}
        for equation in symbols.equations
        for block in sorted({blocks[atom] for atom in equation})
    ]
    atoms, unsolved = eliminate(
        equations, lambda row: next((a for a in sorted(row, reverse=True) if region.implies(row[a], "!=")), None)
    )
    return atoms, [
        Fact(symbols.build_inner_product(vector, vector).multiply_by(-ONE), ">=", "a vector is zero")
        for vector in unsolved
    ]
