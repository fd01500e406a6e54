"""Blocks as Markdown, for GitHub or for Jupyter. They differ in how they delimit mathematics and hold images."""

import re
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass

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
from proofcheck.report.latex import align_rows
from proofcheck.report.plain import escape_controls


def escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|$~&#]", r"\\\g<0>", escape_controls(text))


def make_anchor(heading: str) -> str:
    """The fragment by which GitHub knows a heading."""
    return re.sub(r"[^\w\- ]", "", escape_controls(heading).strip().lower()).replace(" ", "-")


def _escape_math(tex: str) -> str:
    # Both sites read < as the start of a tag before they look for mathematics.
    return tex.replace("<", r"\lt").replace(">", r"\gt")


@dataclass(frozen=True)
class Markdown:
    notebook: bool = False
    figures: str = ""  # on GitHub, what stands before a figure's name in the path of its file

    def render(self, blocks: Iterable[Block]) -> str:
        return "\n\n".join(map(self._render_block, blocks)) + "\n"

    def _render_block(self, block: Block) -> str:
        match block:
            case Heading(level, text):
                return f"{'#' * level} {escape_markdown(text)}"
            case Paragraph(parts):
                return self._render_line(parts)
            case Items(items):
                return "\n".join(f"- {self._render_line(item)}" for item in items)
            case Formula(rows):
                body = _escape_math(align_rows(rows))
                return f"$$\n{body}\n$$" if self.notebook else f"```math\n{body}\n```"
            case TableBlock(head, rows):
                cells = [
                    map(escape_markdown, head),
                    ["---"] * len(head),
                    *(map(self._render_inline, row) for row in rows),
                ]
                return "\n".join(f"| {' | '.join(row)} |" for row in cells)
            case Figure(name, caption, svg):
                data = f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
                return f"![{escape_markdown(caption)}]({data if self.notebook else f'{self.figures}{name}.svg'})"

    def _render_line(self, parts: Inline) -> str:
        """Text that opens a line must not be taken for a list, a rule or indented code."""
        return re.sub(r"^(?:[-+=]|(\d+)([.)]))", _escape_marker, self._render_inline(parts).strip())

    def _render_inline(self, parts: Inline) -> str:
        return "".join(map(self._render_part, parts))

    def _render_part(self, part: Part) -> str:
        match part:
            case StyledText(tex, _):
                return f"${_escape_math(tex)}$" if self.notebook else f"$`{_escape_math(tex)}`$"
            case Strong(text):
                return f"**{escape_markdown(text)}**"
            case Code(text):
                return (
                    f"<code>{escape_markdown(text)}</code>"
                    if re.search(r"[`|$]", text)
                    else f"`{escape_controls(text)}`"
                )
            case Link(text, target):
                return f"[{escape_markdown(text)}]({target})"
            case _:
                return escape_markdown(part)


def _escape_marker(opening: re.Match[str]) -> str:
    return f"{opening[1]}\\{opening[2]}" if opening[1] else f"\\{opening[0]}"
