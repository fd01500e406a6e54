"""A sentence as text for pattern matching, with a letter in place of each formula (see `clauses`)."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from proofcheck.notes.infer.atoms import Formula, Location, Reference, Words
from proofcheck.notes.infer.clauses import Clause, Mode, split_clauses
from proofcheck.notes.infer.formula_reader import FormulaReader
from proofcheck.notes.infer.region_kinds import RegionKind
from proofcheck.notes.infer.relations import Relation, parse_formula, split_relations
from proofcheck.notes.infer.structure import Sentence
from proofcheck.notes.infer.symbols import Use

_LETTERS = {"function": "F", "set": "S", "point": "X", "scalar": "C"}
_WORD = re.compile(r"(?P<word>[^\W_]+(?:\.\d+)*(?:'s)?)(?:'ll|'ve)?|[,;:()?-]|[–—]+|(?P<space>\s|~)")
_FILLER = re.compile(r",? (?:in addition|additionally|moreover|furthermore|further|also|now|instead|however)\b,?")
_ADDITIVE = re.compile(r"\b(?:in addition|additional\w*|moreover|further\w*|also|still)\b")
_EXPLAINS_DISPLAY = re.compile(
    r"(?:where|here|with C|in which|for (?:all|every|any|each) [A-Z]$|provided|as long as|this (?:holds"
    r"|requires|is valid)"
    r"|(?:in |for )?the (?:last|first|second|third|final|above|latter) (?:inequalit|equalit|step|line|bound))[^D]*$"
)
_LIST_OF_HYPOTHESES = re.compile(r"(?:\w+ )?(?:assumptions?|setting|setup|given)\W*$")
_CONSEQUENCE = re.compile(r"\b(?:then|hence|thus|therefore|impl(?:y|ies)|note that|in particular)\b")
_EXISTENTIAL = re.compile(r"\b(?:there (?:exists?|is|are)|(?P<for>for some|for a suitable))\b[a-z ]{0,40}[CXF]")
_MAX_QUOTE_LENGTH = 160


@dataclass
class SentenceText:
    text: str
    location: Location
    formulas: dict[int, Formula] = field(default_factory=dict)  # by offset in `text`
    relations: dict[int, list[Relation]] = field(default_factory=dict)
    heads: dict[int, list[Use]] = field(default_factory=dict)  # the names that each inline formula is about
    references: dict[int, str] = field(default_factory=dict)
    clauses: list[Clause] = field(default_factory=list)
    is_additive: bool = False  # it says "in addition" or the like
    explains_display: bool = False  # it says more about the display before it, as "Here c = 1/L" does
    is_item: bool = False  # of a list
    understood: set[int] = field(default_factory=set)  # the offsets that a phrase has matched

    @property
    def has_display(self) -> bool:
        return "D" in self.text

    @property
    def final_mode(self) -> Mode:
        """The mode that the items of a list after this sentence begin in."""
        if "equivalent" in self.text:
            return "goal"
        return "hypothesis" if _LIST_OF_HYPOTHESES.match(self.text) else self.clauses[-1].mode

    def assign_modes(self, kind: RegionKind, initial: Mode, inherited: Mode | None) -> None:
        """Divide the sentence into clauses. `inherited` is the final mode of the sentence that introduces its list."""
        self.is_item = inherited is not None
        initial = "hypothesis" if kind == "assumption" else inherited or initial
        initial = "neutral" if initial in ("qualifier", "reason") else initial
        self.clauses = split_clauses(self.text, initial, is_statement=kind in ("theorem", "assumption"))
        if kind == "assumption":
            end = match.start() if (match := _CONSEQUENCE.search(self.text)) else len(self.text)
            self.clauses = [replace(one, mode="hypothesis") if one.start < end else one for one in self.clauses]

    def has_mode(self, *modes: Mode) -> bool:
        return any(clause.mode in modes for clause in self.clauses)

    def states_condition(self, offset: int) -> bool:
        """Return whether the display at `offset` is wanted, equivalent to something, or claimed for some value only."""
        if self.get_clause(offset).mode in ("goal", "mention", "term") or re.search(r" iff |only if", self.text):
            return True
        conclusion = next((clause.start for clause in self.clauses if clause.mode == "conclusion"), offset)
        return any(
            self.get_clause(match.start()).mode in ("conclusion", "neutral")
            or (match["for"] and match.start() > min(conclusion, offset))
            for match in _EXISTENTIAL.finditer(self.text)
        )

    def get_clause(self, offset: int) -> Clause:
        return self.clauses[bisect_right(self.clauses, offset, key=lambda clause: clause.start) - 1]

    def get_head(self, match: re.Match[str], group: str) -> Use | None:
        """Return the name in the formula that `group` of `match` matched, if any."""
        heads = self.heads.get(match.start(group), []) if group in match.re.groupindex else []
        return heads[0] if heads else None

    def mark_understood(self, start: int, end: int) -> None:
        self.understood.update(range(start, end))

    def format_quote(self, start: int, end: int) -> str:
        parts = []
        for offset in range(start, end):
            formula = self.formulas.get(offset)
            if formula is None:
                parts.append(f"[{self.references[offset]}]" if offset in self.references else self.text[offset])
            else:
                parts.append("…" if formula.is_display else f"${' '.join(formula.text.split()).rstrip('.,')}$")
        words = "".join(parts).strip(" ,;:")
        return words if len(words) <= _MAX_QUOTE_LENGTH else words[:_MAX_QUOTE_LENGTH] + "…"


def build_text(sentence: Sentence, reader: FormulaReader, relations: Mapping[Formula, list[Relation]]) -> SentenceText:
    """`relations` holds the relations of the formulas that were already split."""
    items = list(_split_words(sentence, reader))
    text = re.sub(r" ?-+ ?", "-", re.sub(r" +", " ", "".join(one if isinstance(one, str) else " \0 " for one in items)))
    text = re.sub(r" (?=[,;:)])|(?<=\() ", "", text).strip()
    result = SentenceText("", sentence.atoms[0].location, is_additive=bool(_ADDITIVE.search(text)))
    parts = _FILLER.sub("", " " + text).strip().split("\0")
    letters = [parts[0]]
    offset = len(parts[0])
    for atom, part in zip((item for item in items if not isinstance(item, str)), parts[1:], strict=True):
        if isinstance(atom, Reference):
            result.references[offset], letter = atom.label, "@"
        else:
            own = relations[atom] if atom in relations else split_relations(atom)
            heads = [] if atom.is_display else list(filter(None, map(reader.find_head, own)))
            letter = _choose_letter(atom, own, heads, reader)
            if letter == "G":
                heads = [
                    use for use in reader.table.scan_relation(own[0]) if use.is_differentiated or use.key.endswith("'")
                ]
            result.formulas[offset], result.relations[offset], result.heads[offset] = atom, own, heads
        letters.append(letter + part)
        offset += 1 + len(part)
    result.text = "".join(letters)
    result.explains_display = bool(_EXPLAINS_DISPLAY.match(result.text))
    return result


def _split_words(sentence: Sentence, reader: FormulaReader) -> Iterator[str | Formula | Reference]:
    """Yield lowercase words and punctuation. A lone letter that names a function or a constant becomes a formula."""
    for atom in sentence.atoms:
        if not isinstance(atom, Words):
            yield atom
            continue
        for match in _WORD.finditer(atom.text):
            word = match["word"] or ""
            is_constant = len(word) == 1 and bool(re.match(r"-(?:[Ss]|[Ll]ip)", atom.text[match.end() :]))
            if is_constant or (len(word) == 1 and word in reader.table.functions and word not in "aAI"):
                yield parse_formula(word, atom.location)
            else:
                yield " " if match["space"] else "-" if match[0][0] in "–—" else (word or match[0]).lower()


def _choose_letter(formula: Formula, relations: list[Relation], heads: list[Use], reader: FormulaReader) -> str:
    if formula.is_display or not relations:
        return "D" if formula.is_display else "M"
    first = relations[0]
    tokens = first.sides[0]
    is_signature = any(token.text == ":" for token in tokens)
    if (not first.signs or is_signature) and tokens:
        is_derivative = len(tokens) > 1 and tokens[1].text == "'" and tokens[0].text in reader.table.functions
        if is_derivative or (tokens[0].text == "\\nabla" and len(tokens) > 1 and tokens[1].text != "^"):
            return "G" if not any(token.text in "+-" for token in tokens) else "M"
    if heads and reader.find_head(first):
        return "F" if heads[0].is_applied else _LETTERS[reader.table.get_kind(heads[0].key)]
    if first.signs:
        return "R"
    return "C" if reader.is_constant(reader.table.scan_relation(first)) and len(relations) == 1 else "M"
