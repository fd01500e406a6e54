"""Reads the displays of a document under the hypotheses that its own words state."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from proofcheck.errors import InputError
from proofcheck.kernel.syntax.build import make_node
from proofcheck.kernel.syntax.node import DRAWS, walk_subtrees
from proofcheck.kernel.syntax.setting import SYMBOL_DECLARATIONS, Setting
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.notes.declare.claims import Claim, read_claim
from proofcheck.notes.declare.request import Request
from proofcheck.notes.declare.statements import Statements
from proofcheck.notes.document_model import Hypothesis, Reading
from proofcheck.notes.document_steps import Comment, DisplayStep, Step
from proofcheck.notes.infer.analysis import DocumentAnalysis
from proofcheck.notes.infer.assembly import Assembly, ScopeCache
from proofcheck.notes.infer.atoms import Formula
from proofcheck.notes.infer.conventions import complete_selection
from proofcheck.notes.infer.corrections import apply_corrections, read_correction
from proofcheck.notes.infer.declaration import Declaration
from proofcheck.notes.infer.diagnosis import diagnose_claim
from proofcheck.notes.infer.environment import DisplayContext
from proofcheck.notes.infer.relations import Relation
from proofcheck.notes.infer.selection import Selection
from proofcheck.notes.infer.symbols import Use
from proofcheck.notes.parse.chains import Chain, Link, split_chains
from proofcheck.notes.parse.conditions import select_claims
from proofcheck.notes.parse.scope import Scope
from proofcheck.notes.scan.macros import Macros
from proofcheck.notes.scan.source import Problem, SourceLocation, Unreadable

_MAX_FLIPPED_NAMES = 4


@dataclass(frozen=True)
class _Task:
    """One link of a display, with the comments in force at it."""

    step: DisplayStep
    part: Formula
    chain: Chain
    link: Link
    comments: Sequence[Comment]


@dataclass(frozen=True)
class _Attempt:
    assembly: Assembly
    scope: Scope
    request: Request
    claim: Claim | Unreadable


class InferenceReader:
    def __init__(self, steps: Sequence[Step]) -> None:
        self.analysis = DocumentAnalysis(steps)
        self.problems: list[Problem] = []  # of comments
        self.spelling: dict[str, str] = {}
        self._cache = ScopeCache()
        self._corrections: dict[Comment, list[Declaration]] = {}

    def read_display(self, step: DisplayStep, comments: Sequence[Comment], omission: Problem | None) -> list[Reading]:
        """`comments` are the statements in force. `omission` is an earlier part of the document that was not read."""
        if any(comment.keyword == "skip" for comment in comments):
            return []
        parts = self.analysis.parts[step]
        try:
            chains = self._find_chains(step, comments)
        except Unreadable as error:
            problem = step.source.create_problem(error)
            return [Reading("", problem.location, problem=problem, is_inferred=True)]
        except InputError as error:
            raise InputError(f"{step.location}: {error}") from None
        readings = []
        links = [(chain, link) for chain in chains for link in chain.list_links()]
        for chain, link in sorted(links, key=lambda pair: pair[1][1].start):
            offset = link[1].start
            part = next((one for one in reversed(parts) if one.tokens and one.tokens[0].start <= offset), parts[0])
            inner = [comment for comment in step.comments if comment.start < offset]
            if not any(comment.keyword == "skip" for comment in inner):
                readings.append(self._read_link(_Task(step, part, chain, link, [*comments, *inner]), omission))
        return readings

    def list_settings(self, steps: Sequence[DisplayStep]) -> Iterator[tuple[SourceLocation, list[str]]]:
        """Yield the statements for each run of claims that have the same declarations in force."""
        analysis = self.analysis
        claims = [
            part
            for step in steps
            for part in analysis.parts[step]
            if not all(analysis.is_assumed(part, sign) for one in analysis.relations[part] for sign in one.signs)
        ]
        for declarations, group in groupby(
            claims, key=lambda part: analysis.get_context(part).environment.declarations
        ):
            run = list(group)
            uses = [
                use for part in run for one in analysis.relations[part] for use in analysis.table.scan_relation(one)
            ]
            assembly = self._assemble_scope(analysis.get_context(run[0]), uses, ())
            for use in (use for use in uses if use.is_differentiated):
                assembly.require_gradient(use)
            statements = [one.statement for one in _list_declarations(assembly)]
            statements += [f"# not read: {one.statement}" for one, _ in assembly.failures]
            statements += [f"# not understood: {one.statement}" for one in declarations if one.role == "doubt"]
            yield run[0].location.source_location, list(dict.fromkeys(statements))

    def _find_chains(self, step: DisplayStep, comments: Sequence[Comment]) -> list[Chain]:
        tokens, analysis = self.analysis.tokens[step], self.analysis
        if isinstance(tokens, Unreadable):
            raise tokens
        chains, scope = split_chains(tokens), self._cache.empty
        # Only relations that stand beside others need a setting to tell claims from conditions.
        if len(chains) > 1 or any(chain.conditions or chain.asides for chain in chains):
            part = analysis.parts[step][0]
            scope = self._assemble_scope(
                analysis.get_context(part), analysis.table.scan_tokens(part, tokens), comments
            ).scope
        return select_claims(scope.copy(), chains)

    def _assemble_scope(self, context: DisplayContext, uses: list[Use], comments: Sequence[Comment]) -> Assembly:
        corrections: list[Declaration] = []
        for comment in (one for one in comments if not one.is_transient):
            if comment not in self._corrections:
                self._corrections[comment] = read_correction(comment, self.analysis.formula_reader)
            corrections += self._corrections[comment]
        in_force = apply_corrections(context.environment.declarations, corrections)
        remote = context.find_remote()
        selection = Selection(self.analysis.background, in_force, remote, context.lapsed, context.position, uses)
        complete_selection(selection)
        return Assembly(selection, self._cache)

    def _read_link(self, task: _Task, omission: Problem | None) -> Reading:
        context, reading = self.analysis.get_context(task.part), task.step.locate_link(task.link)
        reading = replace(reading, is_inferred=True, theorem=context.theorem, derivation=context.derivation)
        if self.analysis.is_assumed(task.part, task.link[1]):
            return replace(reading, is_assumed=True)
        attempt, place = self._read_claim(task, context), reading.location
        hypotheses = [_describe_declaration(one, place) for one in _list_declarations(attempt.assembly)]
        hypotheses += [comment.hypothesis for comment in task.comments if comment.is_transient]
        diagnosis = diagnose_claim(attempt.assembly, context, task.link, place, self.analysis.is_english)
        reading = replace(reading, hypotheses=tuple(dict.fromkeys(hypotheses)), suggestion=diagnosis.suggestion)
        claim = attempt.claim
        if problem := self._find_failed_comment(attempt.assembly):
            return replace(reading, problem=problem)
        if isinstance(claim, Unreadable):
            problem = (
                Problem(f"{claim}; {omission.message}", omission.location)
                if omission
                else task.step.source.create_problem(claim)
            )
            return replace(reading, problem=problem, suggestion=problem.fix or diagnosis.suggestion)
        if _lacks_randomness(claim.statement):
            message = "it takes an expectation, and the document was not found to say what is random"
            return replace(reading, problem=Problem(message, place), suggestion="i_k is a random index")
        unparsed = [Problem(f"these words were not understood: {words}", place) for words in claim.unparsed]
        self.spelling |= attempt.scope.spelling
        return replace(
            reading,
            lemma=attempt.request.build_lemma(claim.statement, place.file, place.line),
            remarks=claim.remarks,
            alternatives=(*claim.alternatives, *self._find_alternatives(task, context, claim.statement)),
            spelling=attempt.scope.spelling | task.step.macro_patterns,
            doubts=(*diagnosis.doubts, *unparsed, *filter(None, [omission])),
            undescribed=diagnosis.undescribed,
        )

    def _find_failed_comment(self, assembly: Assembly) -> Problem | None:
        for declaration, error in assembly.failures:
            if declaration.is_comment and declaration.location:
                problem = Problem(str(error), declaration.location.source_location)
                self.problems += [problem] * (problem not in self.problems)
                return Problem(f"it may depend on the statement at {problem.location}: {error}", problem.location)
        return None

    def _find_alternatives(
        self, task: _Task, context: DisplayContext, statement: Statement
    ) -> Iterator[tuple[str, Statement]]:
        if weak := {"lt": "le", "gt": "ge"}.get(statement.claim.op):
            yield "equality is allowed", replace(statement, claim=make_node(weak, *statement.claim.args))
        yield from _exclude_first_index(statement)
        if context.preceding is not None:
            wider = self._read_claim(task, replace(context, environment=context.preceding)).claim
            if isinstance(wider, Claim) and wider.statement != statement:
                yield "the hypotheses of the preceding theorem still hold", wider.statement

    def _read_claim(self, task: _Task, context: DisplayContext) -> _Attempt:
        """Read a link. If that fails, try the other kind for each free name whose kind its uses do not settle."""
        table, (left, sign, right) = self.analysis.table, task.link
        uses = table.scan_relation(Relation(task.part, (left, right), (sign,)))
        uses += [use for condition in task.chain.conditions for use in table.scan_tokens(task.part, condition)]
        assembly = self._assemble_scope(context, uses, task.comments)
        first = _attempt_claim(task, assembly)
        if isinstance(first.claim, Claim) or not re.search(r"vector|scalar", str(first.claim)):
            return first
        constrained = {key for declaration in assembly.selection.chosen for key in declaration.keys}
        keys = [key for key in assembly.free if key not in constrained][:_MAX_FLIPPED_NAMES]
        groups = [[key for key in keys if table.is_vector(key) == is_vector] for is_vector in (True, False)]
        for flipped in [*([key] for key in keys), *(group for group in groups if len(group) > 1)]:
            attempt = _attempt_claim(task, Assembly(assembly.selection, self._cache, flipped))
            if isinstance(attempt.claim, Claim):
                return attempt
        return first


def _attempt_claim(task: _Task, assembly: Assembly) -> _Attempt:
    while True:
        scope, request = assembly.scope.copy(), Request()
        for declaration in (one for one in assembly.selection.chosen if one.is_transient):
            try:
                Statements(scope, declaration.statement, Macros(), request).run_statement(0, len(declaration.statement))
            except Unreadable as error:
                assembly.failures.append((declaration, error))
        try:
            for comment in (one for one in task.comments if one.is_transient):
                try:
                    Statements(scope, comment.text, comment.macros, request).run_statement(comment.start, comment.end)
                except Unreadable as error:
                    sign = task.link[1]
                    raise Unreadable(f"the statement at {comment.location}: {error}", sign.start, sign.end) from None
            return _Attempt(assembly, scope, request, read_claim(scope, task.chain, task.link, request))
        except Unreadable as error:
            if not assembly.fix_error(error):
                return _Attempt(assembly, scope, request, error)


def _list_declarations(assembly: Assembly) -> list[Declaration]:
    failed = [declaration for declaration, _ in assembly.failures]
    return [*assembly.applied, *(one for one in assembly.selection.chosen if one.is_transient and one not in failed)]


def _describe_declaration(declaration: Declaration, claim: SourceLocation) -> Hypothesis:
    place = declaration.location and declaration.location.source_location
    return Hypothesis(declaration.statement, (place or claim).file, place.line if place else None)


def _exclude_first_index(statement: Statement) -> Iterator[tuple[str, Statement]]:
    """Yield the claim for k >= 1 where a defined start, which the update need not fit, makes k = 0 special."""
    indices = [variable for variable in statement.claim.free if variable.op == "index"]
    setting = statement.setting
    if (
        len(indices) == 1
        and setting.origin == 0
        and setting.starts
        and statement.domain.get_lower_bound(indices[0]) == 0
    ):
        hypotheses = [*setting.hypotheses, make_node("ge", indices[0], 1)]
        hypotheses.sort(key=lambda hypothesis: hypothesis.op in SYMBOL_DECLARATIONS)
        yield f"{indices[0].name} is at least 1", Statement(Setting(tuple(hypotheses)), statement.claim)


def _lacks_randomness(statement: Statement) -> bool:
    """Return whether the claim takes an expectation of terms that were all read as deterministic."""
    setting = statement.setting
    if not any(node.op in ("expect", "expect_at") for node in walk_subtrees(statement.claim)):
        return False
    has_draw = any(node.op in DRAWS for node in (*setting.nodes, *walk_subtrees(statement.claim)))
    return not (has_draw or setting.noises or setting.random_scalars)
