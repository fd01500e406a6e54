"""The text of a file or of a notebook's cells, and locations in it."""

import json
import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from proofcheck.errors import InputError
from proofcheck.notes.limits import MAX_FILE_BYTES, MAX_NOTEBOOK_BYTES

_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?(\s*+:)?')
_RENDERED_CODE = re.compile(r"\s*%%(latex|markdown)\b")
_KEYWORDS = (
    r"(?:let|points?|define|assume|find|skip|reset|macros|choose|for some)\b|infer$|\S+ (?:is (?!an? )|minimi[sz]es )"
)
_UNICODE_SPACE = re.compile("[\xa0\u1680\u2000-\u200a\u202f\u205f\u3000]")
_ZERO_WIDTH = r"\u200b-\u200d\u2060\ufeff\xad"
STATEMENT_PREFIX = rf"%+[ \t{_ZERO_WIDTH}]*(?i:proofcheck)(?:[ \t{_ZERO_WIDTH}]*[:：]|[ \t]+(?=(?m:{_KEYWORDS})))"
BLOCK_OPENER = rf"<!--+[\s{_ZERO_WIDTH}]*(?i:proofcheck)(?![\w-])[ \t]*:?"
_COMMENT = re.compile(
    rf"(?P<comment>(?!{BLOCK_OPENER})<!--.*?(?:-->|$)|\\iffalse\b.*?(?:\\(?:fi|else)\b|$)|^(?:(?!<!--).)*?-->)|\\."
)
_TRAILING_COMMENT = re.compile(r"(?<!\\)(?:\\\\)*(%)")
TEX_SUFFIXES = (".tex", ".sty", ".cls", ".def", ".ltx", ".cfg", ".clo")
MARKDOWN_SUFFIXES = (".md", ".markdown", ".qmd", ".rmd", ".txt")


@dataclass(frozen=True)
class SourceLocation:
    """A span of one line. Lines, columns and cells count from 1, and `end_column` is just past the span."""

    file: str
    line: int
    column: int
    end_column: int
    text: str  # the line without its comments; in a notebook, the cell's line as it is displayed
    cell: int | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" + (f" (cell {self.cell})" if self.cell else "")


@dataclass(frozen=True)
class Problem:
    """Something that was not understood. The message names the token and the fix."""

    message: str
    location: SourceLocation
    fix: str = ""  # the setting statement that resolves it, if there is one
    is_fatal: bool = False  # part of the document was not read, so the check as a whole fails


class Unreadable(Exception):
    """A problem at these offsets in the source that is being read."""

    def __init__(self, message: str, start: int, end: int, fix: str = "") -> None:
        super().__init__(message)
        self.start, self.end, self.fix = start, end, fix


@dataclass(frozen=True)
class Source:
    path: Path
    text: str
    cell: int | None = None
    file_lines: tuple[int, ...] = ()  # for a cell: where each of its lines stands in the file

    @property
    def is_tex(self) -> bool:
        magic = _RENDERED_CODE.match(self.text) if self.cell else None
        return magic[1] == "latex" if magic else self.path.suffix.lower() in TEX_SUFFIXES

    @cached_property
    def normalized_text(self) -> str:
        """The text with every kind of space as a plain one, at equal offsets."""
        return _UNICODE_SPACE.sub(" ", self.text)

    @cached_property
    def _lines(self) -> tuple[list[int], list[str]]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))], self.text.split("\n")

    def locate(self, start: int, end: int) -> SourceLocation:
        starts, lines = self._lines
        row = bisect_right(starts, start) - 1
        column = start - starts[row] + 1
        end_column = max(column + 1, min(end - starts[row], len(lines[row])) + 1)
        line = self.file_lines[row] if self.file_lines else row + 1
        return SourceLocation(
            str(self.path), line, column, end_column, _remove_comments(lines[row], column - 1), self.cell
        )

    def create_problem(self, error: Unreadable) -> Problem:
        return Problem(str(error), self.locate(error.start, error.end), error.fix)


def _remove_comments(line: str, index: int) -> str:
    """Return `line` without the comments that do not contain `index`. The remaining characters keep their columns."""

    def blank_comment(match: re.Match[str]) -> str:
        return " " * len(match[0]) if match["comment"] and not match.start() <= index < match.end() else match[0]

    visible = _COMMENT.sub(blank_comment, line) if "--" in line or "\\iffalse" in line else line
    if percent := _TRAILING_COMMENT.search(visible, index + 1):
        visible = visible[: percent.start(1)]
    return line if visible == line else visible.rstrip()


def load_sources(path: Path, unsaved_text: str | None = None) -> list[Source]:
    """Return the text of `path`, or one text for each rendered cell of a notebook."""
    is_notebook = path.suffix.lower() == ".ipynb"
    limit = MAX_NOTEBOOK_BYTES if is_notebook else MAX_FILE_BYTES
    text = _read_text(path, limit) if unsaved_text is None else re.sub(r"^\ufeff|\r(?=\n)", "", unsaved_text)
    if len(text) > limit:
        raise InputError(f"{path}: the file is past the limit of {limit // 10**6} MB; split it")
    if "\0" in text:
        raise InputError(f"{path}: the file holds NUL bytes, so it is not UTF-8 text; save it as UTF-8")
    return _split_cells(path, text) if is_notebook else [Source(path, text)]


def _read_text(path: Path, limit: int) -> str:
    try:
        if not path.is_file():
            raise InputError(f"{path}: there is no such file; check the path")
        if path.stat().st_size > limit:
            raise InputError(f"{path}: the file is past the limit of {limit // 10**6} MB; split it")
        # TeX accepts any byte in a comment. In a formula, the replacement character makes the relation unread.
        return path.read_text("utf-8-sig", "replace" if path.suffix.lower() in TEX_SUFFIXES else "strict")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: byte {error.start + 1} is not UTF-8; save the file as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check its permissions") from None


def _split_cells(path: Path, text: str) -> list[Source]:
    notebook = Source(path, text)

    # The json module keeps no positions, so each string value is made to begin with its own offset.
    def prefix_offset(string: re.Match[str]) -> str:
        return string[0] if string[1] else f'"{string.start()} {string[0][1:]}'

    try:
        sources = []
        for number, cell in enumerate(json.loads(_JSON_STRING.sub(prefix_offset, text))["cells"], 1):
            stored = cell["source"]
            pieces = [piece.split(" ", 1) for piece in ([stored] if isinstance(stored, str) else stored)]
            body = "".join(piece for _, piece in pieces)
            cell_type = cell["cell_type"].partition(" ")[2]
            if not (pieces and (cell_type == "markdown" or (cell_type == "code" and _RENDERED_CODE.match(body)))):
                continue
            lines = [0]
            for offset, piece in pieces:
                line = notebook.locate(int(offset), int(offset)).line
                lines[-1:] = [line] * (piece.count("\n") + 1)
            sources.append(Source(path, body, number, tuple(lines)))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: the notebook is not valid JSON; save it again from Jupyter") from None
    except KeyError, TypeError, AttributeError, ValueError, RecursionError:
        raise InputError(f"{path}: this is not a notebook of format 4; save it again from Jupyter") from None
    if sum(len(source.text) for source in sources) > MAX_FILE_BYTES:
        raise InputError(f"{path}: the notebook's text is past the limit of {MAX_FILE_BYTES // 10**6} MB; split it")
    return sources
