"""Everything about one claim: its section on a page, and what `show` prints."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from proofcheck.api.lemma import Lemma
from proofcheck.check.result import Proved, Refuted, Result, Verdict
from proofcheck.kernel.syntax.build import make_node, shift_index
from proofcheck.kernel.syntax.statement import Domain, Statement
from proofcheck.printing import describe_hypotheses, describe_meaning
from proofcheck.printing.symbols import StyledText
from proofcheck.report import findings
from proofcheck.report.blocks import (
    Block,
    Code,
    Heading,
    Inline,
    Items,
    Link,
    Notation,
    Paragraph,
    Strong,
    TableBlock,
    join_math,
    join_parts,
    make_compact_list,
    make_paragraph,
)
from proofcheck.report.counterexample import describe_counterexample
from proofcheck.report.diagnostic import list_doubts
from proofcheck.report.diagnostic_fixes import get_suggestion
from proofcheck.report.proof import describe_proof
from proofcheck.report.repairs import describe_repair
from proofcheck.workspace.checking import CheckedClaim
from proofcheck.workspace.internal_errors import INTERNAL_ERROR_LABEL


def describe_statement(statement: Statement, write: Notation) -> Iterator[Block]:
    lines = describe_hypotheses(statement.setting, statement.claim, spelling=write.spelling)
    if lines:
        yield make_paragraph(Strong("Hypotheses."))
        yield make_compact_list(lines)
    if meaning := describe_meaning(statement, write.spelling):
        yield make_paragraph(Strong("Symbols."))
        yield Items([line.parts for line in meaning])
    bounds = _format_index_bounds(statement.domain, write)
    yield make_paragraph(Strong("Claim."), *([" For every integer ", *join_parts(bounds), ":"] if bounds else []))
    yield write.format_formula(statement.claim)


def _format_index_bounds(domain: Domain, write: Notation) -> list[StyledText]:
    least = {variable: domain.get_lower_bound(variable) for variable in domain.variables}
    bounds = [write(make_node("ge", variable, value)) for variable, value in least.items()]
    alone = replace(domain, nonnegative=tuple(shift_index(variable, -value) for variable, value in least.items()))
    bounds += [write(make_node("ge", index, 0)) for index in domain.nonnegative if not alone.implies_nonnegative(index)]
    vanishing = [index for index in domain.nonzero if not alone.implies_nonnegative(shift_index(index, -1))]
    return bounds + [join_math(write(index), StyledText(r"\ne 0", "≠ 0")) for index in vanishing]


def describe_lemma(lemma: Lemma, write: Notation) -> Iterator[Block]:
    yield from describe_statement(lemma.statement, write)
    if lemma.find:
        expected = [part for find in lemma.find for part in (", ", f"the {find.direction} ", write(find.parameter))]
        yield make_paragraph(Strong("Find"), " ", *expected[1:], ".")
    if lemma.source:
        yield make_paragraph(Strong("Source."), f" {lemma.source}")
    if lemma.note:
        yield make_paragraph(Strong("Note."), f" {lemma.note}")


def describe_checked(
    checked: CheckedClaim, heading: str = "", links: Mapping[str, Link] | None = None, figures: str | None = None
) -> Iterator[Block]:
    """`links` lead to the lemmas that a proof may cite. Drawings are made if `figures` gives a stem for their names."""
    claim = checked.claim
    title = claim.lemma.title if claim.lemma else ""
    yield Heading(2, heading or claim.id)
    yield make_paragraph(Strong(f"{findings.format_verdict(checked).capitalize()}."), f" {title}" if title else "")
    if checked.internal_error:
        yield make_paragraph(
            Strong(f"{INTERNAL_ERROR_LABEL}:"), f" {checked.internal_error} ({findings.INTERNAL_ERROR_ADVICE})"
        )
    if claim.location and claim.location.text.strip():
        yield make_paragraph(Strong("As written."), " ", Code(claim.location.text.strip()))
    if claim.problem:
        yield make_paragraph(Strong("Not understood."), f" {claim.problem.location}: {claim.problem.message}")
    yield from _describe_reading(checked)
    yield from describe_result(checked, links, figures)


def _describe_reading(checked: CheckedClaim) -> Iterator[Block]:
    """Yield what limits the verdict on a relation of a document, and the source of each inferred hypothesis."""
    reading = checked.claim.reading
    if reading is None:
        return
    if doubts := list_doubts(checked):
        yield make_paragraph("It fails as it was read, but that reading is in doubt:")
        yield Items([[doubt] for doubt in doubts])
    if checked.follows_from:
        yield make_paragraph(Strong("Cause."), f" It would hold if {checked.follows_from} did.")
    if suggestion := get_suggestion(checked):
        yield make_paragraph(Strong("Setting that would resolve it:"), " ", Code(suggestion))
    if checked.verdict is Verdict.ASSUMED:
        yield make_paragraph("The document states this as a definition or a hypothesis, and it was taken as one.")
    if reading.is_inferred and reading.hypotheses and checked.result is not None:
        rows: list[list[Inline]] = [
            [
                [Code(hypothesis.statement)],
                ["a convention" if hypothesis.line is None else f"{hypothesis.file}:{hypothesis.line}"],
            ]
            for hypothesis in reading.hypotheses
        ]
        yield TableBlock(("read from the document", "source"), rows)


def describe_result(
    checked: CheckedClaim, links: Mapping[str, Link] | None = None, figures: str | None = None
) -> Iterator[Block]:
    """The claim as it was understood, the checks, and the proof or the counterexample with its repairs."""
    result, write = checked.result, Notation(checked.claim.spelling)
    if result is None:
        return
    yield from describe_lemma(result.lemma, write)
    rows: list[list[Inline]] = [
        [[name], [check.outcome], [check.detail]] for name, check in findings.get_checks(result).items()
    ]
    yield TableBlock(("check", "outcome", "evidence"), rows)
    if notes := _list_notes(checked, result, write):
        yield Items(notes)
    yield from _describe_certificate(result, write, links, figures)
    for repair in result.repairs:
        yield make_paragraph(
            Strong("Repair:"), " it is proved ", *describe_repair(repair, result.lemma.statement, write), ":"
        )
        yield write.format_formula(repair.proved.statement.claim)


def _list_notes(checked: CheckedClaim, result: Result, write: Notation) -> list[Inline]:
    notes: list[Inline] = [[Strong("Constant:"), " ", *words] for words in findings.describe_constants(result, write)]
    for label, values in (("Holds with:", result.some), ("Chosen:", result.chosen)):
        notes += (
            [[Strong(label), " ", *join_parts([write(make_node("eq", *pair)) for pair in values])]] if values else []
        )
    notes += [[Strong("Tightness:"), f" {result.tightness}"]] if result.tightness else []
    notes += [[Strong("Hypotheses:"), " ", *findings.describe_unused(result, write)]] if result.unused else []
    return notes + [
        [Strong("Remark:"), f" {remark}"]
        for remark in findings.list_remarks(checked)
        if remark not in list_doubts(checked)
    ]


def _describe_certificate(
    result: Result, write: Notation, links: Mapping[str, Link] | None, figures: str | None
) -> Iterator[Block]:
    results_so_far = result.certificate
    if isinstance(results_so_far, Proved):
        yield Paragraph([Strong("Proof"), " at that constant." if result.lemma.find else ""])
        yield from describe_proof(results_so_far.statement, results_so_far.proof, write, links)
    elif isinstance(results_so_far, Refuted):
        yield make_paragraph(Strong("Counterexample"))
        yield from describe_counterexample(results_so_far, figures)
