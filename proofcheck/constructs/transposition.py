"""The adjoint of a linear operator."""

from proofcheck.api.functions import Operator
from proofcheck.api.terms import apply_operation
from proofcheck.constructs.common import list_properties
from proofcheck.errors import InputError


def adjoint(M: Operator) -> Operator:
    """Return the transpose of the linear operator `M`."""
    if isinstance(M, Operator) and M.node.op == "adjoint":
        return Operator(M.node.args[0], M.given)
    properties = list_properties(M) if isinstance(M, Operator) and M.node.op == "operator" else set()
    if "linear" not in properties:
        raise InputError('adjoint(...) takes one operator that is declared linear, as in operator("M", linear)')
    return (
        M
        if "symmetric" in properties
        else -M
        if "skew-symmetric" in properties
        else apply_operation(Operator, "adjoint", M)
    )
