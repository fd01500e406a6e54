"""Blocks as plain text, for a terminal."""

import unicodedata
from collections.abc import Iterable

from proofcheck.report.blocks import Block, Figure, Formula, Heading, Inline, Items, Paragraph, TableBlock


def escape_controls(text: str) -> str:
    """One line in which nothing can move the cursor, change a colour or reverse the order of what follows."""
    if text.isprintable():
        return text
    return "".join(
        " " if sign.isspace() else ascii(sign)[1:-1] if unicodedata.category(sign).startswith("C") else sign
        for sign in text
    )


def render_inline(parts: Inline) -> str:
    return escape_controls("".join(part if isinstance(part, str) else part.text for part in parts))


def render_lines(blocks: Iterable[Block]) -> list[str]:
    result: list[str] = []
    for block in blocks:
        match block:
            case Heading(_, text):
                result += ["", escape_controls(text)]
            case Paragraph(parts):
                result.append(render_inline(parts))
            case Items(items):
                result += [f"  - {render_inline(item)}" for item in items]
            case Formula(rows):
                result += [("      " if index else "    ") + render_inline([row]) for index, row in enumerate(rows)]
            case TableBlock(head, rows):
                result += align_columns([head, *([render_inline(cell) for cell in row] for row in rows)], indent="  ")
            case Figure():
                pass
    return result


def align_columns(rows: Iterable[Iterable[str]], indent: str = "") -> list[str]:
    cells = [list(row) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [(indent + "  ".join(map(str.ljust, row, widths, strict=False))).rstrip() for row in cells]
