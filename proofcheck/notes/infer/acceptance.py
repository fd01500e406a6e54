"""Decides whether a sentence assumes what one of its phrases or formulas says, or only concludes or mentions it."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from proofcheck.notes.infer.class_phrases import ClassPhrase
from proofcheck.notes.infer.clauses import ASSUMING_MODES, Clause, introduces_display
from proofcheck.notes.infer.declaration import Declaration
from proofcheck.notes.infer.environment import Environment
from proofcheck.notes.infer.formula_reader import FormulaReader
from proofcheck.notes.infer.methods import find_methods
from proofcheck.notes.infer.region_kinds import RegionKind
from proofcheck.notes.infer.relations import Relation
from proofcheck.notes.infer.sentences import SentenceText
from proofcheck.notes.infer.symbols import Use

_NAMES_UPDATE = re.compile(r"\b(?:updat\w+|iterat\w+|method|algorithm|steps?|scheme|recursion|descent|rule|perform)\b")
_INTRODUCES_CONSTRAINT = re.compile(r"\b(?:that|with|satisf\w+|and|ie)[ ,:]*$")
_INTRODUCES_CONSTRAINT_IN_PROOF = re.compile(r"(?:such that|satisfying|[CX] with)[ ,:]*$")
_INTRODUCES_BOUND = re.compile(r"(?:size|rate|that|satisf\w+|where|with|choose)[ ,:]*$")
_IS_NO_CASE = re.compile(r" (?:to|until|up)\b|.*\b(?:if|for (?:some|all|any))\b")
_IS_SUBJECT = re.compile(r" (?:satisf|obeys|is\b|has\b|achieves|converges)")
_EQUIVALENCE_CUES = ("iff", "if and only if", "only if", "equivalent", "unless", "either")
_MAX_HEADING_LENGTH = 40
_NAMING_ROLES = ("variable", "step_size", "objective", "draw")
_OPTIMUM_ROLES = ("minimizer", "optimal_value", "lower_bound")


@dataclass(frozen=True)
class AcceptancePolicy:
    sentence: SentenceText
    kind: RegionKind
    environment: Environment  # the declarations in force before the sentence
    reader: FormulaReader
    defined_keys: Collection[str]  # the names that the document has defined so far, in any scope
    has_concluded: bool  # the theorem has already stated a conclusion
    is_last_display: bool  # no display or "then" follows in the theorem

    def is_stated(self, clause: Clause) -> bool:
        """Return whether a clause assumes what it says, by a cue or as a plain statement about the problem."""
        if clause.mode in ASSUMING_MODES:
            return True
        is_equivalence = any(other.cue in _EQUIVALENCE_CUES for other in self.sentence.clauses)
        return clause.mode == "neutral" and self.kind != "proof" and not (self.has_concluded or is_equivalence)

    def is_idle_condition(self, clause: Clause) -> bool:
        """Return whether `clause` is an "if" or a "for" that governs no display, and so ends with its sentence."""
        sentence = self.sentence
        is_condition = clause.cue in ("if", "when", "whenever") or (clause.cue == "for" and self.kind == "document")
        is_heading = len(sentence.text) < _MAX_HEADING_LENGTH and all(
            one.mode != "conclusion" for one in sentence.clauses
        )
        governs_display = sentence.has_display or sentence.explains_display or is_heading
        return is_condition and self.kind in ("document", "proof") and not governs_display

    def accepts_role(self, declaration: Declaration, clause: Clause) -> bool:
        role = declaration.role
        if clause.mode in ("mention", "term"):
            return False
        if role in _NAMING_ROLES:
            return True
        if role in _OPTIMUM_ROLES and "*" in declaration.subject:
            return clause.mode in ASSUMING_MODES or not self.environment.has_role(declaration.subject, role)
        if role == "first_index":
            return self.kind != "proof"
        return self.is_stated(clause) and not self.is_idle_condition(clause)

    def accepts_phrase(self, phrase: ClassPhrase, subject: Use, clause: Clause) -> bool:
        is_derived = self.environment.has_role(subject.key, "definition")
        if self.kind == "document" and phrase.subject is None:
            # "A convex function ..." is about no function in particular.
            is_particular = self.sentence.has_display or self.sentence.is_item or clause.mode == "hypothesis"
            return is_particular and self.is_stated(clause)
        if clause.mode == "reason":
            return self.kind == "document" and not is_derived
        return self.is_stated(clause) and not (clause.mode == "neutral" and is_derived and self.kind == "theorem")

    def accepts_relation(self, declaration: Declaration, relation: Relation, offset: int, clause: Clause) -> bool:
        role, is_display = declaration.role, relation.formula.is_display
        if role in (*_NAMING_ROLES, *_OPTIMUM_ROLES):
            return self.accepts_role(declaration, clause) or (is_display and clause.mode == "neutral")
        if clause.mode in ("mention", "term") and not (role == "definition" and is_display):
            return False
        if self.is_idle_condition(clause):
            return False
        if role in ("definition", "mean"):
            return self._accepts_definition(declaration, relation, clause, offset)
        is_step_size = role == "bound" and self.environment.is_step_size(declaration.subject)
        if role == "bound" and self.reader.table.is_index(declaration.subject) and not is_step_size:
            return not is_display and self._accepts_index_bound(declaration, offset, clause)
        if is_display:
            return self._accepts_display(declaration, offset, clause)
        if role == "bound":
            is_recalled = clause.mode == "reason" or (clause.mode == "goal" and clause.cue not in ("unless", "iff"))
            return self.is_stated(clause) or (is_step_size and is_recalled and self.kind == "document")
        if clause.cue.startswith("satisf") and self._describes_solution(declaration, relation):
            return True
        if clause.mode not in ASSUMING_MODES or clause.cue.startswith(("substitut", "plugging", "writing")):
            return False
        is_membership = declaration.is_membership or (role == "class" and relation.signs[0].text == "\\in")
        # In a proof, "with" and "where" also cite what was shown before.
        introduction = _INTRODUCES_CONSTRAINT_IN_PROOF if self.kind == "proof" else _INTRODUCES_CONSTRAINT
        is_introduced = bool(introduction.search(self.sentence.text[:offset]))
        return clause.mode in ("hypothesis", "condition") or is_membership or is_introduced

    def _describes_solution(self, declaration: Declaration, relation: Relation) -> bool:
        """Return whether an equation such as `F(z^*) = 0` is the first thing that is said of a starred point."""
        points = [use.key for use in declaration.uses if not use.is_applied]
        is_new = all("*" in key and not self.environment.has_role(key, "minimizer") for key in points)
        return is_new and relation.signs[0].text == "=" and self.kind != "proof" and not self.has_concluded

    def _accepts_index_bound(self, declaration: Declaration, offset: int, clause: Clause) -> bool:
        """Accept `k >= 1`, and in a proof the base case `k = 0`."""
        is_case = self.kind == "proof" and not _IS_NO_CASE.match(self.sentence.text, offset + 1)
        is_lower = declaration.aspect == "lower" and len(declaration.keys) == 1 and self.kind != "algorithm"
        return clause.mode in ASSUMING_MODES and (is_lower or (declaration.aspect == "value" and is_case))

    def _accepts_display(self, declaration: Declaration, offset: int, clause: Clause) -> bool:
        text = self.sentence.text
        before = text[clause.start : offset]
        if self.kind == "assumption" or clause.mode not in ASSUMING_MODES:
            return clause.mode == "hypothesis" or (self.kind == "assumption" and clause.cue == "where")
        is_only_display = text.count("D") == 1 and not re.search(r"\bthen\b", text[offset:])
        if self.kind == "theorem" and self.is_last_display and is_only_display and not self.has_concluded:
            return False  # a theorem concludes something
        is_bound = declaration.role == "bound" and (clause.start == offset or bool(_INTRODUCES_BOUND.search(before)))
        is_introduced = clause.mode in ("hypothesis", "condition") and bool(clause.cue) and introduces_display(before)
        return is_bound or is_introduced or bool(re.search(r"such that[ ,:]*$", before))

    def _accepts_definition(self, declaration: Declaration, relation: Relation, clause: Clause, offset: int) -> bool:
        text = self.sentence.text
        table, subject, is_proof = self.reader.table, declaration.uses[0], self.kind == "proof"
        is_known = declaration.slot in self.environment.entries or self.environment.has_role(subject.key, "mean")
        is_known |= bool(declaration.aspect) and self.environment.has_role(subject.key, "definition")
        is_constant = self.reader.is_constant(declaration.uses)
        is_named_step = self.environment.is_step_size(subject.key) or text.endswith(("size ", "rate "), 0, offset)
        is_step_size = is_constant and is_named_step
        is_declared = clause.mode in ("hypothesis", "choice") and bool(clause.cue)
        is_index = subject.key in table.index_letters or (table.is_index(subject.key) and not is_declared)
        is_special_case = is_proof and len(declaration.uses) == 1 and not (self.sentence.has_display or is_declared)
        if is_special_case or ((is_index or clause.mode == "goal") and not is_step_size):
            return False
        if self.kind == "algorithm" or relation.signs[0].text not in ("=", "\\in"):
            return True
        if "*" in subject.key and table.get_kind(subject.key) == "point":
            return False
        if declaration.defines_function and self.environment.has_role(subject.key, "class"):
            return declaration.is_sum and not is_proof
        if is_known and subject.index and is_proof:
            is_chosen = is_declared or (clause.mode == "condition" and is_constant)
            return is_chosen and not declaration.aspect and not declaration.is_recurrence
        if clause.mode in ASSUMING_MODES:
            return not (is_known and is_proof and clause.cue == "where" and relation.formula.is_display)
        if not (is_known or subject.is_plain or relation.formula.is_display) and _IS_SUBJECT.match(text, offset + 1):
            return True  # as in "the average z = ... satisfies"
        if is_step_size:
            return self.kind == "document" or not (is_known or self.has_concluded or is_proof)
        if subject.index and table.get_kind(subject.key) == "point" and not declaration.aspect:
            return self._accepts_update(subject, relation.formula.is_display, clause, offset)
        is_neutral = clause.mode == "neutral" and not self.has_concluded
        if is_known or declaration.aspect or (subject.key in self.defined_keys and not is_neutral):
            return is_neutral and not is_proof
        is_value = len(declaration.uses) == 1 or declaration.is_substitution
        return (is_neutral or (self.kind == "document" and not subject.is_plain)) and not (is_value and is_proof)

    def _accepts_update(self, subject: Use, is_display: bool, clause: Clause, offset: int) -> bool:
        """Decide on an equation for an iterate that no cue introduces. It may state the method, or follow from it."""
        is_neutral = clause.mode == "neutral" and not self.has_concluded
        clauses = (one for one in self.sentence.clauses if one.start < offset and one.mode != "reason")
        names_update = any(_NAMES_UPDATE.search(self.sentence.text, one.start, min(one.end, offset)) for one in clauses)
        names_update &= self.kind != "theorem" or not self.sentence.text.startswith("then")
        is_stated = (is_neutral or names_update) and self.kind != "proof"
        if (subject.key, "definition", "") in self.environment.entries or (
            is_display and subject.key in self.defined_keys
        ):
            is_recalled = self.kind == "document" and not is_display and bool(find_methods(self.sentence.text))
            return is_recalled or (is_stated and (is_display or is_neutral))
        return is_stated or is_neutral or self.kind == "document" or not is_display
