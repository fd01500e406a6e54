"""Blocks as LaTeX that needs only amsmath and amssymb."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from proofcheck.printing.names import GREEK
from proofcheck.printing.symbols import StyledText
from proofcheck.report.blocks import Block, Code, Figure, Formula, Heading, Inline, Items, Paragraph, Strong, TableBlock
from proofcheck.report.plain import escape_controls

_SIGNS = (
    r"≤\le ≥\ge ≠\ne ≈\approx ∇\nabla ∂\partial ∈\in ∉\notin ∞\infty ·\cdot ×\times ‖\Vert ⟨\langle ⟩\rangle √\surd "
    r"Σ\Sigma ∑\Sigma →\to ↦\mapsto ∀\forall ⋯\cdots ⋆\star ℓ\ell ±\pm ℝ\mathbb{R} −- ⁻^- ′' << >> ||"
)
_MATH = {
    **{letter: "\\" + word for word, letter in GREEK.items()},
    **{raised: f"^{digit}" for digit, raised in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    **{pair[0]: pair[1:] for pair in _SIGNS.split()},
}
_TEXT = {
    **{sign: rf"\ensuremath{{{command}}}" for sign, command in _MATH.items()},
    **{sign: "\\" + sign for sign in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "[": "{[}",
    '"': "''",
    **{sign: sign for sign in "ŁłØøßÆæŒœ–—‘’“”…"},
}
_ACCENTED = re.compile("[A-Za-z][\u0300-\u0303\u0308\u030c]")
_PREAMBLE = r"""\documentclass{article}
\usepackage{amsmath,amssymb}
\addtolength{\textwidth}{4cm}\addtolength{\oddsidemargin}{-2cm}
\addtolength{\textheight}{4cm}\addtolength{\topmargin}{-2cm}
\setlength{\parindent}{0pt}\setlength{\parskip}{1ex}\sloppy
\begin{document}
"""


def align_rows(rows: Sequence[StyledText]) -> str:
    if len(rows) == 1:
        return rows[0].tex
    body = " \\\\\n".join((r"&\quad {} " if index else "& ") + row.tex for index, row in enumerate(rows))
    return f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}"


def render_document(blocks: Iterable[Block]) -> str:
    return _PREAMBLE + "".join(f"\n{text}\n" for text in map(_render_block, blocks) if text) + "\n\\end{document}\n"


def _escape_character(sign: str) -> str:
    if sign in _TEXT:
        return _TEXT[sign]
    is_latin = sign < "\u0180" and _ACCENTED.fullmatch(unicodedata.normalize("NFD", sign))
    return sign if sign.isascii() or is_latin else f"(U+{ord(sign):04X})"


def _escape_text(text: str) -> str:
    return "".join(map(_escape_character, escape_controls(text)))


def _render_math(tex: str) -> str:
    """A name's letters from other alphabets stand inside \\text."""
    return "".join(sign if sign.isascii() else _escape_character(sign) for sign in tex)


def _render_inline(parts: Inline) -> str:
    result = []
    for part in parts:
        match part:
            case StyledText(tex, _):
                result.append(rf"\({_render_math(tex)}\)")
            case Strong(text):
                result.append(rf"\textbf{{{_escape_text(text)}}}")
            case Code(text):
                result.append(rf"\texttt{{{_escape_text(text)}}}")
            case _:
                result.append(_escape_text(part if isinstance(part, str) else part.text))
    return "".join(result)


def _render_block(block: Block) -> str:
    match block:
        case Heading(level, text):
            return rf"\{'sub' * min(max(level - 2, 0), 2)}section*{{{_escape_text(text)}}}"
        case Paragraph(parts):
            return _render_inline(parts)
        case Items(items):
            return "\n".join(
                [r"\begin{itemize}", *(rf"\item {_render_inline(item)}" for item in items), r"\end{itemize}"]
            )
        case Formula(rows):
            return f"\\[\n{_render_math(align_rows(rows))}\n\\]"
        case TableBlock(_, rows):
            return _render_block(
                Items([[*row[0], ": ", *(part for cell in row[1:] for part in (*cell, " "))] for row in rows])
            )
        case Figure():
            return ""
