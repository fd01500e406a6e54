"""Finds the earlier failing claim from which a failing claim follows.

Assuming a false line often forces a degenerate run, such as a zero gradient, in which every later line holds. So it is
not enough that the later claim is proved under the earlier one. One of two stronger conditions is required:

1. It is the sum of the earlier claim and a true relation.
2. It is proved under the earlier claim, and its two sides can still differ there.
"""

from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from proofcheck.api.inference import quantify_hypothesis
from proofcheck.api.lemma import Lemma
from proofcheck.check.options import Options
from proofcheck.check.result import Result, Verdict
from proofcheck.errors import InputError
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.workspace.queries import Query

_MAX_CAUSES = 4
_MAX_UNDECIDED = 2
_TIMEOUT = 5.0  # CPU seconds for each query

type _Condition = list[tuple[Statement, Verdict]]  # it holds if each statement has its verdict


def find_cause(lemma: Lemma, failures: Sequence[Lemma], options: Options) -> Generator[Query, Result, str]:
    """Return the id of the first of the latest `failures` from which `lemma` follows, or the empty string."""
    options = Options(min(options.timeout, _TIMEOUT), options.seed, repairs=False)
    undecided_count = 0
    for cause in failures[-_MAX_CAUSES:]:
        if any(other.find or other.some for other in (lemma, cause)):
            continue
        for condition in _list_conditions(lemma.statement, cause.statement.claim):
            for statement, expected in condition:
                verdict = (yield Query(Lemma(lemma.id, statement), options)).verdict
                if verdict is not expected:
                    break
            else:
                return cause.id
            undecided_count += verdict is Verdict.UNDECIDED
            if undecided_count == _MAX_UNDECIDED:
                return ""
    return ""


def _list_conditions(statement: Statement, cause: Node) -> Iterator[_Condition]:
    claim = statement.claim
    gap, cause_gap = build.make_gap(claim), build.make_gap(cause)
    if gap.kind is cause_gap.kind and (cause.op == "eq" or claim.op != "eq"):
        needs_strictness = claim.op in ("lt", "gt") and cause.op not in ("lt", "gt")
        comparison = "eq" if claim.op == "eq" else "gt" if needs_strictness else "ge"
        for term in (cause_gap, build.neg(cause_gap)) if cause.op == "eq" else (cause_gap,):
            yield [(replace(statement, claim=build.make_node(comparison, gap, term)), Verdict.PROVED)]
    if claim.op != "eq":
        with suppress(InputError):
            setting = statement.setting.add_hypotheses(quantify_hypothesis(cause))
            yield [
                (Statement(setting, claim), Verdict.PROVED),
                (Statement(setting, build.make_node("le", gap, 0)), Verdict.REFUTED),
            ]
