"""The order in which the proof strategies are tried."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from proofcheck.api.lemma import Citation
from proofcheck.budget import Deadline, raise_recursion_limit
from proofcheck.errors import OutOfTime
from proofcheck.kernel.lowering.problem import FactId, LoweredProblem
from proofcheck.kernel.proof.certificate import Proof, ProofStep
from proofcheck.kernel.proof.check import check_proof
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node, walk_subtrees
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.prove import pattern_matching, scalars
from proofcheck.prove.induction import prove_by_induction, prove_monotone_bounds, prove_side_conditions
from proofcheck.prove.layout import CitedStep, ProofTarget, UnrollingView
from proofcheck.prove.norms import list_extra_norms
from proofcheck.prove.search_state import Cases, Evidence, SearchState

_RECENT_LINES = 6
_FEW_STEPS = 3
_MAX_STEPS = 60  # past this, a closed form has too many facts to choose from


@dataclass(frozen=True)
class Attempt:
    proof: Proof | None  # accepted by the kernel
    evidence: Evidence
    out_of_time: bool = False


@raise_recursion_limit()
def prove(
    statement: Statement,
    deadline: Deadline,
    seed: int = 0,
    effort: int = 2,
    by: Sequence[Citation] | None = None,
    earlier: Sequence[Citation] = (),
) -> Attempt:
    """Search for a proof. With `by`, it may rest on those citations alone; `earlier` relations help once proved."""
    state = SearchState(statement, deadline, seed, effort)
    try:
        for variable in list_claim_indices(statement):
            target = state.build_claim_target(variable)
            cases = (
                _prove_from_citations(state, target, by) if by is not None else _prove_without_citations(state, target)
            )
            if not cases and earlier and by is None:
                cases = _prove_from_earlier(state, target, _select_related(statement, earlier))
            if cases:
                proof = state.assemble_proof(variable, cases)
                check_proof(statement, proof)
                return Attempt(proof, state.evidence)
    except OutOfTime:
        return Attempt(None, state.evidence, out_of_time=True)
    return Attempt(None, state.evidence)


@raise_recursion_limit()
def prove_from_stronger(
    statement: Statement, stronger: Node, proof: Proof, surplus: Node, deadline: Deadline, seed: int
) -> Proof | None:
    """A proof from that of a stronger claim in one case, and a relation that makes up the difference."""
    if proof.steps or len(proof.cases) != 1 or statement.domain.variables:
        return None
    state = SearchState(statement, deadline, seed)
    cited = [CitedStep(state.add_step(ProofStep(stronger, (), name="the best bound"), proof.cases))]
    cited += prove_citations(state, [Citation("what is to spare", surplus)], share=1)
    state.allowed = partial(_select_cited_facts, ())
    if cases := state.prove_target(state.build_claim_target(None), cited, [UnrollingView()]):
        check_proof(statement, result := state.assemble_proof(None, cases))
        return result
    return None


def list_claim_indices(statement: Statement) -> list[Node | None]:
    """The claim's indices, those that are not a horizon of the setting first."""
    selected = [variable for variable in statement.domain.variables if variable in statement.claim.free]
    return [*sorted(selected, key=lambda variable: variable in statement.setting.horizons)] or [None]


def _generate_views(state: SearchState, target: ProofTarget) -> Iterator[UnrollingView]:
    yield UnrollingView()
    if state.effort:
        yield UnrollingView(extras=partial(list_extra_norms, target.setting))
        yield from (UnrollingView(lookback) for lookback in ((1, 2) if target.variable else ()))
        yield UnrollingView(thorough=True)


def _prove_target(state: SearchState, target: ProofTarget, cited: Sequence[CitedStep] = ()) -> Cases | None:
    variable = target.variable
    signs = prove_side_conditions(state, target)
    helpers, views = [*signs, *cited], list(_generate_views(state, target))
    is_rate = variable is not None and pattern_matching.is_cumulative(target.setting, target.relation, variable)
    first = ([UnrollingView(lookback=None)] if cited else []) + views[: 1 if is_rate else None]
    if cases := state.prove_target(target, helpers, first):
        return cases
    sums = scalars.prove_hypothesis_sum_signs(state, signs) if variable and state.effort else []
    if sums and (cases := state.prove_target(target, [*helpers, *sums], views[:1])):
        return cases
    if (
        variable
        and (is_rate or state.effort > 1)
        and (cases := prove_by_induction(state, target, variable, signs, cited))
    ):
        return cases
    if (
        variable
        and not is_rate
        and state.effort > 1
        and (bounded := prove_monotone_bounds(state, target, variable, signs))
    ):
        return state.prove_target(target, [*helpers, *bounded], views)
    if variable and is_rate:
        more = scalars.prove_signs(state, target.relation, variable, all_sums=True)
        return state.prove_target(target, [*more, *cited], views[more == signs :])
    return None


def _prove_without_citations(state: SearchState, target: ProofTarget) -> Cases | None:
    """A claim about step 20 is easier as the instance of one about every step."""
    window = pattern_matching.get_offset_range(target.setting, target.relation, None, last_terms=True)
    steps = window[1] if window and target.variable is None else 0
    if steps <= _FEW_STEPS and (cases := _prove_target(state, target)):
        return cases
    for general in pattern_matching.generalize_step_count(target.relation, steps, state.counter) if steps > 1 else ():
        cited = prove_citations(state, [Citation("the claim at every step", general)], 1 / 2)
        closing = replace(state, allowed=partial(_select_cited_facts, ()))
        if cited and (cases := closing.prove_target(target, [CitedStep(cited[0].step, (steps,))], [UnrollingView()])):
            return cases
    return _prove_target(state, target) if _FEW_STEPS < steps <= _MAX_STEPS else None


def _prove_citation(state: SearchState, relation: Node, name: str, earlier: Sequence[CitedStep]) -> CitedStep | None:
    """Prove a cited relation in this setting, for every value of its own index."""
    statement = state.statement
    selected = [v for v in relation.free if v.op == "index" and v not in statement.setting.horizons]
    horizon = min(relation.free & statement.setting.horizons, key=lambda variable: variable.name, default=None)
    if len(selected) > 1:
        return None
    step = ProofStep(relation, (), name=name)
    if selected:
        n = build.make_fresh_variable(
            build.make_leaf("index", "m"), (*statement.setting.nodes, *walk_subtrees(statement.claim, relation))
        )
        relation = build.substitute(relation, {selected[0]: n})
        step = ProofStep(
            relation, (), n, pattern_matching.get_first_regular_index(statement.setting, relation, n), name
        )
    cases = _prove_target(state, state.build_step_target(step, horizon))
    if not cases and earlier:
        cases = _prove_target(state, state.build_step_target(step, horizon), earlier)
    return CitedStep(state.add_step(step, cases)) if cases else None


def prove_citations(
    state: SearchState, citations: Sequence[Citation], share: float, known: Sequence[CitedStep] = ()
) -> list[CitedStep]:
    """Return `known` and each cited relation that is proved within `share` of the remaining time."""
    cited = list(known)
    total = state.deadline
    for citation in citations:
        if citation.relation is not None:
            state.deadline = total.limit_to(total.get_remaining() * share)
            with suppress(OutOfTime):
                helper = _prove_citation(state, citation.relation, citation.name or "a cited relation", cited)
                cited += [helper] if helper else []
            state.deadline = total
    return cited


def _prove_from_citations(state: SearchState, target: ProofTarget, citations: Sequence[Citation]) -> Cases | None:
    cited = prove_citations(state, citations, 1)
    state.allowed = partial(_select_cited_facts, {citation.name for citation in citations if citation.relation is None})
    return _prove_target(state, target, cited)


def _select_cited_facts(names: Collection[str], problem: LoweredProblem) -> list[FactId]:
    """The cited relations, the named conditions, and the facts that merely say what a symbol means."""
    return [
        fact_id
        for fact_id in problem.list_fact_ids()
        if (
            problem.facts[fact_id[0]].hypothesis is None
            if len(fact_id) == 1
            else problem.tables[fact_id[0]].templates[fact_id[1]].name in names
        )
    ]


def _select_related(statement: Statement, earlier: Sequence[Citation]) -> list[Citation]:
    """Return the distinct earlier relations that mention a sequence or a point of the claim."""

    def get_symbols(relation: Node) -> set[str]:
        reached = statement.setting.list_reachable(relation)
        return {node.name for node in reached if node.op in ("iterate", "point", "term")}

    symbols = get_symbols(statement.claim)
    distinct = {citation.relation: citation for citation in earlier if citation.relation != statement.claim}
    return [citation for relation, citation in distinct.items() if relation and get_symbols(relation) & symbols]


def _prove_from_earlier(state: SearchState, target: ProofTarget, earlier: Sequence[Citation]) -> Cases | None:
    """Cite the latest of the `earlier` relations and then, so that more lines never lose a proof, all of them."""
    cited: list[CitedStep] = []
    for batch in (earlier[-_RECENT_LINES:], earlier[:-_RECENT_LINES]):
        # A line that was not proved without those before it gets another attempt with them.
        if batch and (helpers := prove_citations(state, batch, 1 / 4)):
            if cited:
                proved = {state.steps[helper.step].name for helper in cited}
                failed = [citation for citation in earlier[-_RECENT_LINES:] if citation.name not in proved]
                cited += prove_citations(state, failed, 1 / 4, [*helpers, *cited])[len(helpers) + len(cited) :]
            cited = [*helpers, *cited]
            if cases := _prove_target(state, target, cited):
                return cases
    return None
