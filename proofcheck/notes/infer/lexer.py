"""Turns the prose of LaTeX and Markdown into words, inline formulas, references and structure markers."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from proofcheck.notes.infer.atoms import Atom, Formula, Location, Marker, MarkerKind, Reference, Words
from proofcheck.notes.infer.region_kinds import RUN_IN_KEYWORD, classify_region
from proofcheck.notes.parse.formula import remove_annotations, tokenize_formula
from proofcheck.notes.scan.macros import Macros
from proofcheck.notes.scan.source import Unreadable
from proofcheck.notes.scan.tokens import GAP, PROSE, ROW, Token, Tokens, tokenize

MAX_GROUP_LENGTH = 1500
SLIDE_LEVEL = 6
_MAX_DEPTH = 8
_INLINE = r"(?:[^$\\\n]|\\.|\n(?![ \t]*\n)){1,1500}+"
_NUMBER = r"(?:[\s~]*(?:[A-Z]?\d[\d.]*[a-z]?|[A-Z]\b)(?<!\.))?"
_EMPHASIS = r"(?:[*_]{1,3}|<(?:b|strong|em|i|u)>|\\(?:text(?:bf|it|sc)|emph|underline)\s*\{|\{\\(?:bf|it|sc|em)\w*\s)"
_LINE_PREFIX = r"^(?:[ \t>]|\\noindent|\\(?:med|big|small)skip|\\item|[-+] |\* )*+"
_RUN_IN = (
    rf"{_LINE_PREFIX}(?:(?:{_EMPHASIS}[ \t\[]*)++(?P<emphasized>(?:{RUN_IN_KEYWORD})\b[^\n*<}}]{{0,200}}?)"
    r"(?:\*{1,3}|(?<=[\w.:)])_{1,3}(?![\w{])|</\w+>|(?=\\\w*ref)|\})[.:]?(?![ \t]+(?:shows|implies|gives|is"
    r"|and|says)\b)"
    rf"|(?P<plain>(?:{RUN_IN_KEYWORD}){_NUMBER}(?: \([^()\n]{{1,100}}\))?)[.:](?=\s))"
)
_SHARED = (
    rf"{_RUN_IN}|\$\$(?P<doubled>{_INLINE})\$\$|\$`?(?P<dollar>{_INLINE})\$"
    r"|\\\\?\((?P<bracketed>(?s:.{1,1500}?))\\\\?\)"
    r"|\\begin\s*\{(?P<begin>[^{}\n]{1,100})\}|\\end\s*\{(?P<end>[^{}\n]{1,100})\}"
    r"|(?P<command>\\[A-Za-z@]+\*?)|(?P<paragraph>\n(?=[ \t>]*\n))|(?P<qed>[∎□■◻]|\bQ\.?E\.?D\b)|\\\\|\\."
)
_TEX = re.compile(_SHARED, re.MULTILINE)
_MARKDOWN = re.compile(
    r"^[ \t>]*+(?P<hashes>#{1,6})[ \t]+(?P<heading>[^\n]*)|^[ \t>]*+(?P<fence>```++|~~~++|:::++)(?P<info>[^\n]*)"
    r"|^[ \t]*+(?:!!!|\?\?\?\+?)[ \t]+(?P<admonition>[^\n]*)|^[ \t>]++\[!(?P<callout>\w+\][^\n]*)"
    r"|^[ \t]*+(?::(?:label|name|eqlabel):[ \t]*`?(?P<label>[^\s`]+)`?|:[\w-]+:(?!`)[^\n]*|\((?P<target>[\w:-]+)\)=)"
    rf"|^(?P<rule>[ \t]*+(?:-{{3,}}|\*{{3,}}|\+\+\+)[ \t]*)$|{_SHARED}"
    r"|(?P<item>^[ \t>]*+(?:[-*+]|\d+[.)]|\((?:[a-z]|[ivx]+|[A-Z]?\d)\))[ \t]+)"
    r"|(?:\{(?P<role>[\w:]+)\}|:(?P<colon_role>\w+):)`(?P<role_text>[^`\n]{1,500})`"
    r"|\{#(?P<anchor>[\w:.-]+)[^{}\n]{0,200}\}|\[?@(?P<cross>(?:thm|lem|cor|prp|def|eq|alg|asm)-[\w-]+)\]?"
    r"|!\[[^\]\n]{0,300}\]\([^()\n]{0,500}\)(?:\{[^{}\n]{0,100}\})?|\]\((?:#(?P<link>[\w:.-]+)|[^()\n]{0,500})\)"
    r"|</?[A-Za-z][^<>\n$]{0,300}>|\{[%:][^{}\n]{0,200}\}|&\w+;",
    re.MULTILINE,
)
_GROUP_TOKEN = re.compile(r"\\.|[{}\[\]]")
_GROUP_START = re.compile(r"[ \t~]*\n?[ \t]*(?:<[\d+.,|-]+>)?(?=[{\[])")
_HEADING_LEVELS = {"part": 1, "chapter": 1, "lecture": 1, "section": 2, "subsection": 3, "subsubsection": 4}
_HEADING_LEVELS |= {"paragraph": 5, "subparagraph": 5, "frametitle": SLIDE_LEVEL}
_DROPPED_ARGUMENTS = re.compile(
    r"footnote|includegraphics|[hv]space|comment|tc[pc]|index|todo|marginpar|color|textcolor|set(?:length|counter)"
    r"|l?(?:u?els?e?|u|e)?if|while|until|bibliography\w*|title|author|date|usetheme|algorithmiccomment",
    re.IGNORECASE,
)
_ALGORITHM_KEYWORDS = {
    **dict.fromkeys(("item", "state", "statex", "endfor", "endif", "else", "endwhile", "repeat"), ""),
    **dict.fromkeys(("require", "input", "kwin", "kwdata", "kwinput"), " input "),
    **dict.fromkeys(("ensure", "output", "kwout", "kwresult", "return"), " output "),
    **dict.fromkeys(("for", "forall", "foreach"), " for "),
}
_QED = ("\\qed", "\\square", "\\blacksquare", "\\Box", "\\qedsymbol", "\\QED")
_TRAILING_PUNCTUATION = (",", ".", ";", ":", "-")
_INTERTEXT = re.compile(r"\\(?:short)?intertext\s*(?=\{)")
_DISPLAY_COMMAND = re.compile(r"\\([A-Za-z]*(?:label|ref)|tag)\s*\{([^{}]{1,100})\}")


@dataclass(frozen=True)
class Lexer:
    """`locate` maps an offset in `text` to the source."""

    text: str
    locate: Callable[[int], Location]
    macros: Macros
    is_tex: bool
    depth: int = 0

    def lex_span(self, start: int, end: int) -> Iterator[Atom]:
        pattern = _TEX if self.is_tex else _MARKDOWN
        while match := pattern.search(self.text, start, end):
            if start < match.start():
                yield Words(self.text[start : match.start()], self.locate(start))
            atoms, start = self._lex_match(match, end)
            yield from atoms
        if start < end:
            yield Words(self.text[start:end], self.locate(start))

    def _lex_nested(self, span: tuple[int, int] | None) -> tuple[Atom, ...]:
        return tuple(replace(self, depth=self.depth + 1).lex_span(*span)) if span and self.depth < _MAX_DEPTH else ()

    def _find_group(self, offset: int, end: int, opener: str) -> tuple[tuple[int, int] | None, int]:
        """Return the span inside the group that `opener` starts at `offset`, if any, and the offset after it."""
        start = _GROUP_START.match(self.text, offset, end)
        if start is None or self.text[start.end()] != opener:
            return None, offset
        depth = 0
        for token in _GROUP_TOKEN.finditer(self.text, start.end(), min(end, offset + MAX_GROUP_LENGTH)):
            depth += {"{": 1, "}": -1}.get(token[0], 0)
            if not depth and token[0] == {"{": "}", "[": "]"}[opener]:
                return (start.end() + 1, token.start()), token.end()
        return None, offset

    def _lex_match(self, match: re.Match[str], end: int) -> tuple[Sequence[Atom], int]:
        location, groups = self.locate(match.start()), match.groupdict()
        kind = match.lastgroup or ""
        if kind == "command":
            return self._lex_command(match, end)
        if kind == "begin":
            return self._lex_environment(match, end)
        atoms: Sequence[Atom] = [Words(" ", location)]
        simple: dict[str, MarkerKind] = {"end": "end", "paragraph": "paragraph", "qed": "qed", "item": "item"}
        simple |= {"rule": "rule", "label": "label", "target": "label", "anchor": "label"}
        if kind in ("doubled", "dollar", "bracketed"):
            atoms = self._lex_inline(match[kind].rstrip("`"), location)
        elif kind in simple:
            atoms = [Marker(simple[kind], location, match[kind])]
        elif kind in ("emphasized", "plain", "admonition", "callout"):
            atoms = [Marker("run_in", location, title=self._lex_nested(match.span(kind)))]
        elif kind == "heading":
            atoms = [Marker("heading", location, "", len(match["hashes"]), self._lex_nested(match.span(kind)))]
        elif kind == "info":
            atoms = self._lex_fence(match)
        elif kind in ("cross", "link"):
            atoms = [Reference(match[kind], location)]
        elif kind == "role_text":
            role = groups["role"] or groups["colon_role"]
            if role == "math":
                atoms = self._lex_inline(match[kind], location)
            elif role.endswith(("ref", "eq")):
                atoms = [Reference(match[kind].rpartition("<")[2].rstrip(">"), location)]
        return atoms, match.end()

    def _lex_fence(self, match: re.Match[str]) -> list[Atom]:
        location, info = self.locate(match.start()), match["info"].strip()
        if not info:
            return [Marker("end", location, "<fence>")]
        directive = re.match(r"\s*(?:\{[^{}]*\}|\S+)", match["info"])
        names = directive[0] if directive else ""
        title = self._lex_nested((match.start("info") + len(names), match.end()))
        if option := re.search(r"(?:title|name)=[\"']([^\"']*)", names):
            title = self._lex_nested((match.start("info") + option.start(1), match.start("info") + option.end(1)))
        words = re.findall(r"[A-Za-z]+", names.partition("=")[0])
        name = next((word for word in reversed(words) if classify_region(word)), "")
        labels = [Marker("label", location, label) for label in re.findall(r"#([\w:.-]+)", names)]
        return [Marker("begin", location, f"<fence>{name}", title=title), *labels]

    def _lex_inline(self, tex: str, location: Location) -> list[Atom]:
        if tex.replace("\\hfill", "").strip() in _QED:
            return [Marker("qed", location)]
        try:
            tokens = remove_annotations(tokenize_formula(tex, [(0, len(tex))], self.macros))
        except Unreadable:
            return [Words(" unreadable ", location)]
        atoms: list[Atom] = []
        pending: list[Token] = []
        if tokens and tokens[0].text == "\\forall":
            tokens[0] = tokens[0]._replace(text=PROSE, words="for all")
        for token in [*tokens, Token(PROSE, 0, 0)]:
            if token.text != PROSE:
                pending.append(token)
                continue
            trailing = ""
            while pending and pending[-1].text in (*_TRAILING_PUNCTUATION, GAP, ROW):
                last = pending.pop().text
                trailing = last * (last in _TRAILING_PUNCTUATION) + trailing
            atoms += [Formula(tuple(pending), tex, location)] * bool(pending)
            atoms.append(Words(trailing + (f" {token.words} " if token.words else ""), location))
            pending = []
        return atoms

    def _lex_environment(self, match: re.Match[str], end: int) -> tuple[Sequence[Atom], int]:
        location, name = self.locate(match.start()), match["begin"]
        option, offset = self._find_group(match.end(), end, "[")
        argument, after_argument = self._find_group(offset, end, "{")
        if name.startswith("frame") and name != "framed":
            return [Marker("heading", location, "", SLIDE_LEVEL, self._lex_nested(argument))], after_argument
        if name.startswith("restatable") and argument:
            macro, offset = self._find_group(after_argument, end, "{")
            begin = Marker("begin", location, name, title=self._lex_nested(argument) + self._lex_nested(option))
            return [begin, Marker("label", location, "\\" + self.text[slice(*macro)] if macro else "")], offset
        is_title = argument and "\n" not in self.text[offset : argument[0]] and "$" not in self.text[slice(*argument)]
        if argument and (is_title or name.endswith(("block", "box"))):
            option, offset = argument, after_argument
        return [Marker("begin", location, name, title=self._lex_nested(option))], offset

    def _lex_command(self, match: re.Match[str], end: int) -> tuple[Sequence[Atom], int]:
        location, command = self.locate(match.start()), match[0].rstrip("*")
        name = command[1:]
        option, after_option = self._find_group(match.end(), end, "[")
        argument, offset = self._find_group(after_option, end, "{")
        argument_text = self.text[slice(*argument)].strip() if argument else ""
        if argument and name in _HEADING_LEVELS:
            return [Marker("heading", location, "", _HEADING_LEVELS[name], self._lex_nested(argument))], offset
        if name == "caption":
            return [Marker("caption", location, title=self._lex_nested(argument))], offset
        if name == "label":
            return [Marker("label", location, argument_text)], offset
        if name == "hyperref" and option:
            reference = Reference(self.text[slice(*option)], location)
            return [*(atom for atom in self._lex_nested(argument) if isinstance(atom, Words)), reference], offset
        if name.lower() in _ALGORITHM_KEYWORDS:
            title = self._lex_nested(option) if name == "item" else ()
            words = Words(_ALGORITHM_KEYWORDS[name.lower()], location)
            return [Marker("item", location, title=title), words], after_option if name == "item" else match.end()
        if command in _QED:
            return [Marker("qed", location)], match.end()
        if name.startswith("cite") or _DROPPED_ARGUMENTS.fullmatch(name):
            return [Words(" citation " if name.startswith("cite") else " ", location)], offset
        if command in self.macros.defined and self.depth < _MAX_DEPTH:
            return self._lex_macro_call(match, end)
        if name == "ensuremath" and argument:
            return self._lex_inline(argument_text, location), offset
        if argument and name.lower().endswith("ref"):
            return [Reference(label.strip(), location) for label in argument_text.split(",")], offset
        if argument and name.endswith("label"):
            return [Marker("label", location, argument_text)], offset
        if match[0].endswith("*"):
            return [Marker("restate", location, command)], match.end()
        return [Marker("paragraph", location) if name == "par" else Words("", location)], match.end()

    def _lex_macro_call(self, match: re.Match[str], end: int) -> tuple[Sequence[Atom], int]:
        location, offset = self.locate(match.start()), match.end()
        for _ in self.macros.defined[match[0].rstrip("*")].ends:
            offset = self._find_group(self._find_group(offset, end, "[")[1], end, "{")[1]
        with suppress(Unreadable):
            tokens = self.macros.expand(tokenize(self.text, match.start(), offset))
            code = " " + "".join(token.text + " " * bool(re.fullmatch(r"\\[A-Za-z]+", token.text)) for token in tokens)
            if "<fault>" not in code:
                # The expansion holds no macro call, so it is lexed without the document's definitions.
                lexer = Lexer(code, lambda _: location, Macros(), True, self.depth + 1)
                return list(lexer.lex_span(1, len(code))), offset
        return [], match.end()

    def lex_display(self, spans: Sequence[tuple[int, int]], tokens: Tokens) -> Iterator[Atom]:
        """Yield a `Formula` for each run of rows between two `\\intertext`s, with that text and the labels."""
        start, end = spans[0][0], spans[-1][1]
        texts = [self._find_group(match.end(), end, "{")[0] for match in _INTERTEXT.finditer(self.text, start, end)]
        for index, text_span in enumerate([*filter(None, texts), None]):
            stop = text_span[0] if text_span else end + 1
            rows = tuple(
                token
                for token in remove_annotations(tokens)
                if (start <= token.start or not index) and token.start < stop
            )
            commands = list(_DISPLAY_COMMAND.finditer(self.text, start, min(stop, end)))
            first = next((token.start for token in rows if token.text not in (ROW, GAP)), start)
            yield Formula(rows, self.text, self.locate(first), is_display=True)
            for command in commands:
                name, location = command[1].removesuffix("label").removesuffix("ref"), self.locate(command.start())
                # A macro such as \equationlabel adds a prefix to the label, which only its expansion shows.
                expanded = self._lex_nested(command.span()) if name and command[1] != "tag" else ()
                if command[1].endswith("ref"):
                    references = [atom for atom in expanded if isinstance(atom, Reference)]
                    yield from (Marker("citation", location, one.label) for one in references)
                    yield from [Marker("citation", location, command[2])] * (not references)
                else:
                    labels = [atom.name for atom in expanded if isinstance(atom, Marker)] or [command[2]]
                    yield from (Marker("equation_label", location, label) for label in labels)
            if text_span:
                yield Marker("item", self.locate(text_span[0]), "intertext")
                yield from self._lex_nested(text_span)
                start = text_span[1]
