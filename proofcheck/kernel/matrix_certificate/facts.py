"""The facts that a matrix certificate may cite. A matrix inequality becomes equations in auxiliary atoms."""

from flint import fmpq

from proofcheck.errors import Rejected
from proofcheck.kernel.lowering.forms import ONE, Form, Vec, expand_inner_product
from proofcheck.kernel.lowering.problem import FactId, LoweredProblem
from proofcheck.kernel.lowering.symbol_table import Fact
from proofcheck.kernel.lowering.tables import ConditionTemplate


def is_plain_condition(template: ConditionTemplate) -> bool:
    """Whether a condition speaks of its one or two samples, and of nothing else."""
    return not template.span and all(max(key) < 2 * len(key) for key in template.form.terms if key)


def find_span_atoms(problem: LoweredProblem) -> dict[tuple[int, int], range]:
    """The matrix of an inequality with a span is semidefinite, so it is the Gram matrix of some auxiliary atoms."""
    atoms, start = {}, len(problem.symbols.blocks)
    for t, table in enumerate(problem.tables):
        for c, template in enumerate(table.templates):
            if template.span and template.sign != "==":
                atoms[t, c] = range(start, start := start + len(table.list_generators(template)))
    return atoms


def list_matrix_blocks(problem: LoweredProblem) -> list[int]:
    """The block of each atom. The auxiliary atoms have one of their own."""
    return [*problem.symbols.blocks, *(-1 for atoms in find_span_atoms(problem).values() for _ in atoms)]


def get_matrix_fact(problem: LoweredProblem, fact_id: FactId) -> Fact:
    """A fact of the problem. For a condition with a span, it is the equation at the sum of generators i and j."""
    if len(fact_id) == 1 or not problem.tables[fact_id[0]].templates[fact_id[1]].span:
        return problem.get_fact(fact_id)
    t, c, i, j = fact_id
    table, template = problem.tables[t], problem.tables[t].templates[c]
    if not all(len(key) == 2 and key[1] < 2 for key in template.form.terms):
        raise Rejected("a condition with a span is not a quadratic form in one sample")
    fact = table.instantiate_span(
        template, [fmpq(index in (i, j)) for index in range(len(table.list_generators(template)))]
    )
    auxiliary_atoms = find_span_atoms(problem).get((t, c), ())
    vector: Vec = {atom: ONE for index, atom in enumerate(auxiliary_atoms) if index in (i, j)}
    square = Form(expand_inner_product(vector, vector, [0] * (max(vector, default=0) + 1)))
    return Fact(fact.form - square, "==", fact.name, fact.terms)
