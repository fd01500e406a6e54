"""Checks that the kernel results inside a stored `Result` are about its lemma. Imports no solver."""

from fractions import Fraction

from proofcheck.check.result import Constant, Proved, Refuted, Result
from proofcheck.errors import Rejected
from proofcheck.invariant_search import evaluate
from proofcheck.kernel.counterexample import Instance
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.kernel.syntax.statement import Statement


def recheck_result(result: Result) -> None:
    """Raise Rejected unless the verdict and the constants of `result` follow from its certificates."""
    lemma, certificate = result.lemma, result.certificate
    if tuple(constant.find for constant in result.constants) != lemma.find:
        raise Rejected("the constants are not those that the lemma asks for")
    statement = lemma.statement.substitute_values(dict(result.chosen)) if result.chosen else lemma.statement
    for constant in result.constants:
        _check_constant(constant, statement, isinstance(certificate, Proved))
    unknowns = {*lemma.some, *lemma.choose, *(find.parameter for find in lemma.find)}
    if isinstance(certificate, Refuted) and unknowns:
        ranges = [constant.refuted_range for constant in result.constants if constant.refuted_range]
        if len(unknowns) > 1 or not any(each.lower is None and each.upper is None for each in ranges):
            raise Rejected("the claim is not refuted at every value of its unknown")
    elif certificate is not None:
        values = result.get_unknown_values()
        if values.keys() != unknowns or any(value.free for value in values.values()):
            raise Rejected("the reported values are not constants for the lemma's unknowns")
        if certificate.statement != (lemma.statement.substitute_values(values) if values else lemma.statement):
            raise Rejected("the certificate is about another statement")


def _check_constant(constant: Constant, statement: Statement, is_proved: bool) -> None:
    is_least, value = constant.find.direction == "least", constant.proved_at if is_proved else None
    proved_bound, refuted_bound = (constant.upper, constant.lower) if is_least else (constant.lower, constant.upper)
    if constant.closed_form not in (None, value):
        raise Rejected("the closed form is not the value at which the claim is proved")
    if proved_bound is not None and (value is None or not _is_outside(proved_bound, value, is_least)):
        raise Rejected(f"no proof backs the bound {proved_bound}")
    refuted = constant.refuted_range
    if refuted is not None and (refuted.statement, refuted.parameter) != (statement, constant.find.parameter):
        raise Rejected("the refuted range is about another statement")
    expected = (None, refuted_bound) if is_least else (refuted_bound, None)
    if refuted_bound is not None and (refuted is None or (refuted.lower, refuted.upper) != expected):
        raise Rejected(f"no refuted range backs the bound {refuted_bound}")


def _is_outside(bound: Fraction, value: Node, is_upper: bool) -> bool:
    comparison = build.make_node("le" if is_upper else "ge", value, build.num(bound))
    return evaluate(Statement(Setting(), comparison), Instance()).holds is True
