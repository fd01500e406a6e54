"""An open document, and the conversion of positions and fixes into the protocol's terms."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from lsprotocol import types
from pygls.workspace import PositionCodec

from proofcheck.lsp.minimal_edit import narrow_replacement
from proofcheck.notes import SourceLocation
from proofcheck.report.diagnostic_fixes import Fix, Replacement, format_setting_comment
from proofcheck.workspace.claims import Claim

# What must stay first in a file: YAML front matter, or TeX's magic comments.
_FILE_HEADER = re.compile(r"---[ \t]*\n(?:.*\n)*?(?:---|\.\.\.)[ \t]*\n|(?:%[ \t]*[!&].*\n)*")
_LINE_PREFIX = re.compile(r"[ \t>]*")


@dataclass(frozen=True)
class OpenDocument:
    uri: str
    version: int | None
    text: str  # with "\n" for every line ending
    newline: str  # the line ending in the editor
    codec: PositionCodec

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def convert_position(self, line: int, column: int) -> types.Position:
        """Convert a 1-based line and column, counted in characters, to the units that the client counts in."""
        index = min(line, len(self.lines)) - 1
        return types.Position(index, self.codec.client_num_units(self.lines[index][: column - 1]))

    def convert_range(self, first: SourceLocation, last: SourceLocation) -> types.Range:
        return types.Range(
            self.convert_position(first.line, first.column), self.convert_position(last.line, last.end_column)
        )

    def get_line_range(self, line: int) -> types.Range:
        return types.Range(self.convert_position(line, 1), self.convert_position(line, len(self.text) + 1))

    def get_relation_range(self, claim: Claim) -> types.Range:
        """Return the range from the claim's left side to its right side, as far as these are known."""
        reading = claim.reading
        if reading is None:
            return self.get_line_range(claim.line)
        return self.convert_range(
            reading.left[0] if reading.left else reading.location,
            reading.right[1] if reading.right else reading.location,
        )

    def convert_fix(self, fix: Fix, claim: Claim) -> list[types.TextEdit]:
        """Return the edits for `fix` in this document, which holds `claim`."""
        edits = [self._convert_replacement(replacement) for replacement in fix.replacements]
        if fix.statements and claim.reading and claim.reading.display:
            edits.insert(0, self._insert_statements(claim.reading.display.line, claim.file, fix.statements))
        return edits

    def insert_infer_statement(self, file: str) -> types.TextEdit:
        """Return the edit that keeps this document's hypotheses inferred once it has setting comments."""
        header = _FILE_HEADER.match(self.text)
        return self._insert_statements(1 + (header[0].count("\n") if header else 0), file, ["infer"])

    def _convert_replacement(self, replacement: Replacement) -> types.TextEdit:
        first, last = replacement.first, replacement.last
        start, end = self._get_offset(first.line, first.column), self._get_offset(last.line, last.end_column)
        offsets, text = [0, end - start], replacement.text
        if replacement.old_text:
            *offsets, text = narrow_replacement(self.text[start:end], replacement.old_text, text)
        return types.TextEdit(types.Range(*(self._convert_offset(start + offset) for offset in offsets)), text)

    def _get_offset(self, line: int, column: int) -> int:
        return sum(len(text) + 1 for text in self.lines[: line - 1]) + column - 1

    def _convert_offset(self, offset: int) -> types.Position:
        return self.convert_position(self.text.count("\n", 0, offset) + 1, offset - self.text.rfind("\n", 0, offset))

    def _insert_statements(self, line: int, file: str, statements: Sequence[str]) -> types.TextEdit:
        position = self.convert_position(line, 1)
        prefix = _LINE_PREFIX.match(self.lines[position.line])
        comments = [f"{prefix[0] if prefix else ''}{format_setting_comment(file, text)}" for text in statements]
        return types.TextEdit(types.Range(position, position), "".join(text + self.newline for text in comments))
