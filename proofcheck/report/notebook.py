"""Lemmas, proofs and counterexamples as mathematics in Jupyter, and as a LaTeX document."""

from collections.abc import Sequence
from dataclasses import dataclass

from proofcheck.api.lemma import Lemma
from proofcheck.check.result import Result
from proofcheck.errors import InputError
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.report import latex, plain
from proofcheck.report.blocks import Block, Heading, Notation, make_paragraph
from proofcheck.report.lemma import describe_checked, describe_lemma, describe_statement
from proofcheck.report.markdown import Markdown
from proofcheck.workspace.checking import CheckedClaim
from proofcheck.workspace.claims import Claim


@dataclass(frozen=True, repr=False)
class Display:
    """Jupyter shows this as mathematics, and `print` as plain text."""

    blocks: Sequence[Block]

    def __repr__(self) -> str:
        return "\n".join(plain.render_lines(self.blocks)).strip()

    def _repr_markdown_(self) -> str:
        return Markdown(notebook=True).render(self.blocks)

    def latex(self) -> str:
        """A whole document, for pdflatex."""
        return latex.render_document(self.blocks)


def display(subject: Statement | Lemma | Result) -> Display:
    """A statement or a lemma as it is stated; a result with its checks, and its proof or counterexample."""
    if isinstance(subject, Statement):
        return Display(list(describe_statement(subject, Notation())))
    if isinstance(subject, Lemma):
        title = [make_paragraph(subject.title)] if subject.title else []
        return Display([Heading(2, subject.id), *title, *describe_lemma(subject, Notation())])
    if not isinstance(subject, Result):
        raise InputError(f"display(...) takes a statement, a lemma or a result, not {type(subject).__name__}")
    lemma = subject.lemma
    return Display(
        list(describe_checked(CheckedClaim(Claim(lemma.id, lemma.file, lemma.line, lemma), subject), figures=""))
    )
