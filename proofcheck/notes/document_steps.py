"""A document as a list of steps in reading order, each with the macros that are in force there."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from proofcheck.errors import InputError
from proofcheck.notes.document_model import Hypothesis, Reading, SourceRange
from proofcheck.notes.limits import MAX_STATEMENTS
from proofcheck.notes.parse.chains import Link
from proofcheck.notes.parse.formula import locate_side, tokenize_formula
from proofcheck.notes.scan.include_resolver import IncludeResolver
from proofcheck.notes.scan.macro_folding import collect_macro_patterns
from proofcheck.notes.scan.macros import Macros
from proofcheck.notes.scan.scanner import Directive, Display, Prose
from proofcheck.notes.scan.source import Problem, Source, SourceLocation
from proofcheck.notes.scan.tokens import Token, Tokens

_MAX_STATEMENT_LENGTH = 10 * MAX_STATEMENTS
_STATEMENT = re.compile(r"\s*+(?:[-*]\s+)?((?:\\%|[^%])*+)")
_TRANSIENT = re.compile(r"(?:find|choose|for\s+some|(?:assume|suppose)\s+(?:here|at\s+this\s+step))\b", re.IGNORECASE)
_COMMENT_MARKS = re.compile(r"\s*(?:%+\s*proofcheck\s*:?|<!--+\s*proofcheck\s*:?)?(.*?)(?:--+>)?\s*", re.IGNORECASE)
_POSITION = re.compile(r"at\s+(\S+?):?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Comment:
    """One statement of a setting, at `text[start:end]`."""

    source: Source
    text: str
    start: int
    end: int
    macros: Macros

    @property
    def statement(self) -> str:
        return self.text[self.start : self.end]

    @property
    def keyword(self) -> str:
        """The statement in lowercase, to compare with `reset`, `skip` and `infer`."""
        return self.statement.lower()

    @property
    def location(self) -> SourceLocation:
        return self.source.locate(self.start, self.end)

    @property
    def is_transient(self) -> bool:
        """Whether it holds for the next display only."""
        return bool(_TRANSIENT.match(self.statement))

    @cached_property
    def hypothesis(self) -> Hypothesis:
        return Hypothesis(self.statement, self.location.file, self.location.line)


@dataclass(frozen=True, eq=False)
class DisplayStep:
    source: Source
    text: str
    spans: tuple[tuple[int, int], ...]
    macros: Macros
    comments: tuple[Comment, ...]  # inside the display

    @property
    def location(self) -> SourceLocation:
        return self.source.locate(*self.spans[0])

    @cached_property
    def macro_patterns(self) -> dict[str, str]:
        return dict(collect_macro_patterns(" ".join(self.text[start:end] for start, end in self.spans), self.macros))

    def parse_tokens(self) -> list[Token]:
        return tokenize_formula(self.text, self.spans, self.macros)

    def locate_link(self, link: Link) -> Reading:
        """Return a reading that has only the source ranges of `link`."""
        left, sign, right = link
        place, ranges = self.source.locate(sign.start, sign.end), [self._locate_side(side) for side in (left, right)]
        return Reading("", place, display=self.location, left=ranges[0], right=ranges[1])

    def _locate_side(self, side: Tokens) -> SourceRange | None:
        span = locate_side(self.text, side, self.macros)
        return span and (self.source.locate(span[0], span[0] + 1), self.source.locate(span[1] - 1, span[1]))


@dataclass(frozen=True, eq=False)
class ProseStep:
    source: Source
    text: str
    start: int
    end: int
    macros: Macros | None  # None for white space and for packages, whose definitions need no snapshot


@dataclass(frozen=True)
class UnreadStep:
    """A relation that the scanner could not read or, with `is_omission`, text that may hold hypotheses."""

    problem: Problem
    is_omission: bool


type Step = Comment | DisplayStep | ProseStep | UnreadStep


def _make_comment(source: Source, text: str, start: int, end: int, macros: Macros) -> Iterator[Comment]:
    match = _STATEMENT.match(text, start, end)
    statement = match[1].rstrip().rstrip(".;") if match else ""
    if len(statement) > _MAX_STATEMENT_LENGTH:
        limit = f"the limit of {_MAX_STATEMENT_LENGTH} characters"
        raise InputError(f"{source.locate(start, end)}: the statement is past {limit}; split it")
    if match and statement and not statement.startswith("#"):
        yield Comment(source, text, match.start(1), match.start(1) + len(statement), macros)


def collect_steps(walker: IncludeResolver, sources: list[Source]) -> list[Step]:
    steps: list[Step] = []
    for source, text, event in walker.walk(sources, with_prose=True):
        match event:
            case Prose(start, end):
                is_typeset = source.path.suffix not in (".sty", ".cls") and not text[start:end].isspace()
                steps.append(ProseStep(source, text, start, end, walker.macros.take_snapshot() if is_typeset else None))
            case Directive(start, end):
                steps += _make_comment(source, text, start, end, walker.macros.take_snapshot())
            case Display(spans, directives):
                macros = walker.macros.take_snapshot()
                inner = (
                    one for span in directives for one in _make_comment(source, text, span.start, span.end, macros)
                )
                steps.append(DisplayStep(source, text, spans, macros, tuple(inner)))
            case Problem():
                steps.append(UnreadStep(event, is_omission=True))
            case _:
                steps.append(UnreadStep(source.create_problem(event), is_omission=False))
    return steps


@dataclass(frozen=True)
class SettingBlock:
    """The statements of a setting file under one `at`. `position` is None before the first."""

    position: Comment | None
    comments: list[Comment]


def read_setting_file(walker: IncludeResolver, path: Path) -> list[SettingBlock]:
    """Read one statement from each line. The comment marks that `init` prints around them are optional."""
    blocks = [SettingBlock(None, [])]
    for source in walker.load(path):
        text = source.normalized_text
        for line in re.finditer(r"[^\n]+", text):
            bare = _COMMENT_MARKS.fullmatch(text, *line.span())
            for comment in _make_comment(source, text, *(bare.span(1) if bare else line.span()), Macros()):
                if position := _POSITION.fullmatch(text, comment.start, comment.end):
                    blocks.append(SettingBlock(Comment(source, text, *position.span(1), comment.macros), []))
                else:
                    blocks[-1].comments.append(comment)
    return blocks
