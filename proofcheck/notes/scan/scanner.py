"""The events of a source, and the scanning of displays and setting statements that LaTeX and Markdown share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from proofcheck.notes.limits import MAX_DISPLAYS, MAX_FORMULA_TOKENS
from proofcheck.notes.scan.definitions import DEFINERS, find_argument, read_definition
from proofcheck.notes.scan.macros import Macros
from proofcheck.notes.scan.source import BLOCK_OPENER, STATEMENT_PREFIX, Unreadable

ENVIRONMENTS = (
    r"(?:equation|align|alignat|flalign|x?xalignat|gather|multline|eqnarray|displaymath|dmath|dgroup|IEEEeqnarray"
    r"|empheq|numcases|subeqnarray)\*?"
)
_LINE_STATEMENT = rf"{STATEMENT_PREFIX}(?P<line>[^\n]*)"
_PRICE = r"\d[^$\n]*\s\$"  # in "costs $5 and $x$", the first sign opens nothing
_INLINE_MATH = (
    rf"\$(?!{_PRICE}[^\s$])(?:(?!<!--|{DEFINERS})[^$\n%`\\]|(?!{DEFINERS})\\[^\n\[])++\$"
    r"(?=[^$]|\$\$|\$[^$\n]+\$(?!\$)|\Z)"
)
SHARED_PATTERN = (
    rf"{_LINE_STATEMENT}|(?P<block>{BLOCK_OPENER})|(?P<definer>{DEFINERS})"
    rf"|\\begin\s*\{{(?P<environment>[^{{}}\n]{{1,100}})\}}|(?P<opener>\$\$|\\\[)|{_INLINE_MATH}"
)
CODE_ENVIRONMENTS = re.compile(r"(?:[BL]?[vV]erbatim|comment|lstlisting|minted|filecontents)\*?")
RELATION_SIGN = re.compile(
    r"[=<>≤≥⩽⩾≦≧≠]|&(?:[lg][et]|ne|#\w+);|\\(?:[lgn]eq?q?|[lg]eqslant|[lg]t|(?:prec|succ)(?:eq)?)(?![A-Za-z])"
)
OPENS_DISPLAY = re.compile(rf"\s*(?:\\begin\s*\{{{ENVIRONMENTS}\}}|\\\[|\$\$|\\equation|\\align)")
_CLOSES_DISPLAY = re.compile(rf"\\end\s*\{{{ENVIRONMENTS}\}}|\\\]|\$\$")
_CLOSERS = {"$$": r"\$\$", "\\[": r"\\\]", "\\\\[": r"\\\\\]"}
_BRACED = re.compile(r"\\[A-Za-z]+|\\.|%[^\n]*|\{(?:[^{}]|\{[^{}]*+\})*+\}")
_PROSE = re.compile(r"\$|(?<!\w)(?:[^\W\d_]{2,}+,? ){2}[^\W\d_]{2}|\n[ \t]*\n[ \t]*[^\W\d_]{2,}+[,:.\s]")
_SPACED_SIGN = re.compile(r"[=≤≥]|[\\&][lg]e|[<>] ")
_INNER_STATEMENT = re.compile(_LINE_STATEMENT)
_RUNAWAY = rf"{BLOCK_OPENER}|\n#+ |\\(?:sub)*section\b"
_CONTINUATION = re.compile(
    r"\s*(\$\$|\\\[)(?=(?:\s|&|\\q?quad|\\[,;! ])*+"
    r"(?:[+=>≤≥]|<(?![^<>$]*,[^<>$]*>)|-(?:(?!\\[lg]e(?:q|qslant|qq)?\b|\\[lg]t\b)[^=<>≤≥$]){0,2000}?(?:\$\$|\\\])"
    r"|\\(?:[lg]eq?|[lg]eqslant|overset|stackrel)(?![A-Za-z])))"
)
_LEADING_DEFINER = re.compile(rf"(?:\s|%[^\n]*|\\require\{{\w+\}})*+({DEFINERS})")
_LATER_DEFINER = re.compile(rf"({DEFINERS})|%[^\n]*|\\.")


@dataclass(frozen=True)
class Directive:
    """One statement of a setting."""

    start: int
    end: int


@dataclass(frozen=True)
class Display:
    spans: tuple[tuple[int, int], ...]  # several, where one formula continues over adjacent displays
    directives: tuple[Directive, ...] = ()


@dataclass(frozen=True)
class Prose:
    """Typeset text outside displays, with its markup and inline mathematics."""

    start: int
    end: int


@dataclass(frozen=True)
class Include:
    name: str
    suffix: str  # tried first, after `name`
    start: int
    end: int
    directory: str | None = None  # prefixed to `name`, and searched by the includes of that file
    is_relative: bool = False  # `directory` starts from that of the enclosing import
    part: Literal["all", "body", "preamble"] = "all"


@dataclass(frozen=True)
class Omission:
    """Text that may hold hypotheses or claims, and was not read."""

    message: str
    start: int
    end: int


type Event = Directive | Display | Prose | Include | Omission | Unreadable


class Scanner(ABC):
    """One lazy pass over a text. At each event, `macros` holds the definitions that are in force there."""

    pattern: re.Pattern[str]
    is_tex: bool

    def __init__(self, text: str, macros: Macros) -> None:
        self.text, self.macros = text, macros
        self.offset = 0
        self._prose_start = 0
        self._absent_closers: set[str] = set()
        self._display_count = 0

    def __iter__(self) -> Iterator[Event]:
        while match := self.pattern.search(self.text, self.offset):
            self.offset = match.end()
            if match.lastgroup:
                yield from self.scan_match(match)
        self.offset = len(self.text)
        yield from self.skip_from(self.offset)

    @abstractmethod
    def scan_match(self, match: re.Match[str]) -> Iterator[Event]:
        """Yield the events that begin with this match of `pattern`, and move `offset` past them."""

    def skip_from(self, start: int) -> Iterator[Event]:
        """Yield the prose that is pending before `start`. The text from `start` to `offset` is not prose."""
        prose_start, self._prose_start = self._prose_start, self.offset
        if prose_start < start:
            yield Prose(prose_start, start)

    def scan_shared(self, match: re.Match[str]) -> Iterator[Event]:
        """Scan a match of `SHARED_PATTERN`."""
        if match["line"] is not None:
            yield from self.skip_from(match.start())
            yield Directive(*match.span("line"))
        elif match["block"]:
            yield from self._scan_block(match)
        elif match["definer"]:
            yield from self.skip_from(match.start())
            self.offset = self._prose_start = read_definition(
                self.macros, match[0], self.text, self.offset, self.is_tex
            )
        elif name := match["environment"]:
            if CODE_ENVIRONMENTS.fullmatch(name):
                yield from self.skip_environment(match, name)
            elif re.fullmatch(ENVIRONMENTS, name):
                yield from self.emit_display(match, self.find_display(match, format_closer(name), match.start()))
            elif OPENS_DISPLAY.match(self.macros.environments.get(name, "")):
                yield from self.emit_display(match, self.find_display(match, format_closer(name), match.end()))
        else:
            yield from self.scan_delimited(match)

    def skip_environment(self, opening: re.Match[str], name: str) -> Iterator[Event]:
        self.find_closer(format_closer(name), is_verbatim=True)
        yield from self.skip_from(opening.start())

    def find_closer(self, closer: str, is_verbatim: bool = False) -> re.Match[str] | None:
        """Move past the next `closer`. An absent one is not searched for twice, which keeps the pass linear."""
        if closer in self._absent_closers:
            return None
        ignored = "" if is_verbatim else r"|\\.|%[^\n]*" if self.is_tex else r"|\\."
        for match in re.compile(f"(?P<closer>{closer}){ignored}", re.MULTILINE).finditer(self.text, self.offset):
            if match["closer"]:
                self.offset = match.end()
                return match
        self._absent_closers.add(closer)
        return None

    def find_display(self, opening: re.Match[str], closer: str, start: int) -> Display | Unreadable:
        """Return the display from `start` to `closer`, and move past it."""
        self._display_count += 1
        if self._display_count > MAX_DISPLAYS:
            raise Unreadable(f"the file is past the limit of {MAX_DISPLAYS} displays; split it", *opening.span())
        closing = self.find_closer(f"{closer}|(?P<runaway>{_RUNAWAY})")
        if closing is None or closing["runaway"]:
            self.offset = closing.start() if closing else self.offset
            return _report_unclosed(opening)
        self.remove_line_markers(opening.start(), closing.start())
        statements = _INNER_STATEMENT.finditer(self.text, start, closing.start())
        return Display(((start, closing.start()),), tuple(Directive(*match.span("line")) for match in statements))

    def emit_display(self, opening: re.Match[str], display: Display | Unreadable) -> Iterator[Event]:
        """Yield `display` with the macros that it opens with. In TeX they end with it; in MathJax they persist."""
        yield from self.skip_from(opening.start())
        if isinstance(display, Unreadable):
            yield display
            return
        if self.is_tex:
            self.macros.open_scope("display")
        (start, end), *later_spans = display.spans
        start = self.read_leading_definitions(start, end)
        yield Display(((start, end), *later_spans), display.directives)
        while match := _LATER_DEFINER.search(self.text, start, display.spans[-1][1]):
            start = read_definition(self.macros, match[1], self.text, match.end(), False) if match[1] else match.end()
        self.macros.close_scope("display")

    def read_leading_definitions(self, start: int, end: int) -> int:
        while match := _LEADING_DEFINER.match(self.text, start, end):
            start = read_definition(self.macros, match[1], self.text, match.end(), self.is_tex)
        return min(start, end)

    def scan_delimited(self, opening: re.Match[str]) -> Iterator[Event]:
        """Scan a display between $$, \\[ or \\\\[, with the adjacent ones that continue its formula."""
        display = self.find_display(opening, _CLOSERS[opening[0]], opening.end())
        if isinstance(display, Display) and opening[0] == "$$" and self._is_stray(*display.spans[0]):
            self.offset, display = opening.end(), _report_unclosed(opening)
        if isinstance(display, Display) and (events := self.scan_as_inline(opening, *display.spans[0])) is not None:
            yield from events
            return
        while isinstance(display, Display) and (following := _CONTINUATION.match(self.text, self.offset)):
            self.offset = following.end()
            continuation = self.find_display(following, _CLOSERS[following[1]], following.end())
            if isinstance(continuation, Unreadable):
                yield continuation
                break
            display = Display(display.spans + continuation.spans, display.directives + continuation.directives)
        yield from self.emit_display(opening, display)

    def scan_as_inline(self, opening: re.Match[str], start: int, end: int) -> list[Event] | None:
        """Return the events of delimited text that is not a display in this format, or None if it is one."""
        return None

    def remove_line_markers(self, start: int, end: int) -> None:
        """Replace by spaces the markup that begins each line from `start` to `end`. TeX has none."""
        return

    def is_display_macro(self, name: str) -> bool:
        macro = self.macros.defined.get(name)
        return macro is not None and bool(OPENS_DISPLAY.match("".join(macro.body[:40])))

    def scan_display_macro(self, call: re.Match[str]) -> Iterator[Event]:
        """Scan a display that one of the document's macros opens, such as \\be ... \\ee or \\eq{...}."""
        macro = self.macros.defined[call[0]]
        opener = OPENS_DISPLAY.match(body := "".join(macro.body))
        if macro.ends or (opener and _CLOSES_DISPLAY.search(body, opener.end())):
            if macro.default is not None and self.text.startswith("[", self.offset):
                self.find_closer(r"\]")
            for closer in macro.ends[macro.default is not None :]:
                if closer:
                    self.find_closer(re.escape(closer))
                else:
                    self.offset = find_argument(self.text, self.offset)[2]
            yield from self.emit_display(call, Display(((call.start(), self.offset),)))
            return
        closers = [
            re.escape(name) + "(?![A-Za-z])"
            for name, other in self.macros.defined.items()
            if name != call[0] and not other.ends and _CLOSES_DISPLAY.search("".join(other.body[-40:]))
        ]
        closer = "|".join([*closers, _CLOSES_DISPLAY.pattern])
        yield from self.emit_display(call, self.find_display(call, closer, call.start()))

    def _scan_block(self, opening: re.Match[str]) -> Iterator[Event]:
        closing = self.find_closer("--+>", is_verbatim=True)
        if closing is None:
            raise Unreadable("this comment is never closed; end it with -->", *opening.span())
        yield from self.skip_from(opening.start())
        self.remove_line_markers(opening.start(), closing.start())
        for line in re.compile(r"[^\n]+").finditer(self.text, opening.end(), closing.start()):
            yield Directive(*line.span())

    def _is_stray(self, start: int, end: int) -> bool:
        """Return whether a $$ was paired with the opener of the next display: it encloses prose, and math follows."""
        following = self.text.find("$$", self.offset, self.offset + MAX_FORMULA_TOKENS)
        if following < 0:
            return False
        inside, after = self.text[start:end], self.text[self.offset : following]
        # A lone symbol, as in $$f$$, is not prose.
        is_symbol = bool(inside.strip()) and "\n\n" not in inside and not _PROSE.search(inside)
        return not is_symbol and _is_prose(inside) and not _is_prose(after) and bool(_SPACED_SIGN.search(after))


def format_closer(environment: str) -> str:
    return rf"\\end\s*\{{{re.escape(environment)}\}}"


def _report_unclosed(opening: re.Match[str]) -> Unreadable:
    return Unreadable(f"the display that '{opening[0].strip()}' opens is never closed; close it", *opening.span())


def _is_prose(text: str) -> bool:
    plain = _BRACED.sub("#", text)
    return bool(_PROSE.search(plain)) or not re.search(r"[#=<>≤≥^_]|&\w+;", plain)
