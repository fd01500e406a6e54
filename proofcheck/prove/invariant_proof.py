"""Proves a claim through one given invariant: the induction, and the conclusion from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from proofcheck.kernel.proof.certificate import ProofStep
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node
from proofcheck.prove import pattern_matching
from proofcheck.prove.layout import CitedStep, ProofTarget, UnrollingView
from proofcheck.prove.search_state import Cases, KnownMultiplier, SearchState

CONCLUSION_VIEWS = (UnrollingView(lookback=None), UnrollingView(), UnrollingView(lookback=1))
_STEP_VIEWS = (UnrollingView(), UnrollingView(lookback=1))


@dataclass(frozen=True)
class Induction:
    """A claim to be proved through an invariant, with the steps that the induction and the conclusion may cite."""

    state: SearchState
    target: ProofTarget
    step_helpers: Sequence[CitedStep] = ()
    conclusion_helpers: Sequence[CitedStep] = ()


@dataclass(frozen=True)
class InductionInvariant:
    """A relation at the step `Workshop.counter`, and what is known of its proof.

    Attributes:
        start: The first step at which it holds.
        decay: The induction hypothesis has the multiplier decay(n) / decay(n - 1).
        claim_multiplier: The multiplier of the invariant in the proof of the claim.
        terms: Further terms at that step, whose samples the proof may need.
        has_margin: Every case holds strictly at numeric parameters, so a solver's multipliers can be rounded.
        effort: A limit on the effort of the certificate search.
    """

    relation: Node
    name: str = "the invariant"
    start: int | None = None
    decay: Node | None = None
    claim_multiplier: Node | None = None
    terms: tuple[Node, ...] = ()
    has_margin: bool = False
    effort: int = 2


def prove_by_invariant(induction: Induction, invariant: InductionInvariant) -> Cases | None:
    """Add the invariant as a step, and return the claim's cases. Both are screened before either is solved."""
    state, target = replace(induction.state, effort=min(induction.state.effort, invariant.effort)), induction.target
    index, step_number = state.counter, len(state.steps)
    first = pattern_matching.get_first_regular_index(target.setting, invariant.relation, index)
    starts = [first, max(first, target.regular, 1)] if invariant.start is None else [invariant.start]
    step_multiplier = claim_multiplier = None
    if invariant.decay is not None:
        previous = build.substitute(invariant.decay, {index: build.shift_index(index, -1)})
        step_multiplier = KnownMultiplier(step_number, index, invariant.decay, previous)
    if invariant.claim_multiplier is not None and target.variable is not None:
        claim_multiplier = KnownMultiplier(step_number, target.variable, invariant.claim_multiplier)
    for start in dict.fromkeys(starts):
        step = ProofStep(invariant.relation, (), index, start, invariant.name)
        helpers = [*induction.step_helpers, CitedStep(step_number, (-1,))]
        views = _choose_views(invariant, index, _STEP_VIEWS, (0, -1))
        step_drafts = state.find_layout(state.build_step_target(step), helpers, views, not invariant.has_margin)
        if step_drafts is None:
            continue
        extended = replace(state, steps=[*state.steps, step])
        for shift in (0, -1):
            helpers = [*induction.conclusion_helpers, CitedStep(step_number, (shift,))]
            views = _choose_views(invariant, index, CONCLUSION_VIEWS, (shift,))
            drafts = extended.find_layout(target, helpers, views, not invariant.has_margin)
            if drafts and (
                cases := extended.solve_cases(drafts, None if shift else claim_multiplier, invariant.has_margin)
            ):
                if step_cases := state.solve_cases(step_drafts, step_multiplier, invariant.has_margin):
                    state.add_step(step, step_cases)
                    return cases
                return None
    return None


def _choose_views(
    invariant: InductionInvariant, index: Node, views: Sequence[UnrollingView], shifts: Sequence[int]
) -> list[UnrollingView]:
    """Return `views`, and a view that also has the invariant's further terms at these shifts from the index."""
    if not invariant.terms or invariant.has_margin:
        return [UnrollingView()] if invariant.has_margin else list(views)
    terms = [
        build.substitute(term, {index: build.shift_index(index, shift)}) for term in invariant.terms for shift in shifts
    ]
    return [*views[:-1], UnrollingView(indexed_terms=(index, tuple(terms))), views[-1]]
