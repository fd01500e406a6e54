"""Proves a rate "for some C": the unknowns become weights of the Lyapunov function, and are then substituted."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from proofcheck.budget import Deadline
from proofcheck.errors import Unsupported
from proofcheck.kernel.lowering.relations import square_norm_relation
from proofcheck.kernel.proof.certificate import Proof
from proofcheck.kernel.proof.check import check_proof
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node, walk_subtrees
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.prove import pattern_matching
from proofcheck.prove.induction import prepare_induction, prove_side_conditions
from proofcheck.prove.invariant_proof import Induction, prove_by_invariant
from proofcheck.prove.invariants import RateClaim
from proofcheck.prove.lyapunov.invariant import LyapunovCandidate
from proofcheck.prove.lyapunov.search import generate_candidates
from proofcheck.prove.lyapunov.template import TemplateBuilder
from proofcheck.prove.search_state import Evidence, SearchState
from proofcheck.prove.strategy import list_claim_indices


@dataclass(frozen=True)
class Instantiation:
    """Values of the unknowns, and a proof of `statement`, in which they are substituted. The kernel has checked it."""

    values: Mapping[Node, Node]
    statement: Statement
    proof: Proof


class ExistentialSearch:
    """The search for one rate. Raises Unsupported if the claim is no rate, or has no term in an unknown."""

    def __init__(self, statement: Statement, unknowns: Sequence[Node], deadline: Deadline, seed: int) -> None:
        self.statement, self._deadline, self._seed = statement, deadline, seed
        variable = list_claim_indices(statement)[0]
        if variable is None or not pattern_matching.is_rate(statement.setting, statement.claim, variable):
            raise Unsupported("the claim does not bound a step of a run by its start")
        claim = square_norm_relation(statement.setting, statement.claim)
        # Between two norms, the search sees the claim squared, and finds the square of each unknown.
        self._variable, self.is_squared = variable, claim != statement.claim
        self.induction, relation = self._prepare(replace(statement, claim=claim))
        self.builder = TemplateBuilder(
            RateClaim(statement.setting, relation, variable, self.induction.state.counter), unknowns
        )
        if not all(map(self.builder.get_coefficient, unknowns)) or any(
            set(unknowns).intersection(walk_subtrees(term.node)) for term in self.builder.rate.current_terms
        ):
            raise Unsupported("each unknown of `for some` must multiply a term of the bound")

    @property
    def evidence(self) -> Evidence:
        return self.induction.state.evidence

    def _prepare(self, statement: Statement, evidence: Evidence | None = None) -> tuple[Induction, Node]:
        state = SearchState(statement, self._deadline, self._seed, evidence=evidence or Evidence())
        target = state.build_claim_target(self._variable)
        return prepare_induction(state, target, self._variable, prove_side_conditions(state, target))

    def find_instantiation(self, max_history: int = 1) -> Instantiation | None:
        builders = [self.builder]
        if self.builder.decay is None and not self.builder.rate.initial_terms:
            builders.append(replace(self.builder, has_growing_bound=True))
        for history in range(max_history + 1):
            for builder in builders:
                for candidate in generate_candidates(self.induction, builder, range(history, history + 1)):
                    if instantiation := self.prove_candidate(candidate):
                        return instantiation
        return None

    def prove_candidate(
        self, candidate: LyapunovCandidate, fixed: Mapping[Node, Node] | None = None
    ) -> Instantiation | None:
        """Prove the claim at the candidate's values, and at the `fixed` values of other parameters."""
        values, invariant = {**candidate.values}, candidate.invariant
        if self.is_squared:
            values = {unknown: _bound_square_root(value) for unknown, value in values.items()}
            is_exact = all(v.op == "num" and v.number**2 == candidate.values[u].number for u, v in values.items())
            invariant = invariant if is_exact else replace(invariant, claim_multiplier=None)
        if fixed:
            values |= fixed
            decay = invariant.decay and build.substitute(invariant.decay, fixed)
            invariant = replace(invariant, relation=build.substitute(invariant.relation, fixed), decay=decay)
        statement = self.statement.substitute_values(values)
        induction = self._prepare(statement, self.evidence)[0]
        if not (cases := prove_by_invariant(induction, invariant)):
            return None
        proof = induction.state.assemble_proof(self._variable, cases)
        check_proof(statement, proof)
        return Instantiation(values, statement, proof)


def _bound_square_root(value: Node) -> Node:
    """Return the root of a formula, or a fraction that is at least the root of a number."""
    if value.op != "num":
        return build.make_node("sqrt", value)
    product = max(value.number.numerator * value.number.denominator, 0)
    root = math.isqrt(product)
    return build.num(Fraction(root + (root * root < product), value.number.denominator))
