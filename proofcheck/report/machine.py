"""Verdicts for programs: JSON, and GitHub's annotations and job summary."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from proofcheck.check.result import Check, Constant, Outcome, Refuted, Result
from proofcheck.errors import Unsupported
from proofcheck.kernel.syntax.node import Node
from proofcheck.printing import describe_hypotheses, format_closed_form, format_text
from proofcheck.printing.names import to_plain_name
from proofcheck.report import findings
from proofcheck.report.blocks import Block, Code, Heading, Inline, Items, Strong, TableBlock, make_paragraph
from proofcheck.report.counterexample import summarize_counterexample
from proofcheck.report.diagnostic import Severity, list_doubts, make_diagnostic
from proofcheck.report.diagnostic_fixes import get_suggestion
from proofcheck.report.diagnostic_summary import SCOPE_NOTE, summarize_theorems
from proofcheck.report.plain import escape_controls, render_inline
from proofcheck.report.repairs import format_source
from proofcheck.workspace.checking import CheckedClaim
from proofcheck.workspace.claims import Claim

_UNCHECKED = dict.fromkeys(("symbolic", "adversarial", "pep"), Check(Outcome.NOT_APPLICABLE))
_MAX_SUMMARY_BYTES = 10**6  # GitHub discards a step's summary past 1 MiB


def format_json(
    checked_claims: Sequence[CheckedClaim], errors: Sequence[str] = (), warnings: Sequence[str] = ()
) -> str:
    """Return the output of `--format json`."""
    entries = [_encode_claim(checked) for checked in checked_claims]
    return json.dumps({"claims": entries, "errors": errors, "warnings": warnings}, indent=2)


def _encode_claim(checked: CheckedClaim) -> dict[str, Any]:
    claim, result = checked.claim, checked.result
    checks = _UNCHECKED if result is None else findings.get_checks(result)
    theorem = claim.reading and claim.reading.theorem
    required = {
        "id": claim.id,
        "file": claim.file,
        "line": claim.line,
        "verdict": checked.verdict,
        "expected": checked.expected,
        "checks": {name: check.outcome for name, check in checks.items()},
        "hypotheses": _encode_hypotheses(claim),
    }
    optional = {
        "column": claim.location and claim.location.column,
        "cell": claim.location and claim.location.cell,
        "theorem": theorem and {"title": theorem.title, "file": theorem.location.file, "line": theorem.location.line},
        "message": f"{claim.problem.location}: {claim.problem.message}"
        if claim.problem
        else "; ".join(list_doubts(checked)),
        "suggestion": get_suggestion(checked),
        "follows_from": checked.follows_from,
        "fault": checked.internal_error,
        "evidence": {name: check.detail for name, check in checks.items() if check.detail},
        **({} if result is None else _encode_result(result, claim.spelling)),
        "remarks": findings.list_remarks(checked),
    }
    return required | {name: value for name, value in optional.items() if value}


def _encode_hypotheses(claim: Claim) -> list[dict[str, Any]]:
    if claim.reading is not None or claim.lemma is None:
        return [asdict(hypothesis) for hypothesis in (claim.reading.hypotheses if claim.reading else ())]
    lines = describe_hypotheses(claim.lemma.statement.setting, claim.lemma.statement.claim)
    return [{"statement": line.text, "file": claim.file, "line": claim.line} for line in lines]


def _encode_result(result: Result, spelling: Mapping[str, str]) -> dict[str, Any]:
    constants = [_encode_constant(constant) for constant in result.constants or map(Constant, result.lemma.find)]
    certificate = result.certificate
    return {
        "constant": constants and constants[0],
        "constants": constants[1:] and constants,
        "some": {to_plain_name(parameter.name): _encode_formula(value) for parameter, value in result.some},
        "chosen": {to_plain_name(parameter.name): _encode_formula(value) for parameter, value in result.chosen},
        "statement": format_text(result.lemma.statement.claim),
        "counterexample": isinstance(certificate, Refuted) and render_inline(summarize_counterexample(certificate)),
        "repairs": [
            {"change": repair.change, "claim": format_source(repair.proved.statement.claim, spelling)}
            for repair in result.repairs
        ],
        "tightness": result.tightness,
        "unused": [format_text(hypothesis) for hypothesis in result.unused],
    }


def _encode_formula(formula: Node | None) -> str | None:
    with suppress(Unsupported):  # a formula that sympy's syntax cannot express is still in the report
        return None if formula is None else str(formula.number) if formula.op == "num" else format_closed_form(formula)
    return None


def _encode_constant(constant: Constant) -> dict[str, str | None]:
    lower, upper = (None if bound is None else str(bound) for bound in (constant.lower, constant.upper))
    name = to_plain_name(constant.find.parameter.name)
    return {"name": name, "lower": lower, "upper": upper, "closed_form": _encode_formula(constant.closed_form)}


def format_annotation(level: str, lines: Sequence[str], **properties: object) -> str:
    """Return one of GitHub's workflow commands. Nothing in a user's text can end it or start another."""

    def escape_text(value: str, extra_characters: str = "") -> str:
        return escape_controls(value).translate({ord(char): f"%{ord(char):02X}" for char in "%" + extra_characters})

    assignments = ",".join(f"{name}={escape_text(str(value), ':,')}" for name, value in properties.items())
    return f"::{level} {assignments}::{'%0A'.join(map(escape_text, lines))}"


def format_annotations(checked_claims: Sequence[CheckedClaim]) -> list[str]:
    """Return the output of `--format github`. GitHub shows ten annotations of a level, so causes precede effects."""
    lines = []
    for checked in sorted(
        checked_claims, key=lambda checked: (not checked.has_counterexample, bool(checked.follows_from))
    ):
        claim, diagnostic = checked.claim, make_diagnostic(checked)
        if diagnostic.severity is not Severity.NONE:
            place = claim.location
            span = {"col": place.column, "endColumn": place.end_column} if place and not place.cell else {}
            message = [*filter(None, [diagnostic.statement]), *diagnostic.details]
            title = f"{diagnostic.title}: {claim.id}"
            lines.append(
                format_annotation(diagnostic.severity, message, file=claim.file, line=claim.line, **span, title=title)
            )
    return [*lines, findings.format_summary(checked_claims)]


def format_job_summary(checked_claims: Sequence[CheckedClaim], messages: Sequence[tuple[str, str]] = ()) -> str:
    """Return Markdown for GITHUB_STEP_SUMMARY, with every annotation. `messages` are pairs of a level and a text."""
    from proofcheck.report.markdown import Markdown

    parts, size = [], 0
    for block in _list_summary_blocks(checked_claims, messages):
        parts.append(Markdown().render([block]) + "\n")
        size += len(parts[-1].encode(errors="replace"))
        if size > _MAX_SUMMARY_BYTES:
            parts[-1] = "The summary ends here, at GitHub's size limit. The step's log has the rest.\n"
            break
    return "".join(parts)


def _list_summary_blocks(
    checked_claims: Sequence[CheckedClaim], messages: Sequence[tuple[str, str]]
) -> Iterator[Block]:
    yield Heading(2, "proofcheck")
    yield make_paragraph(findings.format_summary(checked_claims) if checked_claims else "No claim was checked.")
    if messages:
        yield Items([[Strong(f"{level}:"), f" {message}"] for level, message in messages])
    if summaries := summarize_theorems(checked_claims):
        rows: list[list[Inline]] = [[[cell] for cell in asdict(summary).values()] for summary in summaries]
        yield TableBlock(("theorem", "location", "verdicts", "first error", "not checked"), rows)
        yield make_paragraph(SCOPE_NOTE)
    diagnostics = [make_diagnostic(checked) for checked in checked_claims]
    for severity in (Severity.ERROR, Severity.WARNING, Severity.NOTICE):
        for diagnostic in diagnostics:
            if diagnostic.severity is severity:
                yield Heading(3, f"{diagnostic.title}: {diagnostic.location}")
                statement: list[Inline] = [[Code(diagnostic.statement)]] if diagnostic.statement else []
                yield Items([*statement, *([line] for line in diagnostic.details)])
