"""Blocks as HTML. Mathematics becomes MathML, which browsers typeset with no script, font download or network."""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from html import escape
from typing import assert_never

from latex2mathml.converter import convert

from proofcheck.printing.symbols import StyledText
from proofcheck.report.blocks import (
    Block,
    Code,
    Figure,
    Formula,
    Heading,
    Inline,
    Items,
    Link,
    Paragraph,
    Part,
    Strong,
    TableBlock,
)
from proofcheck.report.plain import escape_controls

_ROOT_TAG = re.compile(r"<math[^>]*>")
_BREAK_TOKEN = re.compile(
    r"(?P<opener>[{(\[]|\\l(?:angle|[vV]ert))|(?P<closer>[})\]]|\\r(?:angle|[vV]ert))"
    r"|(?P<operator> (?:[-+=<>]|\\[lg]e) )"
)
_NON_ASCII_ENTITY = re.compile(r"&#x0*([89A-F][0-9A-F]|[1-9A-F][0-9A-F]{2,});", re.IGNORECASE)
# A bar or an angle bracket is neither stretched nor spaced like a binary operator unless \left or \right asks for it.
_PLAIN_FENCE = re.compile(r'<m[io](?: (?:stretchy|fence)="false")*>([‖|⟨⟩∇∂])</m[io]>')


def escape_text(text: str) -> str:
    return escape(escape_controls(text))


@lru_cache(maxsize=4096)
def render_math(tex: str, is_display: bool = False) -> str:
    """Return `tex`, which the printer generated, as a MathML element."""
    markup = _NON_ASCII_ENTITY.sub(lambda match: chr(int(match[1], 16)), convert(tex))
    markup = _PLAIN_FENCE.sub(r'<mo stretchy="false" lspace="0" rspace="0">\1</mo>', markup)
    return _ROOT_TAG.sub('<math displaystyle="true">' if is_display else "<math>", markup, count=1)


def _render_terms(tex: str) -> Iterator[str]:
    """Yield one element for each top-level term, because MathML does not break lines by itself."""
    depth = start = 0
    for token in _BREAK_TOKEN.finditer(tex):
        depth += bool(token["opener"]) - bool(token["closer"])
        if token["operator"] and not depth:
            yield render_math("{}" * bool(start) + tex[start : token.start()], True)
            start = token.start()
    yield render_math("{}" * bool(start) + tex[start:], True)


def render_blocks(blocks: Iterable[Block], targets: Mapping[str, str]) -> str:
    """Return `blocks` as HTML. `targets` maps the targets of links into Markdown pages to fragments of this page."""
    return "\n".join(_render_block(block, targets) for block in blocks)


def render_inline(parts: Inline, targets: Mapping[str, str]) -> str:
    return "".join(_render_part(part, targets) for part in parts)


def _render_block(block: Block, targets: Mapping[str, str]) -> str:
    match block:
        case Heading(level, text):
            return f"<h{level + 1}>{escape_text(text)}</h{level + 1}>"
        case Paragraph(parts):
            return f"<p>{render_inline(parts, targets)}</p>"
        case Items(items):
            return f"<ul>{''.join(f'<li>{render_inline(item, targets)}</li>' for item in items)}</ul>"
        case Formula(rows):
            return f'<div class="formula">{"".join(_render_terms(" ".join(row.tex for row in rows)))}</div>'
        case TableBlock(head, rows):
            header = "".join(f'<th scope="col">{escape_text(title)}</th>' for title in head)
            cells = ("".join(f"<td>{render_inline(cell, targets)}</td>" for cell in row) for row in rows)
            body = "".join(f"<tr>{row}</tr>" for row in cells)
            return f'<div class="table"><table><thead><tr>{header}</tr></thead><tbody>{body}</tbody></table></div>'
        case Figure(_, caption, svg):
            source = f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
            return f'<figure><img src="{source}" alt="{escape_text(caption)}"></figure>'
        case _:
            assert_never(block)


def _render_part(part: Part, targets: Mapping[str, str]) -> str:
    match part:
        case StyledText():
            return render_math(part.tex)
        case Strong(text):
            return f"<strong>{escape_text(text)}</strong>"
        case Code(text):
            return f"<code>{escape_text(text)}</code>"
        case Link(text, target):
            return f'<a href="{escape(targets.get(target, target))}">{escape_text(text)}</a>'
        case _:
            return escape_text(part)
