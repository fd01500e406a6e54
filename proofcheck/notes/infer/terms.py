"""The terms that a document defines, such as "f is c-benign if ...", and the constants that it uses for each class."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from proofcheck.notes.infer.class_formulas import match_class_formula
from proofcheck.notes.infer.class_phrases import WITHOUT_CONSTANT, ClassPhrase
from proofcheck.notes.infer.declaration import Declaration, make_declaration
from proofcheck.notes.infer.formula_reader import FormulaReader, declare_class, make_use
from proofcheck.notes.infer.relations import INEQUALITIES, Relation, replace_tokens
from proofcheck.notes.infer.sentences import SentenceText
from proofcheck.notes.infer.symbols import Use
from proofcheck.notes.parse.formula import format_tokens

_DEFINITION = re.compile(
    r"(?P<subject>[FMC])\b[^DR]{0,60}? (?:is|satisf\w+|has)(?: called| said to (?:be|satisfy|have)| an?| the)*"
    r" (?:(?P<before>C)-)?(?P<term>[a-z]+(?:[ -][a-z]+){0,3}?)(?: condition| property| inequality| function)?"
    r"(?: \(\w+\))?"
    r"(?: with (?:constant |parameter )?(?P<after>C))?,? (?:if|when|whenever)\b"
)
# The letters that name a constant when the document says only "with Lipschitz gradient" or "strongly convex".
_USUAL_CONSTANTS = {"smooth": ("L", "\\beta"), "strongly convex": ("\\mu",), "PL": ("\\mu",)}


@dataclass(frozen=True)
class Term:
    function: Use
    constant: Use | None
    relations: tuple[Relation, ...]


@dataclass
class Glossary:
    reader: FormulaReader
    terms: dict[str, Term] = field(default_factory=dict)
    constants: dict[str, Use] = field(default_factory=dict)  # the last constant of each class
    defined_words: set[str] = field(default_factory=set)  # the usual words that the document defines
    meanings: dict[str, str] = field(default_factory=dict)  # for a usual word, another class that the document means

    def read_definition(self, sentence: SentenceText, phrases: list[ClassPhrase]) -> None:
        """Record what a sentence that defines a term says."""
        relations = [one for own in sentence.relations.values() for one in own if one.signs and not one.is_quantifier]
        matches = list(filter(None, map(match_class_formula, relations)))
        named = [phrase for phrase in phrases if phrase.name not in WITHOUT_CONSTANT and phrase.name not in self.terms]
        if named:
            name, constant = named[0].name, named[0].constant
            if matches and matches[0].properties[0][0] in ("upper bounded", "doubly upper bounded", "doubly convex"):
                self.meanings[name] = matches[0].properties[0][0]
            self.defined_words.add(name)
            constant = constant or (matches[0].properties[-1][1] if matches else "")
            if constant and (use := make_use(self.reader.table, sentence.location, constant)):
                self.constants[name] = use
        elif (match := _DEFINITION.search(sentence.text)) and not any(one.end > match.start("term") for one in phrases):
            table = self.reader.table
            applied = (use for one in relations for use in table.scan_relation(one) if use.is_applied and not use.index)
            function = sentence.get_head(match, "subject") if match["subject"] == "F" else next(applied, None)
            body = [
                one for one in relations if function and function.key in [use.key for use in table.scan_relation(one)]
            ]
            body = [one for one in body if all(sign.text in (*INEQUALITIES, "=") for sign in one.signs)]
            if function and body:
                constant_use = sentence.get_head(match, "before") or sentence.get_head(match, "after")
                self.terms[match["term"]] = Term(function, constant_use, tuple(body))

    def find_constant(self, name: str, subject: Use, nearby: Collection[str]) -> Use | None:
        """Return the constant that the document uses for the class `name`, preferring one whose key is in `nearby`."""
        table = self.reader.table
        known = self.constants.get(name)
        usual = next((letter for letter in _USUAL_CONSTANTS.get(name, ()) if letter in nearby), None)
        if known and ((known.is_plain and known.key in nearby) or not usual):
            return known
        letter = usual or next((one for one in _USUAL_CONSTANTS.get(name, ()) if table.is_used(one)), None)
        return make_use(table, subject.formula.location, letter) if letter else None

    def declare_phrase(self, phrase: ClassPhrase, subject: Use) -> Iterator[Declaration]:
        if term := self.terms.get(phrase.name):
            yield from self._instantiate_term(term, phrase, subject)
            return
        if len(phrase.constant_uses) == 1:
            self.constants[phrase.name] = phrase.constant_uses[0]
        yield declare_class(subject, self.meanings.get(phrase.name, phrase.name), phrase.constant, phrase.constant_uses)

    def _instantiate_term(self, term: Term, phrase: ClassPhrase, subject: Use) -> Iterator[Declaration]:
        table = self.reader.table
        replacements = {term.function.name.base: subject.format_name()}
        constants = list(phrase.constant_uses) or list(filter(None, [term.constant]))
        if term.constant and phrase.constant:
            replacements[term.constant.name.base] = (
                f"({phrase.constant})" if len(constants) != 1 else constants[0].format_name()
            )
        for index, relation in enumerate(term.relations):
            uses = [use for use in table.scan_relation(relation) if use.name.base not in replacements]
            variables = {use.format_name(): None for use in uses if use.is_plain and table.get_kind(use.key) == "point"}
            prefix = f"for all {', '.join(variables)}: " if variables else ""
            others = [use for use in (*constants, *uses) if use and use.format_name() not in variables]
            statement = f"assume {prefix}{format_tokens(replace_tokens(relation.tokens, replacements))}"
            yield make_declaration("class", subject, statement, *others, aspect=f"{phrase.name} {index}")
