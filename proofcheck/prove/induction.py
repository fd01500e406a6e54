"""Proves a relation about every step by finding an invariant."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from proofcheck.errors import InputError
from proofcheck.kernel.lowering.relations import square_norm_relation
from proofcheck.kernel.proof.certificate import ProofStep
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import COMPARISONS, Node
from proofcheck.prove import invariants, pattern_matching, scalars
from proofcheck.prove.averages import apply_jensen
from proofcheck.prove.invariant_proof import CONCLUSION_VIEWS, Induction, InductionInvariant, prove_by_invariant
from proofcheck.prove.invariants import RateClaim
from proofcheck.prove.layout import CitedStep, ProofTarget
from proofcheck.prove.search_state import Cases, SearchState

_MAX_POTENTIALS = 3


def prove_side_conditions(state: SearchState, target: ProofTarget) -> list[CitedStep]:
    """Prove the signs of the scalar sequences and sums in `target`, and that its iterates stay in their sets."""
    if target.variable is None:
        return []
    return [*scalars.prove_signs(state, target.relation, target.variable), *_prove_memberships(state, target.relation)]


def prepare_induction(
    state: SearchState, target: ProofTarget, variable: Node, signs: Sequence[CitedStep], cited: Sequence[CitedStep] = ()
) -> tuple[Induction, Node]:
    """Prove the auxiliary steps. Also return a relation that implies `target`, without means of iterates."""
    setting = target.setting
    relation = square_norm_relation(setting, pattern_matching.inline_formulas(setting, target.relation))
    relation, jensen = apply_jensen(state, relation, variable, list(signs))
    growth = scalars.prove_growth_bounds(state, relation, list(signs))
    local = [helper for helper in cited if not _is_cumulative(state, state.steps[helper.step])]
    return Induction(state, target, [*signs, *local], [*signs, *growth, *cited, *jensen]), relation


def prove_by_induction(
    state: SearchState, target: ProofTarget, variable: Node, signs: list[CitedStep], cited: Sequence[CitedStep] = ()
) -> Cases | None:
    """Return the cases of `target`, after adding the steps that they cite."""
    setting = target.setting
    induction, relation = prepare_induction(state, target, variable, signs, cited)
    rate = RateClaim(setting, invariants.substitute_initial_bounds(setting, relation), variable, state.counter)
    # With Jensen's inequality or a bound on a scalar sequence, the cited steps may suffice.
    has_new_steps = len(induction.conclusion_helpers) > len(signs) + len(cited)
    if has_new_steps and (cases := state.prove_target(target, induction.conclusion_helpers, CONCLUSION_VIEWS[:1])):
        return cases
    local = induction.step_helpers[len(signs) :]
    steps = [state.steps[helper.step] for helper in local]
    potentials = [
        p for s in steps if s.variable for p in invariants.extract_potentials(setting, s.relation, s.variable, rate.n)
    ]
    seen: set[InductionInvariant] = set()
    with suppress(InputError):  # an invariant that makes no sense, such as one that divides by an index at 0
        for invariant in _generate_invariants(induction, rate, relation, potentials):
            if invariant not in seen:
                seen.add(invariant)
                if cases := prove_by_invariant(induction, invariant):
                    return cases
    return None


def prove_monotone_bounds(
    state: SearchState, target: ProofTarget, variable: Node, signs: list[CitedStep]
) -> list[CitedStep]:
    """Prove which distances and gaps stay below their start. A hypothesis on the start then holds at every step."""
    setting, n = target.setting, state.counter
    if not any(
        h.op in COMPARISONS and pattern_matching.get_offset_range(setting, build.make_gap(h), None)
        for h in setting.hypotheses
    ):
        return []
    rate = RateClaim(setting, target.relation, variable, n)
    bounds = [
        build.make_node("le", feature, build.substitute(feature, {n: build.ZERO}))
        for feature in invariants.list_nonnegative_quantities(rate)
    ]
    numbers = [state.prove_step(ProofStep(bound, (), n, 0, "it never rises"), signs) for bound in bounds]
    return [CitedStep(number, (0,)) for number in numbers if number is not None]


def _is_cumulative(state: SearchState, step: ProofStep) -> bool:
    return step.variable is None or pattern_matching.is_cumulative(
        state.statement.setting, step.relation, step.variable
    )


def _generate_invariants(
    induction: Induction, rate: RateClaim, stated: Node, potentials: Sequence[Node]
) -> Iterator[InductionInvariant]:
    """Yield the likeliest rearrangements of the claim, the results of the Lyapunov search, and other rearrangements."""
    state, setting = induction.state, rate.setting
    yield InductionInvariant(rate.shift_to_counter(rate.relation))
    if rate.relation.op == "eq":
        return
    is_tuned = rate.variable in pattern_matching.find_tuned_horizons(setting)
    as_stated = replace(rate, relation=stated)
    contracted = rate.generate_contracted(induction.target.regular)
    telescoped = rate.generate_at_fixed_horizon() if is_tuned else rate.generate_telescoped()
    likely, unlikely = (contracted, telescoped) if rate.geometric_factors else (telescoped, contracted)
    named = chain.from_iterable(
        map(rate.generate_decreasing, chain(potentials, invariants.list_defined_potentials(setting, rate.n)))
    )
    tuned = chain(as_stated.generate_at_fixed_horizon(), rate.generate_telescoped()) if is_tuned else ()
    yield from map(InductionInvariant, chain(likely, as_stated.generate_with_distance(), named, tuned))
    is_claimed = rate.variable in state.statement.domain.variables and pattern_matching.is_rate(
        setting, stated, rate.variable
    )
    if state.effort > 1 and is_claimed:
        from proofcheck.prove.lyapunov.search import generate_candidates  # most claims never get this far
        from proofcheck.prove.lyapunov.template import TemplateBuilder

        builder = TemplateBuilder(rate, potentials=potentials[-_MAX_POTENTIALS:])
        yield from (candidate.invariant for candidate in generate_candidates(induction, builder))
    yield from map(InductionInvariant, unlikely)


def _prove_memberships(state: SearchState, relation: Node) -> list[CitedStep]:
    """Prove that a sequence which starts in a convex set stays there, where its rule is not a projection."""
    setting, helpers = state.statement.setting, []
    names = {node.name for node in setting.list_reachable(relation) if node.op == "iterate"} & setting.recursive
    for start, subset in (hypothesis.args for hypothesis in setting.hypotheses if hypothesis.op == "inside"):
        is_start = start.op == "iterate" and start.args[0].op == "num" and start.name in names
        if is_start and build.strip_names(setting.rules[start.name].body).op != "prox":
            item = start.with_args([state.counter])
            membership = build.make_node("eq", item, build.make_node("prox", subset, 1, item))
            step = ProofStep(membership, (), state.counter, int(start.args[0].number), "the iterates stay in the set")
            if (number := state.prove_step(step)) is not None:
                helpers.append(CitedStep(number))
    return helpers
