"""A claim with an unknown linear rate, lowered once for all values of that rate."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from flint import fmpq

from proofcheck.api.lemma import Find
from proofcheck.budget import Deadline
from proofcheck.errors import OutOfTime, Unsupported
from proofcheck.kernel.algebra import ratio
from proofcheck.kernel.algebra.region import Point
from proofcheck.kernel.syntax.node import Node
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.prove.search.sampling import find_linked_parameters, find_real_roots
from proofcheck.prove.unknowns.best_rate import RateSearch, Values
from proofcheck.prove.unknowns.existential import ExistentialSearch, Instantiation
from proofcheck.sdp.exact import to_exact_rational


class RateProblem:
    """A claim whose contraction factor per step is a function of the parameter of `find`, such as ρ, ρ² or 1 − ρ."""

    def __init__(
        self, statement: Statement, find: Find, unknowns: Sequence[Node], deadline: Deadline, seed: int
    ) -> None:
        self.statement, self.find, self.unknowns, self.deadline, self.seed = statement, find, unknowns, deadline, seed
        self.existential = ExistentialSearch(statement, unknowns, deadline, seed)
        self.search = RateSearch(self.existential)
        if (lowered := next(self.search.generate_templates(), None)) is None:
            raise Unsupported("the claim is not linear in function values and inner products")
        self.step = step = lowered.general_obligations[0]
        self.labels, self.region = step.problem.symbols.parameters, step.system.goal.region
        self.unknown = self.labels.index(find.parameter) if find.parameter in self.labels else -1
        used = step.system.parameters | ratio.find_parameters(step.contraction)
        if self.unknown not in used or self.unknown in step.system.parameters:
            raise Unsupported("with `for some`, the parameter of `find` must occur only in the geometric factor")
        if any(self.labels[number].free for number in used):
            raise Unsupported("a best linear rate needs a method whose coefficients do not change with the step")
        others = sorted(find_linked_parameters(self.region, used - {self.unknown}) - {self.unknown})
        self.others = [number for number in others if not self.labels[number].free]

    @property
    def is_numeric(self) -> bool:
        return all(self.labels[number].is_number for number in self.others)

    def get_values(self, point: Point) -> Values:
        return {self.labels[number]: point[number] for number in self.others}

    def invert(self, contraction: float | fmpq, point: Point) -> fmpq | None:
        """Return the best value of the parameter that gives this factor: exactly if it is rational."""
        target = contraction if isinstance(contraction, fmpq) else to_exact_rational(contraction)
        roots = find_real_roots(self.step.contraction - target, self.unknown, point)
        return max(
            roots, key=lambda root: (root >= 0, root if self.find.direction == "greatest" else -root), default=None
        )

    def evaluate_contraction(self, value: fmpq, point: Point) -> float:
        return float(ratio.evaluate(self.step.contraction, (*point[: self.unknown], value, *point[self.unknown + 1 :])))

    def prove_at(self, value: Node, max_history: int) -> Instantiation | None:
        """Search for a Lyapunov function with short weights at this value of the parameter."""
        with suppress(OutOfTime, Unsupported):
            fixed, share = {self.find.parameter: value}, self.deadline.limit_to(self.deadline.get_remaining() / 2)
            search = ExistentialSearch(self.statement.substitute_values(fixed), self.unknowns, share, self.seed)
            if instantiation := search.find_instantiation(max_history):
                return replace(instantiation, values={**instantiation.values, **fixed})
        return None
