"""Compares what proofcheck read with what the generator meant: the claim, its range of indices and the hypotheses."""

from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from benchmarks.translation import python_writer
from benchmarks.translation.document_writer import DocumentWriter
from benchmarks.translation.instance import Instance
from benchmarks.translation.model import HORIZON, STEP, Case, list_operations
from benchmarks.translation.reference import Reference, TooManyOperationsError
from benchmarks.translation.tree_evaluator import TreeEvaluator
from proofcheck.errors import InputError
from proofcheck.kernel.syntax.build import make_leaf
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.notes import read_document

FORMATS = (".tex", ".md", "python")
_TOLERANCE = 1e-9


class Outcome(NamedTuple):
    status: Literal["equal", "different", "unread", "not expressible", "too large"]
    detail: str = ""


def check_translation(case: Case, source_format: str, directory: Path) -> Outcome:
    """Write `case` in `source_format`, using a file in `directory`, and compare what is read with it."""
    if source_format == "python":
        if "product" in list_operations(case.claim):
            return Outcome("not expressible")
        try:
            statement = python_writer.PythonWriter(case).build_statement()
        except InputError as error:
            return Outcome("unread", str(error))
        return compare_statement(case, statement, python_writer.TREE_NAMES, {STEP: STEP, HORIZON: HORIZON})
    writer = DocumentWriter(case, source_format)
    path = writer.save(directory)
    document, text = read_document(path), path.read_text(encoding="utf-8")
    for problem in (*document.problems, *(reading.problem for reading in document.relations)):
        if problem is not None:
            return Outcome("unread", f"{problem.message}\n{problem.location.text}")
    lemmas = [reading.lemma for reading in document.relations if reading.lemma]
    if len(lemmas) != 1:
        return Outcome("different", f"expected 1 claim, got {len(lemmas)}\n{text}")
    outcome = compare_statement(
        case, lemmas[0].statement, writer.tree_names, {STEP: writer.step, HORIZON: writer.horizon}
    )
    return outcome._replace(detail=outcome.detail and f"{outcome.detail}\n{text}")


def compare_statement(
    case: Case, statement: Statement, names: Mapping[str, str], letters: Mapping[str, str]
) -> Outcome:
    """`names` maps the names in `statement` to those of `case`, and `letters` the indices of `case` to its letters."""
    instance = Instance(case.seed)
    try:
        differences = list(
            _list_differences(Reference(case, instance), TreeEvaluator(statement, instance, names), statement, letters)
        )
    except TooManyOperationsError:
        return Outcome("too large")
    except KeyError as error:
        differences = [f"the statement has the unexpected symbol {error}"]
    return Outcome("different", differences[0]) if differences else Outcome("equal")


def _list_differences(
    reference: Reference, evaluator: TreeEvaluator, statement: Statement, letters: Mapping[str, str]
) -> Iterator[str]:
    case, draws = reference.case, reference.instance.draws
    if statement.claim.op != case.claim.op:
        yield f"expected the comparison {case.claim.op}, got {statement.claim.op}"
    valid = []
    for step, horizon in product(range(4), range(3)):
        bindings = {STEP: step, HORIZON: horizon}
        variables = {make_leaf("index", letters[letter]): value for letter, value in bindings.items()}
        expected = step >= case.first_step and reference.is_defined(case.claim, bindings)
        # Where a hypothesis at the claim's own indices names no item, the claim is void either way.
        local = (hypothesis.relation for hypothesis in case.hypotheses if hypothesis.scope in ("this step", "fixed"))
        if all(reference.is_defined(relation, bindings) for relation in local):
            if statement.domain.contains(variables) != expected:
                yield f"at {bindings}, expected the claim to be {'made' if expected else 'left out'}"
            valid += [(bindings, variables)] if expected else []
    # An expectation enumerates all draws, which at later steps are too many.
    has_expectation = not list_operations(case.claim).isdisjoint(("expectation", "conditional"))
    for bindings, variables in valid[:1] if has_expectation else valid[::4]:
        for expression, node in zip(case.claim.args, statement.claim.args, strict=True):
            expected_value, value = (
                reference.evaluate(expression, bindings, draws),
                evaluator.evaluate(node, variables, draws),
            )
            if not np.allclose(expected_value, value, _TOLERANCE, _TOLERANCE):
                yield f"at {bindings}, expected a side to be {expected_value}, got {value}"
    for bindings, variables in valid[:1]:
        expected_slacks, slacks = (
            list(reference.list_hypothesis_slacks(bindings)),
            list(evaluator.list_hypothesis_slacks(variables)),
        )
        is_close = np.isclose(np.array(expected_slacks)[:, None], np.array(slacks)[None, :], _TOLERANCE, _TOLERANCE)
        if not (is_close.any(axis=0).all() and is_close.any(axis=1).all()):
            yield f"at {bindings}, expected hypotheses with the slacks {expected_slacks}, got {slacks}"
