"""The variance of a random scalar or vector."""

from proofcheck.api.symbols import E
from proofcheck.api.terms import Scalar, Vector, norm2, scalar
from proofcheck.printing.notation import Notation


def variance(term: Scalar | Vector, step: Scalar | int | None = None) -> Scalar:
    """Return E‖X − E X‖² for X = `term`, over all draws or conditional on all that is known at `step`."""
    if isinstance(term, Vector):
        expansion = E(norm2(term - E(term, step)), step)
    else:
        term = scalar(term)
        expansion = E((-E(term, step) + term) ** 2, step)
    notation = Notation("Var", (term.node,), None if step is None else expansion.node.args[0], "square")
    return Scalar(notation.attach(expansion.node), expansion.given)
