"""Lowers the conditions of each oracle's class: as templates for all pairs of samples, or as single facts."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import combinations, combinations_with_replacement, permutations, product

from proofcheck.errors import Unsupported
from proofcheck.kernel.algebra.region import Sign
from proofcheck.kernel.catalogue.theorem import FIRST, SECOND, Condition
from proofcheck.kernel.lowering.forms import ONE, Form, combine_linearly, subtract_vectors
from proofcheck.kernel.lowering.oracles import Oracle
from proofcheck.kernel.lowering.relations import add_relation
from proofcheck.kernel.lowering.state import LoweringState
from proofcheck.kernel.lowering.symbol_table import Fact, SymbolTable
from proofcheck.kernel.lowering.tables import ConditionTemplate, OracleSample
from proofcheck.kernel.lowering.well_definedness import PLACEHOLDERS
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import COMPARISONS, Node, walk_subtrees

_MAX_SAMPLES_FOR_ALL_PAIRS = 4  # of a condition with an unsquared norm
_POLYNOMIAL_OPERATIONS = COMPARISONS | {"add", "mul", "div", "pow", "inner", "norm", "named"}


def list_samples(oracle: Oracle) -> list[OracleSample]:
    return [
        OracleSample(point.label, point.vector, subgradient, query.value or Form({}), point.scope)
        for point, query in oracle.queries.items()
        for subgradient in query.subgradients
    ]


def lower_templates(
    state: LoweringState, oracle: Oracle, samples: list[OracleSample]
) -> Iterator[tuple[ConditionTemplate, Form]]:
    """Each quadratic condition with its scale. The others are added as facts, pair by pair."""
    for condition in (*oracle.profile.conditions, *oracle.profile.corollaries):
        is_corollary = condition in oracle.profile.corollaries
        try:
            if not _is_polynomial(condition.relation):
                raise Unsupported("a condition that is not quadratic")
            form, scale = (
                state.lower_scalar(node, state.top_scope)
                for node in (build.make_gap(condition.relation), condition.scale)
            )
        except Unsupported:
            _add_pairwise(state, oracle, samples, condition, state.plan.thorough or not is_corollary)
            continue
        # A strict condition cannot hold between a sample and itself, so it is read as a weak one.
        sign: Sign = "==" if condition.relation.op == "eq" else ">="
        yield ConditionTemplate(condition.name, form, sign, is_corollary, condition.span), scale


@lru_cache(maxsize=256)
def _is_polynomial(condition: Node) -> bool:
    """Any other operation on a sample would lower to one unknown, which all pairs would then share."""
    dependent = set(PLACEHOLDERS)
    for node in walk_subtrees(condition):
        if not dependent.isdisjoint(node.args):
            if node.op not in _POLYNOMIAL_OPERATIONS:
                return False
            dependent.add(node)
    return True


def _add_pairwise(
    state: LoweringState, oracle: Oracle, samples: list[OracleSample], condition: Condition, is_required: bool
) -> None:
    """A condition with an unsquared norm costs a parameter for each pair, so it is stated for few pairs."""
    if oracle.component or not (is_required or state.nonlinear.norms):
        return
    normed = [v for norm in state.nonlinear.norms for v in (norm.vector, combine_linearly([(-ONE, norm.vector)]))]
    for first, second in permutations(samples, 2):
        if subtract_vectors(first.x, second.x) in normed or (
            is_required and len(samples) <= _MAX_SAMPLES_FOR_ALL_PAIRS
        ):
            with suppress(Unsupported):
                _add_condition(state, oracle, condition, first, second, None)


def _add_condition(
    state: LoweringState,
    oracle: Oracle,
    condition: Condition,
    first: OracleSample,
    second: OracleSample,
    source: int | None,
) -> None:
    values = {side.f.node: build.make_node("value", oracle.function, side.x.node) for side in (FIRST, SECOND)}
    bindings = {FIRST.x.node: first.x, FIRST.g.node: first.g, SECOND.x.node: second.x, SECOND.g.node: second.g}
    fact = partial(Fact, name=condition.name, terms=(oracle.label, first.label, second.label), hypothesis=source)
    labels, label_count = state.symbols.parameters, len(state.symbols.parameters)
    try:
        add_relation(
            state, build.substitute(condition.relation, values), replace(state.top_scope, bindings=bindings), fact
        )
    finally:
        points = {FIRST.x.node: first.label, SECOND.x.node: second.label}
        labels[label_count:] = [build.substitute(label, points) for label in labels[label_count:]]


def add_minimizer_conditions(state: LoweringState, oracle: Oracle, samples: list[OracleSample]) -> None:
    """Add the conditions that hold between any sample and a global minimizer of the function itself."""
    for source, hypothesis in enumerate(state.setting.hypotheses if oracle.profile.at_minimizer else ()):
        if hypothesis.op != "minimizes" or source in state.plan.skipped or oracle.component:
            continue
        point, function = hypothesis.args
        minimizer = next((sample for sample in samples if sample.x == state.top_scope.cache.get(point)), None)
        if minimizer is None or build.strip_names(function) != oracle.function:
            continue
        for condition, sample in product(oracle.profile.at_minimizer, samples):
            if sample is not minimizer:
                _add_condition(state, oracle, condition, sample, minimizer, source)


def add_moment_equations(symbols: SymbolTable, oracles: Sequence[Oracle]) -> None:
    """At points that are known before both draws, the components of two slots have the same second moments."""
    for first, second in combinations([oracle for oracle in oracles if oracle.slot], 2):
        shared = [
            (point, query.subgradients[0], second.queries[point].subgradients[0])
            for point, query in first.queries.items()
            if first.function == second.function and first.get_fresh_slot(point) and second.get_fresh_slot(point)
            if query.is_single_valued and point in second.queries and second.queries[point].is_single_valued
        ]
        for (p, a, b), (q, c, d) in combinations_with_replacement(shared, 2):
            form = symbols.build_inner_product(a, c) - symbols.build_inner_product(b, d)
            symbols.add_fact(Fact(form, "==", "two draws have the same law", (first.label, p.label, q.label)))


def add_adjoint_equations(symbols: SymbolTable, samples: Mapping[Node, list[OracleSample]]) -> None:
    """⟨Mx, u⟩ = ⟨x, Mᵀu⟩, where `samples` are listed by the label of their oracle."""
    for label, adjoint_samples in samples.items():
        if label.op == "adjoint":
            for forward, back in product(samples.get(build.strip_names(label.args[0]), ()), adjoint_samples):
                form = symbols.build_inner_product(forward.g, back.x) - symbols.build_inner_product(forward.x, back.g)
                symbols.add_fact(Fact(form, "==", "adjoint", (label, forward.label, back.label)))
