"""Renders results as the protocol's diagnostics and hover text."""

import re
from collections.abc import Iterator
from pathlib import Path

from lsprotocol import types

from proofcheck.budget import raise_recursion_limit
from proofcheck.check.result import Verdict
from proofcheck.lsp.documents import OpenDocument
from proofcheck.report import plain
from proofcheck.report.diagnostic import Diagnostic, Severity
from proofcheck.report.lemma import describe_result
from proofcheck.store.digits import allow_long_integers
from proofcheck.workspace.checking import CheckedClaim

SOURCE = "proofcheck"

_MAX_HOVER_LINES = 120


def convert_diagnostic(document: OpenDocument, checked: CheckedClaim, diagnostic: Diagnostic) -> types.Diagnostic:
    claim, place = checked.claim, diagnostic.source_location
    if place is not None and place.file != claim.file:  # the cause lies in another file, which the message names
        place = claim.location
    summary, *other_lines = diagnostic.details or [diagnostic.statement]
    return types.Diagnostic(
        document.convert_range(place, place) if place else document.get_line_range(claim.line),
        "\n".join([f"{diagnostic.title}: {summary}", *other_lines]),
        _convert_severity(checked, diagnostic.severity),
        code=checked.verdict.value,
        source=SOURCE,
    )


def _convert_severity(checked: CheckedClaim, severity: Severity) -> types.DiagnosticSeverity:
    reading = checked.claim.reading
    if checked.verdict is Verdict.UNREAD and reading is not None and reading.is_inferred:
        return types.DiagnosticSeverity.Hint  # any document with display math is read, whatever its subject
    if severity is Severity.ERROR:
        return types.DiagnosticSeverity.Error
    return types.DiagnosticSeverity.Warning if severity is Severity.WARNING else types.DiagnosticSeverity.Information


@raise_recursion_limit()
@allow_long_integers()
def format_hover(checked: CheckedClaim, diagnostic: Diagnostic) -> types.MarkupContent:
    """Return the verdict, the reading, the hypotheses, and the proof or counterexample. All of it stays text."""
    lines = list(_list_hover_lines(checked, diagnostic))
    if lines[_MAX_HOVER_LINES:]:
        lines[_MAX_HOVER_LINES:] = [plain.escape_controls(f"... `proofcheck show {checked.claim.id}` prints the rest")]
    body = "\n".join(lines).strip("\n")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return types.MarkupContent(types.MarkupKind.Markdown, f"**{diagnostic.title}**\n\n{fence}text\n{body}\n{fence}")


def _list_hover_lines(checked: CheckedClaim, diagnostic: Diagnostic) -> Iterator[str]:
    claim = checked.claim
    if diagnostic.statement:
        yield f"read as: {diagnostic.statement}"
    if checked.verdict is Verdict.ASSUMED:
        yield "a definition or a hypothesis of the document"
    yield from diagnostic.details
    if claim.reading is not None and claim.reading.is_inferred and claim.reading.hypotheses:
        yield from ("", "Taken from the text:")
        for hypothesis in claim.reading.hypotheses:
            origin = f"{Path(hypothesis.file).name}:{hypothesis.line}" if hypothesis.line else "a convention"
            yield plain.escape_controls(f"  - {hypothesis.statement} ({origin})")
    yield from ("", *plain.render_lines(describe_result(checked)))
