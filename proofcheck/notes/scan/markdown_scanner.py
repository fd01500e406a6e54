"""Scans Markdown in its CommonMark, GitHub, kramdown, MkDocs, MyST and Quarto dialects."""

import re
from collections.abc import Iterator
from typing import override

from proofcheck.notes.scan.macros import Macros
from proofcheck.notes.scan.scanner import (
    RELATION_SIGN,
    SHARED_PATTERN,
    Display,
    Event,
    Include,
    Omission,
    Scanner,
    format_closer,
)
from proofcheck.notes.scan.source import STATEMENT_PREFIX, Source, Unreadable

_PATTERN = re.compile(
    rf"^(?:[ \t>]*+(?:[-*+] +|\d+\. +)?(?P<fence>```++|~~~++|:::++(?=\{{[A-Za-z]))[ \t]*(?P<info>[^\n`]*)$"
    rf"|(?P<hidden_div>:::++)[ \t]*\{{?\.?content-hidden\}}?[ \t]*$|[ \t]*+(?!{STATEMENT_PREFIX})(?P<skipped>%[^\n]*))"
    rf"|{SHARED_PATTERN}|(?P<html><!--|<(?:pre|code|style)\b[^<>\n]*>)|(?P<ticks>`++)[^\n]{{1,500}}?(?P=ticks)"
    r"|(?<!\{)\{\{<\s*include\s+(?P<quarto>[^\n>]{1,500}?)\s*>\}\}|\{%-?\s*include_relative\s+(?P<jekyll>\S{1,500})"
    r"|--8<--[ \t]+(?P<mkdocs>\"[^\"\n]{1,500}\")|\\(?:input|include)\s*\{(?P<tex>[^{}\n]{1,500})\}"
    r"|\\usepackage\s*(?:\[[^\]]{0,300}\]\s*)?\{(?P<packages>[^{}]{1,500})\}"
    r"|(?P<escaped>\\\\\[(?!\s*-?[\d.]+\s*[a-z]{2}\]))|(?P<command>\\[A-Za-z]+)|\\.",
    re.MULTILINE,
)
_DIRECTIVE = re.compile(r"\{([^\s,}]+)[^}]*\}?[ \t]*|ad-\w+")
_CODE_DIRECTIVES = re.compile(
    r"[.=].*|code(?:-.*)?|sourcecode|literalinclude|parsed-literal|raw|eval-rst|mermaid|graphviz|dot|tikz|comment"
    r"|jupyter-execute|doctest|test\w+|i?python3?|r|julia|ojs|bash|sh|matlab|octave|sql|stan|js|css|c|cpp|rcpp",
    re.IGNORECASE,
)
_DIRECTIVE_OPTIONS = re.compile(r"\n[ \t]*---\n(?:[^\n]*\n){0,20}?[ \t]*---(?=\n)|(?:\n[ \t]*:[\w-]+:[^\n]*)*")
_CHILD_DOCUMENT = re.compile(r"\bchild\s*[=:]\s*['\"]?([^'\"\s,}]+)")
_PARAGRAPH = re.compile(r"(?:[^\n]|\n(?![ \t]*\n))++")
_SYMBOL = r"(?:[A-Za-z]|\\[A-Za-z]+)(?:[_^]\w)?"
_QUOTE = re.compile(r"[ \t]*(?:>[ \t]*)+")
_LINE = re.compile(r"^((?: {0,3}> ?)*)([ \t]*)(.*)", re.MULTILINE)
_LIST_MARKER = re.compile(r"(?:[-*+:]|\(?(?:\d+|#|[a-zA-Z]|[ivx]+)[.)])[ \t]+")
_INDENTING_MARKER = re.compile(r"!!!|\?\?\?|=== |\[\^|<[A-Za-z]|\{%")


class MarkdownScanner(Scanner):
    pattern, is_tex = _PATTERN, False

    def __init__(self, source: Source, macros: Macros) -> None:
        super().__init__(source.normalized_text, macros)
        suffix = source.path.suffix.lower()
        self._has_code_chunks = suffix in (".qmd", ".rmd")
        self._closing_fences: set[int] = set()  # the ends of the fenced blocks whose contents are scanned
        self._code_spans = iter(() if suffix == ".txt" else _find_indented_code(source.text))
        self._next_code = next(self._code_spans, None)
        doubled, single = (len(re.findall(rf"\w\w {sign}{_SYMBOL}{sign}", self.text)) for sign in (r"\$\$", r"\$"))
        self._is_kramdown = doubled > single  # kramdown writes inline mathematics between $$ too

    @override
    def scan_match(self, match: re.Match[str]) -> Iterator[Event]:
        while self._next_code and self._next_code[0] <= match.start():
            (start, end), self._next_code = self._next_code, next(self._code_spans, None)
            if start >= self._prose_start:
                self.offset = end
                yield from self.skip_from(start)
                return
        if match["fence"]:
            yield from self._scan_fence(match)
        elif match["skipped"] or match["ticks"]:
            yield from self.skip_from(match.start())
        elif match["html"] or match["hidden_div"]:
            closer = "-->" if match[0] == "<!--" else r"</(?:pre|code|style)>" if match["html"] else r"^:::+[ \t]*$"
            self.find_closer(closer, is_verbatim=True)
            yield from self.skip_from(match.start())
        elif names := match["quarto"] or match["jekyll"] or match["mkdocs"] or match["tex"] or match["packages"]:
            yield from self.skip_from(match.start())
            suffix = ".sty" if match["packages"] else ".tex" if match["tex"] else ""
            for name in names.split(",") if match["packages"] else [names]:
                yield Include(name.strip(" \"'"), suffix, *match.span())
        elif match["command"]:
            if self.is_display_macro(match[0]):
                yield from self.scan_display_macro(match)
        elif match["environment"] in ("aligned", "gathered", "split") and self._begins_line(match):
            closer = format_closer(match["environment"])
            yield from self.emit_display(match, self.find_display(match, closer, match.start()))
        else:
            yield from self.scan_shared(match)

    @override
    def scan_as_inline(self, opening: re.Match[str], start: int, end: int) -> list[Event] | None:
        if opening[0] != "$$":
            # Markdown writes a bracket in prose as \[, so a display has to look like mathematics.
            return None if re.search(r"[\\^_]", body := self.text[start:end]) or RELATION_SIGN.search(body) else []
        before = self.text[max(0, opening.start() - 200) : opening.start()].rpartition("\n")[2]
        after = self.text[self.offset : self.offset + 200].partition("\n")[0].partition("{")[0]
        if not self._is_kramdown or "\n" in self.text[start:end] or not re.search(r"[^\W\d_]{2}", before + after):
            return None
        message = (
            "this file also writes inline mathematics between $$, so the relation may be a condition and not a claim; "
            "put a claim on a line of its own, and inline mathematics between single $ signs"
        )
        signs = RELATION_SIGN.finditer(self.text, self.read_leading_definitions(start, end), end)
        return [Unreadable(message, *sign.span()) for sign in signs]

    @override
    def remove_line_markers(self, start: int, end: int) -> None:
        line_start = self.text.rfind("\n", max(0, start - 2000), start) + 1
        if quote := _QUOTE.match(self.text, line_start):
            markers = re.compile(rf"(?<=\n)(?:[ \t]*>){{1,{quote[0].count('>')}}}")
            blanked, count = markers.subn(lambda marker: " " * len(marker[0]), self.text[start:end])
            self.text = self.text[:start] + blanked + self.text[end:] if count else self.text

    def _begins_line(self, opening: re.Match[str]) -> bool:
        """Return whether a bare environment, which Markdown renders as a display, begins here."""
        before = self.text[max(0, opening.start() - 40) : opening.start()]
        return not before.rstrip().endswith("$") and not before.rpartition("\n")[2].strip()

    def _scan_fence(self, opening: re.Match[str]) -> Iterator[Event]:
        if opening.end() in self._closing_fences:
            return
        fence, directive = opening["fence"], _DIRECTIVE.match(self.text, *opening.span("info"))
        closer = rf"^[ \t>]*+{fence}{fence[0]}*+[ \t]*$"
        name = (directive[1] or directive[0]) if directive else ""
        argument_start = directive.end() if directive else opening.end()
        options = _DIRECTIVE_OPTIONS.match(self.text, self.offset)
        options_end = options.end() if options else self.offset
        argument = self.text[argument_start : opening.end()].strip()
        if name in ("math", ".math") or opening["info"].strip() == "math":
            display = self.find_display(opening, closer, options_end)
            if isinstance(display, Display) and name:
                # In MyST the argument is an equation, and an empty line begins the next one.
                spans = [match.span() for match in _PARAGRAPH.finditer(self.text, *display.spans[0])]
                spans = [(argument_start, opening.end())] * bool(argument) + spans
                display = Display(tuple(spans) or display.spans, display.directives)
            yield from self.emit_display(opening, display)
            return
        closing = self.find_closer(closer, is_verbatim=True)
        is_latex = name in ("=latex", "=tex") or (name == "raw" and argument in ("latex", "tex"))
        is_chunk = self._has_code_chunks and fence[0] != ":"
        if is_latex or (name and name != "include" and not is_chunk and not _CODE_DIRECTIVES.fullmatch(name)):
            self._closing_fences.add(self.offset)
            self.offset = argument_start
        elif closing is None:
            yield Unreadable(f"this code block is never closed; end it with {fence}", *opening.span("fence"))
        else:
            yield from self.skip_from(opening.start())
            yield from self._scan_code_block(opening, name, argument, self.text[opening.end() : options_end])

    def _scan_code_block(self, opening: re.Match[str], name: str, argument: str, options: str) -> Iterator[Event]:
        if name == "include" and not re.search(r"\b(?:literal|code|lang(?:uage)?):", options):
            if re.search(r"\b(?:(?:start|end)-\w+|lines):", options):
                yield Omission(f"only a part of '{argument}' is included; include a whole file", *opening.span("info"))
            else:
                yield Include(argument, "", *opening.span("info"))
        elif name == "r" and (child := _CHILD_DOCUMENT.search(opening["info"])):
            yield Include(child[1], "", *opening.span("info"))
        elif name == "eval-rst":
            for match in re.compile(r"\.\. math::").finditer(self.text, opening.end(), self.offset):
                yield Unreadable("reStructuredText is not read; use a {math} directive", *match.span())


def _find_indented_code(text: str) -> Iterator[tuple[int, int]]:
    """Yield the spans of the blocks that are indented by four columns more than the contents of their container."""
    containers = [(-1, 0)]  # the indentation of each enclosing line, and that of its contents
    code_span, may_begin = None, True
    for line in _LINE.finditer(text):
        indentation, content = len(line[2].expandtabs(4)), line[3]
        if not content.strip():
            may_begin = True
            continue
        may_begin &= indentation > containers[-1][0]  # a block that is aligned with the text above it is text
        while containers[-1][0] >= indentation:
            containers.pop()
        if (may_begin or code_span) and indentation >= containers[-1][1] + 4:
            code_span = (code_span[0] if code_span else line.start(), line.end())
            continue
        if code_span:
            yield code_span
        code_span, may_begin = None, content.startswith("#")
        marker = _LIST_MARKER.match(content)
        width = len(marker[0].expandtabs(4)) if marker else 4 if _INDENTING_MARKER.match(content) else 0
        containers.append((indentation, indentation + width))
    if code_span:
        yield code_span
