"""Reads the declarations that one sentence makes."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from proofcheck.notes.infer.acceptance import AcceptancePolicy
from proofcheck.notes.infer.atoms import Formula
from proofcheck.notes.infer.class_phrases import WITHOUT_CONSTANT, ClassPhrase, find_class_phrases
from proofcheck.notes.infer.clauses import Clause
from proofcheck.notes.infer.declaration import Declaration, Finding, make_declaration
from proofcheck.notes.infer.doubts import find_unknown_words, make_doubt, may_restrict
from proofcheck.notes.infer.formula_reader import declare_class, make_use
from proofcheck.notes.infer.relations import Relation, has_arrow
from proofcheck.notes.infer.role_phrases import RoleReader
from proofcheck.notes.infer.symbols import Use
from proofcheck.notes.infer.terms import Glossary
from proofcheck.notes.scan.tokens import split_tokens

_UNIVERSAL = re.compile(r"\bfor (?:all|every|any|each)(?: [a-z]+){0,3}? [A-Z](?:(?:,| and) [A-Z])*")
_DEFINES_TERM = re.compile(r"[^D]{0,80}?\b(?:if|iff|when|whenever|means?)\b(?!.*\bthen\b)")
_CONSEQUENCE = re.compile(r"\b(?:hence|thus|therefore|impl|note)")
_DIRECTION_LETTERS = ("g", "v", "d")
_STEP_LETTERS = ("\\eta", "\\gamma")


@dataclass
class DocumentState:
    """What the sentences so far have established, whatever their scope."""

    glossary: Glossary
    defined_keys: set[str] = field(default_factory=set)
    function: Use | None = None  # the last one that was given a class or called the objective


class Interpreter:
    """`nearby_letters` are those in the sentence and the next few, which show what it may call a constant."""

    def __init__(self, policy: AcceptancePolicy, state: DocumentState, nearby_letters: Collection[str]) -> None:
        self.assumed: set[Relation | Formula] = set()  # a formula stands for all its relations
        self._policy, self._state, self._nearby_letters = policy, state, nearby_letters
        self._sentence, self._reader, self._table = policy.sentence, policy.reader, policy.reader.table
        self._findings: list[Finding] = []

    def find_declarations(self) -> list[Finding]:
        sentence, state, findings = self._sentence, self._state, self._findings
        phrases = find_class_phrases(sentence, self._reader, state.glossary.terms)
        findings += self._read_formulas()
        if self._defines_term(phrases):
            state.glossary.read_definition(sentence, phrases)
            for offset, formula in sentence.formulas.items():
                self.assumed.update([formula] * (not _CONSEQUENCE.search(sentence.text, 0, offset)))
            return [one for one in findings if one.declaration.role == "definition" and not one.is_transient]
        function = next((phrase.subject for phrase in phrases if phrase.subject and not phrase.is_set), None)
        roles = RoleReader(sentence, self._reader, function or self._get_function(), self._get_step_size())
        for offset, declaration in roles.find_declarations():
            if self._policy.accepts_role(declaration, sentence.get_clause(offset)):
                findings.append(Finding(offset, declaration))
        for phrase in phrases:
            findings += list(self._read_phrase(phrase))
        for subject in (one.declaration.uses[0] for one in findings if one.declaration.role in ("class", "objective")):
            if not subject.is_set and not (subject.index and state.function):
                state.function = subject
        return sorted([*findings, *find_unknown_words(self._policy)], key=lambda finding: finding.offset)

    def _get_function(self) -> Use | None:
        """Return the function that "the function" refers to."""
        if self._state.function or "f" not in self._table.functions:
            return self._state.function
        use = make_use(self._table, self._sentence.location, "f")
        return use and replace(use, is_applied=True)

    def _get_step_size(self) -> Use | None:
        """Return the step size of the last update, if it has one that is a free name."""
        declarations = [*self._policy.environment.declarations, *(one.declaration for one in self._findings)]
        steps = {one.subject for one in declarations if one.role == "step_size"}
        constants = {key for one in declarations if one.role == "class" for key in one.keys}
        rules = [one for one in declarations if one.role == "definition" and one.uses[0].index and one.keys & steps]
        uses = {use.key: use for use in rules[-1].uses if use.key in steps - constants} if rules else {}
        return next(iter(uses.values())) if len(uses) == 1 else None

    def _defines_term(self, phrases: list[ClassPhrase]) -> bool:
        sentence, kind = self._sentence, self._policy.kind
        if kind in ("theorem", "proof", "assumption", "definition"):
            return kind == "definition"
        starts = [clause.start for clause in sentence.clauses if clause.mode == "term"]
        starts += [
            phrase.end
            for phrase in phrases
            if sentence.get_clause(phrase.start).mode in ("neutral", "conclusion") and phrase.name != "differentiable"
        ]
        return any(_DEFINES_TERM.match(sentence.text, start) for start in starts)

    def _read_phrase(self, phrase: ClassPhrase) -> Iterator[Finding]:
        sentence = self._sentence
        clause, subject = sentence.get_clause(phrase.start), phrase.subject
        if phrase.is_set:
            sentence.mark_understood(phrase.start, phrase.end)
            if subject and phrase.name == "convex":
                convexity = make_declaration(
                    "class", subject, f"{subject.format_name()} is a convex set", aspect="convex set"
                )
                yield Finding(phrase.start, replace(convexity, role="retraction") if phrase.is_negated else convexity)
            return
        subject = subject or self._get_function()
        if subject is None or not self._policy.accepts_phrase(phrase, subject, clause):
            return
        if self._policy.is_idle_condition(clause):
            yield make_doubt(sentence, clause, [subject], is_transient=True)
            return
        sentence.mark_understood(phrase.start, phrase.end)
        if phrase.is_negated:
            yield Finding(phrase.start, make_declaration("retraction", subject, aspect=phrase.name))
        elif phrase.constant or phrase.name in (*WITHOUT_CONSTANT, *self._state.glossary.terms):
            yield from self._declare_phrase(phrase, subject)
        else:
            yield from self._read_phrase_without_constant(phrase, subject, clause)

    def _declare_phrase(self, phrase: ClassPhrase, subject: Use) -> Iterator[Finding]:
        for declaration in self._state.glossary.declare_phrase(phrase, subject):
            location = declaration.location if phrase.subject else self._sentence.location
            yield Finding(phrase.start, replace(declaration, location=location))

    def _read_phrase_without_constant(self, phrase: ClassPhrase, subject: Use, clause: Clause) -> Iterator[Finding]:
        """Take the constant from a formula that spells the class out, or else from the document's usage."""
        glossary, slot = self._state.glossary, (subject.key, "class", phrase.name)
        if slot in self._policy.environment.entries or any(one.declaration.slot == slot for one in self._findings):
            return
        for offset, relations in self._sentence.relations.items():
            for relation in relations if offset > phrase.start else ():
                for declaration in self._reader.read_relation(relation, ()):
                    if declaration.slot == slot:
                        self.assumed.add(relation)
                        yield Finding(phrase.start, declaration)
                        return
        if phrase.name == "smooth":
            yield Finding(phrase.start, declare_class(subject, "differentiable", "", []))
        has_constant = phrase.name in glossary.defined_words or not phrase.is_bare
        if has_constant and (constant := glossary.find_constant(phrase.name, subject, self._nearby_letters)):
            completed = replace(phrase, constant=constant.format_name(), constant_uses=(constant,))
            yield from self._declare_phrase(completed, subject)
        else:
            yield make_doubt(self._sentence, clause, [subject])

    def _find_quantified(self) -> set[str]:
        """Return the keys of the points that "for all" binds. An assumption is stated for all its plain points."""
        spans = [match.span() for match in _UNIVERSAL.finditer(self._sentence.text)]
        is_assumption = self._policy.kind == "assumption"
        return {
            key
            for offset, relations in self._sentence.relations.items()
            for relation in relations
            if relation.is_quantifier or is_assumption or any(start <= offset < end for start, end in spans)
            for key in self._reader.find_generic_points(relation)
        }

    def _read_formulas(self) -> Iterator[Finding]:
        sentence, quantified = self._sentence, self._find_quantified()
        for offset, relations in sentence.relations.items():
            formula = sentence.formulas[offset]
            for relation in (one for one in relations if not (formula.is_display and one.is_quantifier)):
                clause = sentence.get_clause(offset)
                readings = [] if has_arrow(formula) else self._reader.read_relation(relation, quantified)
                is_range = all(one.role == "bound" for one in readings) and relations[0] in self.assumed
                if relation.introducer.startswith(("where", "with")) or (is_range and formula.is_display):
                    clause = Clause(offset, offset + 1, "qualifier", "where")
                accepted = [one for one in readings if self._policy.accepts_relation(one, relation, offset, clause)]
                for declaration in map(self._restrict_to_step, accepted):
                    yield Finding(
                        offset, declaration, declaration.aspect == "value" or self._is_substitution(declaration)
                    )
                    for use in self._find_step_sizes(declaration, relation):
                        yield Finding(offset, make_declaration("step_size", use))
                if any(one.role not in ("variable", "objective") for one in accepted):
                    self.assumed.add(relation)
                    self._state.defined_keys.update(
                        one.subject for one in accepted if one.slot[1:] == ("definition", "")
                    )
                elif not accepted and may_restrict(self._policy, relation, readings, clause):
                    yield make_doubt(sentence, clause, self._table.scan_relation(relation))

    def _is_substitution(self, declaration: Declaration) -> bool:
        return declaration.is_substitution and self._table.get_kind(declaration.subject) == "point"

    def _restrict_to_step(self, declaration: Declaration) -> Declaration:
        """Make what a proof assumes of an iterate, as in an induction, hold at the claim's own step and at no other."""
        kind, statement = self._policy.kind, declaration.statement
        is_local = kind == "proof" or (kind == "document" and "induct" in self._sentence.text)
        is_indexed = any(use.index_letter and not use.is_applied for use in declaration.uses)
        if is_local and is_indexed and declaration.role in ("constraint", "bound") and "for all" not in statement:
            return replace(declaration, statement=statement.replace("assume", "assume at this step", 1))
        return declaration

    def _find_step_sizes(self, declaration: Declaration, relation: Relation) -> Iterator[Use]:
        """Yield the scalars that multiply the direction of a step, as in `x - h g` and `x + h (s - x)`."""
        table = self._table
        is_step = declaration.role == "definition" and table.get_kind(declaration.subject) in ("point", "function")
        stack = list(relation.sides[1:]) if is_step else []
        while stack:
            tokens = stack.pop()
            terms, signs = split_tokens(tokens, ("+", "-"))
            stack += [token.inner for token in tokens if token.inner and token.text in "([" and len(terms) == 1]
            for term, sign in zip(terms[1:], signs, strict=True):
                uses = table.scan_tokens(relation.formula, term)
                has_direction = any(use.is_applied or use.base in _DIRECTION_LETTERS for use in uses)
                is_combination = len(terms) == 2 and len(uses) == 3 and uses[0].base in _STEP_LETTERS
                if has_direction if sign.text == "-" else is_combination and not has_direction:
                    scalars = (use for use in uses if self._reader.is_constant([use]) and use.base not in ("i", "j"))
                    yield from (use for use in scalars if use.key not in table.index_letters and use.key not in "nN")
