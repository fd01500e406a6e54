"""Walks the regions of a document, and finds the declarations in force at each display."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from proofcheck.notes.document_model import Theorem
from proofcheck.notes.infer.acceptance import AcceptancePolicy
from proofcheck.notes.infer.atoms import Formula
from proofcheck.notes.infer.citations import Citations
from proofcheck.notes.infer.clauses import Mode
from proofcheck.notes.infer.declaration import Declaration, Finding
from proofcheck.notes.infer.doubts import make_doubt
from proofcheck.notes.infer.environment import (
    MAX_ENTRIES,
    SECTION_LEVEL,
    SUBSECTION_LEVEL,
    DisplayContext,
    Entry,
    Environment,
)
from proofcheck.notes.infer.formula_reader import FormulaReader
from proofcheck.notes.infer.interpreter import DocumentState, Interpreter
from proofcheck.notes.infer.lifetimes import make_entries
from proofcheck.notes.infer.methods import MethodRegistry
from proofcheck.notes.infer.relations import Relation
from proofcheck.notes.infer.sentences import SentenceText, build_text
from proofcheck.notes.infer.structure import Heading, Outline, Region, Sentence, format_atoms
from proofcheck.notes.infer.terms import Glossary
from proofcheck.notes.scan.tokens import walk_tokens

_BEGINS_PROOF = re.compile(
    r"\b(?:proof|prove|to see (?:this|why|that)|indeed|(?P<draws_on>th(?:is|e above) (?:lemma|theorem|proposition))"
    r"|(?:by|use|using|from) (?:the )?(?:C-)?(?:smoothness|(?:strong )?convexity|update rule|assumption))\b"
)
_NEW_CASE = re.compile(r"(?:if|case|otherwise|when|for the \w+ case|in (?:both|either|all|any|the \w+) cases?)\b")
_INHERITS = re.compile(r"\b(?:assumptions|conditions|hypotheses|setting|setup|notation|as) (?:of|in|from|as in) ")
_STANDING_ASSUMPTIONS = re.compile(
    r"\b(?:above|standing|previous|these|our|(?P<same>same)) (?:assumptions|conditions|hypotheses)|assumptions above"
)
_STATES_HYPOTHESIS = re.compile(r"\b(?:let|suppose|assume|if|under|convex|smooth)\b")
_NOTATION_ROLES = ("definition", "mean", "draw", "minimizer", "optimal_value", "step_size", "objective")
_KEYWORDS = {"thm": "theorem", "lem": "lemma", "prop": "proposition", "prp": "proposition", "cor": "corollary"}
_MAX_REFERENCE_DEPTH = 8
_MAX_STANDING_ASSUMPTIONS = 10


@dataclass
class _Scope:
    """The state of one region while its sentences are read."""

    region: Region
    environment: Environment
    theorem: Theorem | None
    derivation: int
    own: list[Entry] = field(default_factory=list)  # what the region states or cites
    transient: list[Entry] = field(default_factory=list)  # for the next display only
    last_contexts: list[DisplayContext] = field(default_factory=list)  # of the displays that came last
    unproved: list[Region] = field(default_factory=list)
    last_theorem: Region | None = None
    has_concluded: bool = False
    is_borrowing: bool = False  # prose after a theorem serves as its proof


class ScopeResolver:
    def __init__(self, outline: Outline, reader: FormulaReader, relations: Mapping[Formula, list[Relation]]) -> None:
        self.contexts: dict[Formula, DisplayContext] = {}
        self.history: dict[str, list[tuple[int, Declaration]]] = {}  # by subject, each with its position
        self._outline, self._reader, self._relations = outline, reader, relations
        self._state = DocumentState(Glossary(reader))
        self._citations = Citations(outline, self._build_text)
        self._methods = MethodRegistry()
        self._standing = Environment()  # what prose outside any region has stated for good
        self._lapsed: dict[str, Declaration] = {}
        self._scopes: dict[Region, _Scope] = {}
        self._equations: dict[Sentence, list[Entry]] = {}  # of the sentences whose displays are assumed
        self._final_modes: dict[Sentence, Mode] = {}
        self._assumptions: list[Region] = []
        self._epoch = self._section = self._position = self._derivation_count = self._depth = 0
        self._root = _Scope(outline.root, Environment(), None, 0)
        self._read_children(self._root)

    def _build_text(self, sentence: Sentence) -> SentenceText:
        return build_text(sentence, self._reader, self._relations)

    def _read_children(self, scope: _Scope) -> None:
        children = scope.region.children
        last_claim = max((index for index, child in enumerate(children) if _may_conclude(child)), default=-1)
        for index, child in enumerate(children):
            if isinstance(child, Sentence):
                following = [one for one in children[index + 1 : index + 3] if isinstance(one, Sentence)]
                self._read_sentence(scope, child, following, is_last_display=index >= last_claim)
            elif isinstance(child, Heading):
                self._read_heading(scope, child)
            else:
                self._read_region(scope, child)
                scope.last_contexts = []

    def _read_heading(self, scope: _Scope, heading: Heading) -> None:
        text = self._build_text(heading.title) if heading.title.atoms else None
        self._methods.note_heading(text.text if text else "")
        scope.last_contexts, scope.transient = [], []
        if scope.region.kind != "document":
            scope.environment.end_case()
            if text and text.formulas and scope.region.kind == "proof":
                self._read_sentence(scope, heading.title, [], is_last_display=True, initial="condition")
        elif heading.level <= SUBSECTION_LEVEL + scope.is_borrowing:
            self._section += heading.level <= SUBSECTION_LEVEL
            self._derivation_count += 1
            self._standing.remove_entries(lambda entry: heading.level <= entry.level)
            choices = scope.environment.find_step_choices() if heading.level > SECTION_LEVEL else []
            self._lapsed = self._lapsed | {one.subject: one for one in choices} if heading.level > SECTION_LEVEL else {}
            scope.environment, scope.derivation = self._standing.copy(), self._derivation_count
            scope.last_theorem, scope.is_borrowing = None, False
            scope.theorem = Theorem(format_atoms(heading.title.atoms), heading.location.source_location)

    def _read_region(self, outer: _Scope, region: Region) -> None:
        if region.kind == "theorem" and outer.is_borrowing:
            outer.environment, outer.is_borrowing = self._standing.copy(), False
        scope = self._scopes.get(region) or self._enter_region(outer, region)
        if region.kind == "theorem":
            outer.last_theorem = region
            outer.unproved += [region] * (region not in self._citations.proved_elsewhere)
        elif region.kind in ("algorithm", "definition") or region.is_item:
            self._add_entries(outer, scope.own)
        elif region.kind == "assumption":
            self._assumptions.append(region)
            if region not in self._citations.cited:
                self._add_entries(outer, [replace(entry, level=SECTION_LEVEL) for entry in scope.own])

    def _enter_region(self, outer: _Scope, region: Region) -> _Scope:
        is_top_level = outer.region.kind == "document"
        environment = (self._standing if is_top_level and region.kind != "remark" else outer.environment).copy()
        scope = self._scopes[region] = _Scope(region, environment, outer.theorem, outer.derivation)
        self._epoch += not region.is_item
        if region.kind == "theorem":
            self._derivation_count += 1
            scope.theorem, scope.derivation = _describe_theorem(region), self._derivation_count
            self._inherit_for_theorem(outer, scope)
        elif region.kind == "proof":
            self._inherit_for_proof(outer, scope)
        elif region.keyword.startswith("rem") and outer.last_theorem:
            environment.add_entries(self._scopes[outer.last_theorem].own)
        self._read_children(scope)
        self._epoch += not region.is_item
        if region.kind == "algorithm":
            title = self._build_text(region.title).text if region.title.atoms else ""
            self._methods.record_method(scope.own, title, is_block=True)
        return scope

    def _inherit_for_theorem(self, outer: _Scope, scope: _Scope) -> None:
        region = scope.region
        if original := self._citations.find_restated(region):
            known = self._resolve_region(original)
            scope.environment, scope.own, scope.theorem = known.environment.copy(), list(known.own), known.theorem
            return
        text = " ".join(self._build_text(child).text for child in region.children if isinstance(child, Sentence))
        if not _STATES_HYPOTHESIS.search(text):
            scope.environment = outer.environment.copy()  # it continues the text before it
        standing = _STANDING_ASSUMPTIONS.search(text)
        refers_back = standing and (standing["same"] or not self._assumptions) and "@" not in text
        is_corollary = region.keyword.startswith("cor") and not re.search(r"convex|smooth|@", text)
        if outer.last_theorem and (refers_back or is_corollary):
            self._add_entries(scope, self._scopes[outer.last_theorem].own)

    def _inherit_for_proof(self, outer: _Scope, scope: _Scope) -> None:
        theorem = self._citations.find_proved(scope.region)
        theorem = theorem or (outer.unproved.pop() if outer.unproved else outer.last_theorem)
        if theorem is None:
            scope.environment = outer.environment.copy()
            return
        known = self._resolve_region(theorem)
        environment = known.environment.copy()
        for slot, entry in scope.environment.entries.items():
            # An appendix may introduce notation for its proofs.
            is_notation = entry.declaration.role in _NOTATION_ROLES and entry.section == self._section
            if is_notation and not environment.has_role(entry.declaration.subject, "bound", "definition", "class"):
                environment.entries.setdefault(slot, entry)
        scope.environment, scope.theorem, scope.derivation = environment, known.theorem, known.derivation

    def _resolve_region(self, region: Region) -> _Scope:
        """Return the scope of `region`, reading it now if a reference points ahead to it."""
        if region not in self._scopes and self._depth < _MAX_REFERENCE_DEPTH:
            self._depth += 1
            outermost = region.parent if region.is_item and region.parent not in self._scopes else region
            self._enter_region(_Scope(self._outline.root, self._standing.copy(), None, 0), outermost or region)
            self._depth -= 1
        return self._scopes.get(region) or _Scope(region, self._standing.copy(), None, 0)

    def _add_entries(self, scope: _Scope, entries: Sequence[Entry]) -> None:
        scope.environment.add_entries(entries)
        if scope is self._root:
            self._standing.add_entries(entry for entry in entries if not entry.is_local)
        else:
            scope.own = list({entry.declaration: entry for entry in (*scope.own, *entries)}.values())[-MAX_ENTRIES:]

    def _import_cited(self, scope: _Scope, sentence: Sentence, text: SentenceText) -> Iterator[Entry]:
        """Yield the entries of the assumptions, algorithms, theorems and methods that a sentence refers to."""
        kind = scope.region.kind
        if kind == "document" and not (text.has_display or text.has_mode("hypothesis", "condition")):
            return
        targets = self._citations.find_targets(sentence, text)
        if not targets and (standing := _STANDING_ASSUMPTIONS.search(text.text)) and not standing["same"]:
            targets = [(standing.start(), one) for one in self._assumptions[-_MAX_STANDING_ASSUMPTIONS:]]
        for offset, target in targets:
            mode = text.get_clause(offset).mode
            text.mark_understood(offset, offset + 1)
            if isinstance(target, Sentence):
                yield from self._cite_equation(scope, target, mode)
            elif target is scope.region or mode == "mention":
                continue
            elif target.kind == "assumption" or (target.kind == "algorithm" and kind != "proof"):
                yield from self._resolve_region(target).own
            elif target.kind == "theorem" and _INHERITS.search(text.text, max(0, offset - 50), offset + 1):
                yield from (replace(entry, is_local=True) for entry in self._resolve_region(target).own)
            elif target in self._scopes and kind == "document" and text.has_display and not scope.is_borrowing:
                scope.last_theorem = target  # prose that applies a theorem may rely on its hypotheses
        cites_method = any(isinstance(target, Sentence) or target.kind == "algorithm" for _, target in targets)
        if kind in ("theorem", "document", "remark") and not cites_method:
            yield from self._methods.select_method(text.text, scope.environment, scope.own)

    def _cite_equation(self, scope: _Scope, target: Sentence, mode: Mode) -> Iterator[Entry]:
        """Yield what a cited equation assumes. A statement that says "suppose that (3) holds" assumes any equation."""
        kind = scope.region.kind
        if entries := self._equations.get(target):
            for entry in entries:
                if entry.owner != "proof" and (kind != "proof" or entry.declaration.role in ("class", "constraint")):
                    yield entry
        elif kind in ("theorem", "assumption") and len(target.displays) == 1:
            for relation in (one for one in self._relations[target.displays[0]] if not one.is_quantifier):
                declarations = self._reader.read_relation(relation, self._reader.find_generic_points(relation))
                assumed = (one for one in declarations if mode in ("hypothesis", "condition") or one.is_recurrence)
                yield from (Entry(declaration, kind, self._epoch, self._section) for declaration in assumed)

    def _borrow_theorem(self, scope: _Scope, text: SentenceText) -> None:
        """Give the hypotheses of a theorem to the prose after it, if that proves it or draws on it."""
        if scope is not self._root or scope.last_theorem is None or scope.is_borrowing:
            return
        cue = _BEGINS_PROOF.search(text.text)
        is_unproved = scope.last_theorem in scope.unproved[-1:]
        if (is_unproved and (cue or self._outline.has_slides)) or (cue and cue["draws_on"]):
            known = self._scopes[scope.last_theorem]
            scope.environment.add_entries(replace(entry, is_local=True) for entry in known.own)
            scope.is_borrowing, scope.theorem, scope.derivation = True, known.theorem, known.derivation

    def _read_sentence(
        self,
        scope: _Scope,
        sentence: Sentence,
        following: list[Sentence],
        is_last_display: bool,
        initial: Mode = "neutral",
    ) -> None:
        text, kind = self._build_text(sentence), scope.region.kind
        self._position += 1
        text.assign_modes(kind, initial, self._final_modes.get(sentence.introduction or sentence))
        self._final_modes[sentence] = text.final_mode
        text.explains_display &= bool(scope.last_contexts)
        if kind == "proof" and _NEW_CASE.match(text.text):
            scope.environment.end_case()
        self._borrow_theorem(scope, text)
        cited = self._import_cited(scope, sentence, text)
        self._add_entries(scope, [replace(entry, epoch=self._epoch, section=self._section) for entry in cited])
        defined_keys, has_concluded = self._state.defined_keys, scope.has_concluded
        policy = AcceptancePolicy(
            text, kind, scope.environment, self._reader, defined_keys, has_concluded, is_last_display
        )
        interpreter = Interpreter(policy, self._state, _collect_letters([sentence, *following]))
        findings = interpreter.find_declarations()
        if kind == "algorithm" and any(_redefines_own(scope, finding.declaration) for finding in findings):
            findings.append(make_doubt(text, text.clauses[-1], []))  # a branch, or an update in place
        entries = make_entries(policy, findings, self._epoch, self._section)
        if any(not interpreter.assumed.isdisjoint(self._relations[formula]) for formula in sentence.displays):
            self._equations[sentence] = entries
        self._amend_contexts(scope, text, entries)
        self._record_contexts(scope, text, interpreter.assumed, list(zip(findings, entries, strict=True)))
        for finding in findings:
            self.history.setdefault(finding.declaration.subject, []).append((self._position, finding.declaration))
        if kind in ("document", "remark") and self._methods.record_method(entries, text.text, is_block=False):
            self._epoch += 1
        self._methods.note_sentence(text.text)
        scope.has_concluded |= kind == "theorem" and text.has_mode("conclusion")

    def _amend_contexts(self, scope: _Scope, text: SentenceText, entries: list[Entry]) -> None:
        """Apply a sentence such as "Here c = 1/L" to the displays before it."""
        is_afterthought = scope.region.kind == "theorem" and not text.has_display
        for context in scope.last_contexts:
            if text.explains_display:
                context.environment.add_entries(replace(entry, is_additive=True) for entry in entries)
            elif is_afterthought and not text.has_mode("conclusion"):
                context.environment.add_entries(entry for entry in entries if entry.declaration.role == "doubt")
        if not is_afterthought:
            scope.last_contexts = []

    def _record_contexts(
        self, scope: _Scope, text: SentenceText, assumed: set[Relation | Formula], findings: list[tuple[Finding, Entry]]
    ) -> None:
        """Add the entries of a sentence in order, and record the environment at each of its displays."""
        displays = {offset: formula for offset, formula in text.formulas.items() if formula.is_display}
        claims = [offset for offset, one in displays.items() if assumed.isdisjoint((one, *text.relations[offset]))]
        start = -1
        for offset in (*displays, len(text.text)):
            reached = [(finding, entry) for finding, entry in findings if start < finding.offset <= offset]
            scope.transient += [entry for finding, entry in reached if finding.is_transient]
            self._add_entries(scope, [entry for finding, entry in reached if not finding.is_transient])
            start = offset
            if offset in displays:
                environment = scope.environment.copy()
                environment.add_entries(scope.transient)
                next_claim = next((other for other in claims if other > offset), None)
                later = (entry for finding, entry in findings if _is_attached(text, finding, offset, next_claim))
                environment.add_entries(replace(entry, is_additive=True) for entry in later)
                context = self.contexts[displays[offset]] = self._make_context(scope, environment, assumed)
                context.is_condition = text.states_condition(offset)
                scope.last_contexts.append(context)
        if claims:
            self._epoch += 1
            scope.transient, scope.has_concluded = [], scope.region.kind == "theorem"

    def _make_context(
        self, scope: _Scope, environment: Environment, assumed: set[Relation | Formula]
    ) -> DisplayContext:
        context = DisplayContext(environment, assumed, scope.theorem, scope.derivation, self._position, self._section)
        context.is_in_proof = scope.region.kind == "proof"
        if scope is self._root and not scope.is_borrowing:
            context.lapsed = list(self._lapsed.values())
            if scope.last_theorem:
                context.preceding = environment.copy()
                context.preceding.add_entries(self._scopes[scope.last_theorem].own)
        return context


def _is_attached(text: SentenceText, finding: Finding, display_offset: int, next_claim: int | None) -> bool:
    """Return whether `finding` follows the display and still applies to it, as "where ..." does."""
    clause = text.get_clause(finding.offset)
    if finding.offset <= display_offset:
        return False
    if next_claim is not None:
        return finding.offset < next_claim and clause.cue in ("where", "here", "for")
    is_next_step = clause.mode == "goal" or (clause.cue.endswith("ing") and finding.declaration.is_substitution)
    return not is_next_step or finding.declaration.role == "doubt"


def _redefines_own(scope: _Scope, declaration: Declaration) -> bool:
    return declaration.role == "definition" and any(entry.declaration.slot == declaration.slot for entry in scope.own)


def _collect_letters(sentences: Iterable[Sentence]) -> set[str]:
    formulas = (atom for sentence in sentences for atom in sentence.atoms if isinstance(atom, Formula))
    return {token.text for formula in formulas for token in walk_tokens(formula.tokens)}


def _may_conclude(child: Sentence | Heading | Region) -> bool:
    return isinstance(child, Sentence) and bool(child.displays or re.search(r"\b[Tt]hen\b", format_atoms(child.atoms)))


def _describe_theorem(region: Region) -> Theorem | None:
    title = format_atoms(region.title.atoms).strip(" .:")
    keyword = _KEYWORDS.get(region.keyword, region.keyword).capitalize()
    if not title.lower().startswith(keyword.lower()):
        title = f"{keyword} ({title})" if title else keyword
    return Theorem(title, region.location.source_location) if region.location else None
