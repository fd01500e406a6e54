"""What a page is made of. A layout is written once in these, and each format renders and escapes them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from proofcheck.kernel.syntax.build import make_zero_like
from proofcheck.kernel.syntax.node import COMPARISONS, Node
from proofcheck.printing import Line, format_tex, format_text
from proofcheck.printing.styles import TEXT, Style
from proofcheck.printing.symbols import StyledText

_WIDTH = 66  # in characters; mathematics of that length fits a page
_SHORT = 14


@dataclass(frozen=True)
class Strong:
    text: str


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Link:
    text: str
    target: str  # of our own making, never users' text


type Part = str | StyledText | Strong | Code | Link
type Inline = Sequence[Part]


@dataclass(frozen=True)
class Heading:
    level: int
    text: str


@dataclass(frozen=True)
class Paragraph:
    parts: Inline


@dataclass(frozen=True)
class Items:
    items: Sequence[Inline]


@dataclass(frozen=True)
class Formula:
    """Displayed mathematics. The rows after the first continue it."""

    rows: Sequence[StyledText]


@dataclass(frozen=True)
class TableBlock:
    head: Sequence[str]
    rows: Sequence[Sequence[Inline]]


@dataclass(frozen=True)
class Figure:
    name: str  # for its file, and unique on its page
    caption: str
    svg: str


type Block = Heading | Paragraph | Items | Formula | TableBlock | Figure


def make_paragraph(*parts: Part) -> Paragraph:
    return Paragraph(parts)


def join_parts(items: Sequence[Part], between: str = ", ") -> list[Part]:
    return [part for item in items for part in (between, item)][1:]


def make_compact_list(lines: Sequence[Line]) -> Items:
    """A list of hypotheses or choices, in which the short formulas share the last item."""
    short = [line for line in lines if len(line.parts) == 1 and len(line.text) <= _SHORT]
    shared = [join_parts([line.parts[0] for line in short])] if short else []
    return Items([*(line.parts for line in lines if line not in short), *shared])


def format_count(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def format_sign(name: str) -> StyledText:
    return StyledText(Style(is_tex=True).format_sign(name), TEXT.format_sign(name))


def join_math(*pieces: StyledText) -> StyledText:
    return StyledText(" ".join(piece.tex for piece in pieces), " ".join(piece.text for piece in pieces))


@dataclass(frozen=True)
class Notation:
    """Writes trees with an author's own spelling of the names."""

    spelling: Mapping[str, str] | None = None

    def __call__(self, node: Node) -> StyledText:
        return StyledText(format_tex(node, self.spelling), format_text(node))

    def format_formula(self, node: Node, *after: StyledText) -> Formula:
        """A scalar or a comparison, broken between its terms into rows that fit a page."""
        whole = join_math(self(node), *after)
        if _measure_width(whole) <= _WIDTH:
            return Formula([whole])
        if node.op in COMPARISONS:
            first, *others = self._format_terms(node.args[1])
            rows = _fill_rows(self._format_terms(node.args[0])) + _fill_rows(
                [join_math(format_sign(node.op), first), *others]
            )
        elif node.op == "expect" and node.args[0].op == "add":
            first, *others = self._format_terms(node.args[0])
            rows = _fill_rows([join_math(StyledText(r"\mathbb{E}\Big[", "E["), first), *others])
            rows[-1] = join_math(rows[-1], StyledText(r"\Big]", "]"))
        else:
            rows = _fill_rows(self._format_terms(node))
        return Formula([*rows[:-1], join_math(rows[-1], *after)])

    def _format_terms(self, node: Node) -> list[StyledText]:
        terms: list[Node] = []
        while node.op == "add":
            node, terms = node.args[0], [*node.args[1:], *terms]
        # Printed after a 0, a term has the sign and the brackets that it needs in a sum.
        later = [self(Node("add", (make_zero_like(term), term))) for term in terms]
        return [self(node), *(StyledText(piece.tex[2:], piece.text[2:]) for piece in later)]


def _measure_width(piece: StyledText) -> int:
    return sum(sign not in "_^{}" for sign in piece.text)


def _fill_rows(terms: Sequence[StyledText]) -> list[StyledText]:
    rows = [terms[0]]
    for term in terms[1:]:
        rows[-1:] = (
            [join_math(rows[-1], term)]
            if _measure_width(rows[-1]) + _measure_width(term) < _WIDTH
            else [rows[-1], term]
        )
    return rows
