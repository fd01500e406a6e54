"""Expands a macro that is called outside a formula, and maps offsets in the expansion back to the call."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from proofcheck.notes.scan.definitions import DEFINERS, OPTION, find_argument
from proofcheck.notes.scan.macros import Macro, Macros
from proofcheck.notes.scan.scanner import ENVIRONMENTS

INCLUDERS = r"input|include|subfile(?:include)?|(?:sub)?(?:import|inputfrom|includefrom)|InputIfFileExists|@@?input"
_EFFECT = re.compile(
    rf"{DEFINERS}|\\(?:{INCLUDERS}|endinput|if(?!f\b)\w*|IfFileExists|(?:not|set)?(?:toggle|bool)\w*|[be]group"
    rf"|(?:begin|end)group|end)(?![A-Za-z])|\\begin\s*\{{(?:{ENVIRONMENTS})?|\\\[|\$\$"
)
_INCLUDER = re.compile(rf"\\(?:{INCLUDERS})(?![A-Za-z])")
_LOW_LEVEL = re.compile(r"\\[A-Za-z]*@[A-Za-z]|\\(?:expandafter|csname|futurelet|catcode|loop)(?![A-Za-z])")
_PARAMETER = re.compile(r"\\.|%[^\n]*|##|#([1-9])")


@dataclass(frozen=True)
class Expansion:
    text: str
    arguments: tuple[tuple[int, int, int], ...]  # each argument's start and end in `text`, and its start in the source
    end: int  # of the call, in the source

    def map_spans(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """Yield the source spans of the parts of `text[start:end]` that come from arguments."""
        for first, last, origin in self.arguments:
            if max(start, first) < min(end, last):
                yield max(start, first) - first + origin, min(end, last) - first + origin

    def map_span(self, start: int, end: int) -> tuple[int, int] | None:
        """Return the source span of `text[start:end]`, or None unless it lies within one argument."""
        return next((span for span in self.map_spans(start, end) if span[1] - span[0] == end - start), None)


def expand_call(macro: Macro, text: str, offset: int) -> Expansion | None:
    """Expand `macro` with the arguments at `offset`. Return None if they are delimited in a way that is not read."""
    spans: list[tuple[int, int] | None] = []
    for closer in macro.ends:
        if macro.default is not None and not spans:
            option = OPTION.match(text, offset)
            spans.append(option.span(1) if option else None)
            offset = option.end() if option else offset
        elif closer.startswith("\\") and (end := text.find(closer, offset)) >= 0:
            spans.append((offset, end))
            offset = end + len(closer)
        elif closer or macro.opening:
            return None
        else:
            start, end, offset = find_argument(text, offset)
            spans.append((start, end))
    expanded, arguments, position = "", [], 0
    for match in _PARAMETER.finditer(macro.source):
        if match[0] == "##" or (match[1] and int(match[1]) <= len(spans)):
            expanded, position = expanded + macro.source[position : match.start()], match.end()
            if match[1] and (span := spans[int(match[1]) - 1]):
                expanded += " " * bool(re.search(r"\\[A-Za-z@]+\Z", expanded[-40:]))
                arguments.append((len(expanded), len(expanded) + span[1] - span[0], span[0]))
                expanded += text[slice(*span)]
            else:
                expanded += "".join(macro.default or ()) if match[1] else "#"
    return Expansion(expanded + macro.source[position:], tuple(arguments), offset)


def is_low_level(source: str) -> bool:
    """Return whether `source` is TeX programming, as in a class or package, that is not executed here."""
    return bool(_LOW_LEVEL.search(source)) and not _INCLUDER.search(source)


def has_effect(macros: Macros, name: str) -> bool:
    """Return whether calling `name` can define, include, display or hide something, directly or through others."""
    pending, visited = [name], {name}
    while pending:
        macro = macros.defined[pending.pop()]
        if _EFFECT.search(macro.source) or any(f"#{index + 1}" not in macro.source for index in range(len(macro.ends))):
            return True
        callees = (macros.defined.keys() & macro.body) - visited
        visited |= callees
        pending += callees
    return False
