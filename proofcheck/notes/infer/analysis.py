"""Runs the passes that look at a whole document: lexing, the symbol table, the outline and the scopes."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

from proofcheck.errors import InputError
from proofcheck.notes.document_steps import DisplayStep, ProseStep, Step
from proofcheck.notes.infer.atoms import Atom, Formula, Location, Words
from proofcheck.notes.infer.environment import DisplayContext, Environment
from proofcheck.notes.infer.formula_reader import FormulaReader
from proofcheck.notes.infer.lexer import Lexer
from proofcheck.notes.infer.relations import split_relations
from proofcheck.notes.infer.scoping import ScopeResolver
from proofcheck.notes.infer.selection import Background
from proofcheck.notes.infer.structure import Region, build_outline
from proofcheck.notes.infer.symbols import SymbolTable
from proofcheck.notes.scan.source import SourceLocation, Unreadable
from proofcheck.notes.scan.tokens import Token

_OPTION = r"\s*(?:\[[^\]\n]*\])?\s*"
_NEW_THEOREM = re.compile(
    r"\\(?:sp)?new(?:mdtheoremenv|tcbtheorem"
    rf"|theorem)\*?{_OPTION}\{{(?P<name>[^{{}}]+)\}}{_OPTION}\{{(?P<title>[^\n}}]*)"
)
_DECLARED_THEOREM = re.compile(
    r"\\declaretheorem\s*\[[^\]]*?(?:name|title)\s*=(?P<title>[^\],]*)[^\]]*\]\s*\{(?P<name>[^{}]+)\}"
)
_DOCUMENT_START = re.compile(r"\\begin\s*\{document\}")
_ENGLISH_WORDS = frozenset(["the", "and", "of", "we", "is", "that", "then", "let", "with", "for", "by", "to"])
_MIN_WORD_COUNT = 50  # to tell the language
_MIN_ENGLISH_SHARE = 0.04


class DocumentAnalysis:
    def __init__(self, steps: Sequence[Step]) -> None:
        self.tokens: dict[DisplayStep, list[Token] | Unreadable] = {}
        self.parts: dict[DisplayStep, list[Formula]] = {}  # the runs of rows between two \intertext
        atoms = list(self._lex_steps(steps))
        self.relations = {atom: split_relations(atom) for atom in atoms if isinstance(atom, Formula)}
        self.table = SymbolTable([relation for own in self.relations.values() for relation in own])
        self.formula_reader = FormulaReader(self.table)
        self._outline = build_outline(atoms, _find_theorem_titles(steps))
        resolver = ScopeResolver(self._outline, self.formula_reader, self.relations)
        self._contexts = resolver.contexts
        words = re.findall(r"[^\W\d_]{2,}", " ".join(atom.text for atom in atoms if isinstance(atom, Words)).lower())
        english_count = sum(word in _ENGLISH_WORDS for word in words)
        self.is_english = len(words) < _MIN_WORD_COUNT or english_count > _MIN_ENGLISH_SHARE * len(words)
        declarations = (one for own in resolver.history.values() for _, one in own)
        has_problem = any(one.role in ("objective", "minimizer") or one.is_recurrence for one in declarations)
        has_problem |= any(word.startswith(("minim", "optim", "descent")) for word in words)
        self.background = Background(self.table, resolver.history, has_problem)

    def get_context(self, part: Formula) -> DisplayContext:
        return self._contexts.get(part) or DisplayContext(Environment(), set(), None, 0, 0, 0)

    def find_label(self, label: str) -> SourceLocation | None:
        target = self._outline.labels.get(label)
        location = target.location if isinstance(target, Region) else self._outline.label_locations.get(label)
        return location.source_location if location else None

    def is_assumed(self, part: Formula, sign: Token) -> bool:
        """Return whether the relation of `sign` was taken as a definition or a hypothesis."""
        assumed = self.get_context(part).assumed
        if part in assumed:
            return True
        relation = next((one for one in self.relations[part] if any(own[:3] == sign[:3] for own in one.signs)), None)
        if relation is None or relation not in assumed:
            return False
        # In a definition `a = b <= c`, only the first sign defines.
        count = sum(one.role == "definition" for one in self.formula_reader.read_relation(relation, ()))
        defining = relation.signs[-count:] if relation.signs[-1].text == "=:" else relation.signs[:count]
        return not count or any(own[:3] == sign[:3] for own in defining)

    def _lex_steps(self, steps: Sequence[Step]) -> Iterator[Atom]:
        typeset = [step for step in steps if isinstance(step, ProseStep | DisplayStep)]
        prose = (step for step in typeset if isinstance(step, ProseStep))
        first = next((step for step in prose if _DOCUMENT_START.search(step.text, step.start, step.end)), None)
        start = typeset.index(first) if first else 0
        body = [step for index, step in enumerate(typeset) if index >= start or isinstance(step, DisplayStep)]
        for _, group in groupby(body, key=lambda step: id(step.source) if isinstance(step, ProseStep) else step):
            run = list(group)
            if isinstance(run[0], DisplayStep):
                yield from self._lex_display(run[0])
            else:
                yield from _lex_prose([step for step in run if isinstance(step, ProseStep)], run[0] is first)

    def _lex_display(self, step: DisplayStep) -> list[Atom]:
        try:
            tokens = self.tokens[step] = step.parse_tokens()
        except Unreadable as error:
            self.tokens[step], self.parts[step] = error, []
            return []
        except InputError as error:
            raise InputError(f"{step.location}: {error}") from None
        lexer = Lexer(step.text, lambda offset: Location(step.source, offset), step.macros, is_tex=True)
        atoms = list(lexer.lex_display(step.spans, tokens))
        self.parts[step] = [atom for atom in atoms if isinstance(atom, Formula) and atom.is_display]
        return atoms


def _find_theorem_titles(steps: Sequence[Step]) -> dict[str, str]:
    """Return the printed title of each environment that the document declares as a theorem."""
    return {
        match["name"]: match["title"]
        for step in steps
        if isinstance(step, ProseStep)
        for pattern in (_NEW_THEOREM, _DECLARED_THEOREM)
        for match in pattern.finditer(step.text, step.start, step.end)
    }


def _lex_prose(run: list[ProseStep], has_preamble: bool) -> Iterator[Atom]:
    """Lex adjacent spans of one source as one text, since a comment may stand inside a sentence or a formula."""
    macros = next((step.macros for step in reversed(run) if step.macros), None)
    if macros is None:
        return
    source, text = run[0].source, "".join(step.text[step.start : step.end] for step in run)
    offsets = [0, *accumulate(step.end - step.start for step in run)]

    def locate_offset(offset: int) -> Location:
        index = min(bisect_right(offsets, offset), len(run)) - 1
        return Location(source, run[index].start + offset - offsets[index])

    body = _DOCUMENT_START.search(text) if has_preamble else None
    yield from Lexer(text, locate_offset, macros, source.is_tex).lex_span(body.end() if body else 0, len(text))
