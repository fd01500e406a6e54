"""Verdicts for a terminal. A failure is laid out like a compiler's error."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from proofcheck.check.result import Verdict
from proofcheck.report import findings, plain
from proofcheck.report.diagnostic import Diagnostic, Severity, make_diagnostic
from proofcheck.report.diagnostic_summary import SCOPE_NOTE, summarize_theorems
from proofcheck.report.plain import escape_controls
from proofcheck.workspace.checking import CheckedClaim, compute_exit_status

if TYPE_CHECKING:
    from proofcheck.notes import SourceLocation

_COLOURS = {0: "32", 1: "1;31", 3: "1;33"}  # by exit status
_MAX_EXCERPT_WIDTH = 160
_MAX_STATEMENT_WIDTH = 100


@dataclass(frozen=True)
class Terminal:
    colour: bool = False

    def format_report(
        self, checked_claims: Sequence[CheckedClaim], verbose: bool = False, brief: bool = False
    ) -> list[str]:
        """Return the whole output for claims that are all final."""
        output = OrderedOutput(self, verbose, brief)
        lines = [line for index, checked in enumerate(checked_claims) for line in output.add_update(index, checked)]
        return lines + output.format_summary(checked_claims)

    def format_failure(self, checked: CheckedClaim, with_notes: bool = True) -> list[str]:
        """Without `with_notes`, return only the first lines, which do not change when repairs are found."""
        diagnostic = make_diagnostic(checked)
        lines = [self._format_headline(diagnostic, checked.exit_status)]
        if diagnostic.source_location is not None:
            lines += _format_excerpt(diagnostic.source_location)
        if diagnostic.statement:
            lines.append(f"   {'= read as:' if diagnostic.source_location else '| '} {diagnostic.statement}")
        return lines + [f"   = {line}" for line in (diagnostic.details if with_notes else diagnostic.evidence)]

    def format_success(self, checked: CheckedClaim, brief: bool) -> list[str]:
        diagnostic = make_diagnostic(checked)
        if brief and diagnostic.severity is Severity.NONE:
            return []
        place = diagnostic.source_location
        statement = (diagnostic.statement or escape_controls(place.text.strip())) if place else ""
        headline = f"{self._format_headline(diagnostic, 0)}  {_truncate_text(statement, _MAX_STATEMENT_WIDTH - 1)}"
        return [headline.rstrip(), *(f"   = {line}" for line in diagnostic.details)]

    def apply_colour(self, text: str, status: int) -> str:
        return f"\x1b[{_COLOURS[status]}m{text}\x1b[0m" if self.colour else text

    def _format_headline(self, diagnostic: Diagnostic, status: int) -> str:
        return f"{self.apply_colour(diagnostic.title, status)}: {diagnostic.location}"


class OrderedOutput:
    """Converts updates that arrive in any order into lines in the claims' order, each as early as possible.

    With `brief`, the claims that are proved as expected are only counted.
    """

    def __init__(self, terminal: Terminal, verbose: bool = False, brief: bool = False) -> None:
        self._terminal, self._verbose, self._brief = terminal, verbose, brief
        self._pending: dict[int, tuple[CheckedClaim, bool]] = {}
        self._next_index = 0
        self._emitted_count = 0  # lines of the claim at `_next_index`
        self._previous_line = ""

    def add_update(self, index: int, checked: CheckedClaim, is_final: bool = True) -> list[str]:
        """Return the lines that can be printed now."""
        self._pending[index] = checked, is_final
        lines: list[str] = []
        while self._next_index in self._pending:
            checked, is_final = self._pending.pop(self._next_index)
            claim_lines = self._format_claim(checked, is_final)
            lines += claim_lines[self._emitted_count :]
            self._emitted_count = 0 if is_final else len(claim_lines)
            self._next_index += is_final
        return self._collapse_blank_lines(lines)

    def format_summary(self, checked_claims: Sequence[CheckedClaim]) -> list[str]:
        """Return the summary by theorem, if there are theorems, and the totals."""
        lines = [""]
        for summary in summarize_theorems(checked_claims):
            lines.append(escape_controls(f"{summary.title} ({summary.location}): {summary.counts}"))
            for label, value in (("first error", summary.first_error), ("not checked", summary.unchecked)):
                lines += [escape_controls(f"   = {label}: {value}")] if value else []
        lines += [SCOPE_NOTE, ""] if lines[1:] else []
        lines.append(
            self._terminal.apply_colour(findings.format_summary(checked_claims), compute_exit_status(checked_claims))
        )
        return self._collapse_blank_lines(lines)

    def _format_claim(self, checked: CheckedClaim, is_final: bool) -> list[str]:
        if not is_final:
            return ["", *self._terminal.format_failure(checked, with_notes=False)]
        if checked.verdict in (Verdict.PROVED, Verdict.ASSUMED) and not checked.exit_status:
            lines = self._terminal.format_success(checked, self._brief)
        else:
            lines = ["", *self._terminal.format_failure(checked), ""]
        if self._verbose and checked.result is not None:
            from proofcheck.report.lemma import describe_result

            lines += [*(f"   {line}" for line in plain.render_lines(describe_result(checked))), ""]
        return lines

    def _collapse_blank_lines(self, lines: Iterable[str]) -> list[str]:
        kept_lines = []
        for line in lines:
            if line or self._previous_line:
                kept_lines.append(line)
            self._previous_line = line
        return kept_lines


def _truncate_text(text: str, width: int) -> str:
    return text if len(text) <= width else text[:width] + "…"


def _format_excerpt(place: SourceLocation) -> list[str]:
    line, start, end = place.text, place.column - 1, place.end_column - 1
    before, marked, after = (
        escape_controls(part) for part in (line[:start].lstrip(), line[start:end], line[end:].rstrip())
    )
    before = before if len(before) <= _MAX_EXCERPT_WIDTH else "…" + before[-_MAX_EXCERPT_WIDTH:]
    marked, after = (_truncate_text(part, _MAX_EXCERPT_WIDTH) for part in (marked, after))
    return [f"   |  {before}{marked}{after}", f"   |  {' ' * len(before)}{'^' * max(1, len(marked))}"]
