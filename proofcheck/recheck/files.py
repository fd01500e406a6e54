"""Checks one saved file, and says how much of it was checked."""

import json
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any

from proofcheck.recheck import instances, version1
from proofcheck.recheck.coefficients import parse_fraction
from proofcheck.recheck.errors import CheckFailed, CheckUnsupported, require
from proofcheck.recheck.identity import check_written_identity
from proofcheck.recheck.proofs import ProofChecker
from proofcheck.recheck.scopes import OutcomeNeeded
from proofcheck.recheck.signs import SignSolver
from proofcheck.recheck.statement import Statement
from proofcheck.recheck.trees import Tree, get_entry, make_number, make_tree, parse_table

MAX_BYTES = 100 * 10**6


class Status(StrEnum):
    OK = "ok"
    PARTLY = "partly"  # one part was checked, and another is unsupported
    BEYOND = "beyond"  # nothing was checked
    FAILED = "FAILED"


def check_file(path: Path) -> tuple[Status, str]:
    try:
        require(path.stat().st_size <= MAX_BYTES, f"it exceeds the limit of {MAX_BYTES // 10**6} MB")
        data = json.loads(path.read_text(encoding="utf-8-sig"), object_pairs_hook=_reject_duplicate_keys)
    except (CheckFailed, OSError, RecursionError, ValueError) as error:
        return Status.FAILED, f"it cannot be read: {error}"
    return check_data(data)


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    require(len(dict(pairs)) == len(pairs), "a key is given twice")
    return dict(pairs)


def check_data(data: Any) -> tuple[Status, str]:
    """Check the parsed JSON of a file. Return its status, and a description of what was checked or what failed."""
    checked: list[str] = []
    try:
        _check_parts(data, checked)
    except CheckUnsupported as reason:
        return Status.PARTLY if checked else Status.BEYOND, "; ".join([*checked, f"not checked: {reason}"])
    except CheckFailed as reason:
        return Status.FAILED, str(reason)
    except OutcomeNeeded:
        return Status.FAILED, "a term depends on a Bernoulli variable whose outcome its scope does not give"
    except ZeroDivisionError:
        return Status.FAILED, "a term divides by zero"
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        return Status.FAILED, f"it is malformed ({type(error).__name__}: {error!s:.80})"
    return Status.OK, "; ".join(checked)


def _check_parts(data: Mapping[str, Any], checked: list[str]) -> None:
    """Append a description of each part to `checked` once it has passed."""
    require(data["format"] == "proofcheck certificate", "it is not a certificate")
    if (version := data["version"]) not in (1, 2):
        raise CheckUnsupported(f"format {version!r:.20} is newer than this checker")
    trees, solver, verdict = parse_table(data["expressions"]), SignSolver(), data["verdict"]
    statement = _read_statement(data, trees)
    if version == 1:
        instance = data["witness" if verdict == "proved" else "counterexample"]
        statement = version1.add_declarations(statement, bool(instance.get("formulas")))
    if verdict == "refuted":
        instances.check_counterexample(statement, data["counterexample"], solver)
        checked.append("the counterexample satisfies every hypothesis and violates the claim")
    elif verdict == "proved" and version == 1:
        _check_written_identities(data, solver, checked)
        instances.check_witness(statement, data["witness"], solver)
        raise CheckUnsupported("format 1 does not tie its identities to the statement; write the file again with --out")
    elif verdict == "proved":
        checked.append(_check_proof(statement, trees, data["proof"], solver))
        instances.check_witness(statement, data["witness"], solver)
        checked.append("the witness satisfies the hypotheses")
    elif verdict == "proved at value":
        parameter, value = get_entry(trees, data["parameter"]), parse_fraction(data["value"])
        instances.check_allowed_value(statement, parameter, value, solver)
        trees = _substitute_all(trees, parameter, make_number(value))
        checked.append(_check_proof(_read_statement(data, trees), trees, data["proof"], solver))
    else:
        require(verdict == "refuted on range", f"the verdict {verdict!r:.40} is unknown")
        instances.check_range(statement, get_entry(trees, data["parameter"]), data, solver)
        checked.append("each allowed value in the range has a counterexample")


def _read_statement(data: Mapping[str, Any], trees: list[Tree]) -> Statement:
    return Statement([get_entry(trees, row) for row in data["hypotheses"]], get_entry(trees, data["claim"]))


def _substitute_all(trees: list[Tree], parameter: Tree, value: Tree) -> list[Tree]:
    images = {parameter: value}
    for tree in trees:
        if tree not in images:
            images[tree] = make_tree(tree.op, *(images[arg] for arg in tree.args), data=tree.data)
    return [images[tree] for tree in trees]


def _check_proof(statement: Statement, trees: list[Tree], proof: Mapping[str, Any], solver: SignSolver) -> str:
    checker = ProofChecker(statement, trees, solver)
    checker.check(proof)
    count = checker.identity_count
    return f"the proof holds, with {count} identit{'y' if count == 1 else 'ies'} rebuilt from the statement"


def _check_written_identities(data: Mapping[str, Any], solver: SignSolver, checked: list[str]) -> None:
    require(data["identities"], "the proof lists no identity")
    leaves = [leaf for leaf in data["identities"] if leaf["kind"] in ("identity", "semidefinite")]
    for leaf in leaves:
        check_written_identity(leaf, solver)
    checked += [f"{len(leaves)} of {len(data['identities'])} written identities hold"] if leaves else []
