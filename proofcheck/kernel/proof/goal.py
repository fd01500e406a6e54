"""A form to be shown non-negative on a region, and the sound operations on it. The searches use them too."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from proofcheck.errors import Rejected
from proofcheck.kernel.algebra import ratio
from proofcheck.kernel.algebra.ratio import Coef
from proofcheck.kernel.algebra.region import Constraint, Region, Sign
from proofcheck.kernel.lowering.forms import ONE, Form, Vec, expand_inner_product
from proofcheck.kernel.lowering.problem import LoweredProblem
from proofcheck.kernel.lowering.symbol_table import Fact


@dataclass(frozen=True)
class Goal:
    problem: LoweredProblem
    form: Form
    sign: Sign
    region: Region
    rewrites: tuple[Callable[[Form], Form], ...] = ()

    @classmethod
    def list_goals(cls, problem: LoweredProblem) -> list[Goal]:
        return [cls(problem, form, sign, problem.region) for form, sign in problem.goals]

    def rewrite_fact(self, fact: Fact) -> Fact:
        """One of the problem's facts, after the substitutions made so far."""
        form = fact.form
        for rewrite in self.rewrites:
            form = rewrite(form)
        return fact if form is fact.form else replace(fact, form=form)

    def expand_square(self, vector: Vec) -> Form:
        blocks = self.problem.symbols.blocks
        if not all(0 <= atom < len(blocks) and self.region.defines(value) for atom, value in vector.items()):
            raise Rejected("a vector has an unknown atom, or a pole on the region")
        return Form(expand_inner_product(vector, vector, blocks))

    def narrow_region(self, value: Coef, sign: Sign) -> Goal:
        return replace(self, region=self.region.add_constraints(Constraint(value, sign)))

    def split_region(self, value: Coef, strict: bool) -> tuple[Goal, Goal]:
        if not self.region.defines(value):
            raise Rejected("the region is split at a value with a pole")
        return self.narrow_region(value, ">" if strict else ">="), self.narrow_region(-value, ">=" if strict else ">")

    def create_auxiliary_goal(self, form: Form) -> Goal:
        """The same facts and region, with another form to be shown non-negative."""
        if not all(map(self.region.defines, form.terms.values())):
            raise Rejected("an auxiliary goal has a pole on the region")
        return replace(self, form=form, sign=">=")

    def substitute_parameter(self, parameter: int, value: Coef) -> Goal:
        if not self.region.implies(ratio.make_parameter(parameter) - value, "=="):
            raise Rejected("a parameter is replaced by something that it need not equal")

        def substitute(coefficient: Coef) -> Coef:
            try:
                return ratio.replace_parameters(coefficient, {parameter: value})
            except ZeroDivisionError:
                raise Rejected("a substitution divides by zero") from None

        # The old denominators stay non-zero even where the substitution cancels them.
        constraints = self.region.constraints
        denominators = [
            ratio.make_quotient(ratio.split_fraction(each)[1]) for each in (value, *(c.value for c in constraints))
        ]
        extended = [*constraints, *(Constraint(denominator, "!=") for denominator in denominators)]
        region = Region(Constraint(substitute(constraint.value), constraint.sign) for constraint in extended)
        return replace(self, region=region)._apply_rewrite(lambda form: form.map_coefficients(substitute))

    def eliminate_atom(self, vector: Vec, atom: int) -> Goal:
        """The goal with `atom` eliminated by the equation `vector` = 0."""
        blocks = self.problem.symbols.blocks
        if atom not in vector or not self.region.implies(vector[atom], "!="):
            raise Rejected("a vector equation is solved for an atom whose coefficient may vanish")
        solution = {
            a: -ONE * value / vector[atom] for a, value in vector.items() if a != atom and blocks[a] == blocks[atom]
        }
        return self._apply_rewrite(lambda form: form.substitute_symbols({atom: solution}, blocks))

    def _apply_rewrite(self, rewrite: Callable[[Form], Form]) -> Goal:
        return replace(self, form=rewrite(self.form), rewrites=(*self.rewrites, rewrite))
