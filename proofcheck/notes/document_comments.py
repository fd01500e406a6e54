"""Reads displays under the setting that proofcheck comments give."""

import re
from dataclasses import dataclass, replace

from proofcheck.errors import InputError
from proofcheck.notes.declare.claims import find_connected_names, read_claim
from proofcheck.notes.declare.request import Request
from proofcheck.notes.declare.statements import Statements
from proofcheck.notes.document_model import Reading
from proofcheck.notes.document_steps import Comment, DisplayStep
from proofcheck.notes.limits import MAX_STATEMENTS
from proofcheck.notes.parse.chains import Chain, Link, split_chains
from proofcheck.notes.parse.conditions import select_claims
from proofcheck.notes.parse.formula import tokenize_formula
from proofcheck.notes.parse.names import Key, begins_name
from proofcheck.notes.parse.scope import Scope
from proofcheck.notes.scan.source import Problem, Unreadable
from proofcheck.notes.scan.tokens import walk_tokens

_KEYWORD = re.compile(r"(?i:let|points?|assume|(?P<define>define))\s")
_RETRY_COUNT = 3


@dataclass(frozen=True)
class _Failure:
    """A statement that could not be read."""

    comment: Comment
    problem: Problem
    letters: frozenset[str] | None  # those of the names that it may restrict; None if it may restrict anything


class CommentReader:
    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self.spelling: dict[str, str] = {}
        self.derivation = 0
        self._reset()

    def _reset(self) -> None:
        self._scope, self._request, self._is_skipping = Scope(), Request(), False
        self._in_force: list[Comment] = []
        self._pending: list[_Failure] = []  # retried, since a later statement may declare what they use
        self._failures: list[_Failure] = []
        self.derivation -= 1  # negative, to differ from the numbers of inferred derivations

    def add_comment(self, comment: Comment) -> None:
        if len(self._in_force) + len(self._pending) + len(self._failures) >= MAX_STATEMENTS:
            limit = f"the limit of {MAX_STATEMENTS} statements"
            raise InputError(f"{comment.location}: the setting is past {limit}; begin a new one with `reset`")
        if comment.keyword == "reset":
            self.retry_pending()
            self._reset()
        elif comment.keyword == "skip":
            self._is_skipping = True
        elif failure := self._run_statement(comment):
            self._pending.append(failure)

    def _run_statement(self, comment: Comment) -> _Failure | None:
        scope = self._scope.copy()
        try:
            Statements(scope, comment.text, comment.macros, self._request).run_statement(comment.start, comment.end)
        except Unreadable as error:
            return _Failure(comment, comment.source.create_problem(error), self._find_letters(comment))
        self._scope = scope
        self._in_force.append(comment)
        self.spelling |= scope.spelling
        return None

    def _find_letters(self, comment: Comment) -> frozenset[str] | None:
        keyword = _KEYWORD.match(comment.text, comment.start, comment.end)
        if keyword is None or comment.is_transient:
            return None
        try:
            tokens = tokenize_formula(comment.text, [(keyword.end(), comment.end)], comment.macros)
        except Unreadable:
            return None
        if tokens and re.fullmatch(r"\\[A-Za-z]+", tokens[0].text) and not begins_name(tokens[0].text):
            return None
        if keyword["define"] and not any(token.text == "," for token in tokens):
            tokens = tokens[:2]
        letters = frozenset(
            Key(token.text).without_variants.base for token in walk_tokens(tokens) if begins_name(token.text)
        )
        is_unclear = not any(self._has_letter(name, letters) for name in self._scope.bases)
        return None if is_unclear and keyword[0].lower().startswith("assume") else letters

    def _has_letter(self, name: str, letters: frozenset[str]) -> bool:
        base = self._scope.bases.get(name, name)
        return base in letters or any(f"{{{letter}}}" in base for letter in letters)

    def discard_pending(self) -> None:
        """Forget the statements that wait for a declaration, since inference may supply it."""
        self._pending = []

    def retry_pending(self) -> None:
        for _ in range(_RETRY_COUNT):
            self._pending = [failure for old in self._pending if (failure := self._run_statement(old.comment))]
        self.problems += [failure.problem for failure in self._pending]
        self._failures += self._pending
        self._pending = []

    def read_display(self, step: DisplayStep, omission: Problem | None) -> list[Reading]:
        """`omission` is an earlier part of the document that was not read, and may hold statements."""
        self.retry_pending()
        readings: list[Reading] = []
        comments = list(step.comments)
        is_skipped, self._is_skipping = self._is_skipping, False
        try:
            chains = [] if is_skipped else select_claims(self._scope, split_chains(step.parse_tokens()))
        except Unreadable as error:
            chains, is_skipped = [], True
            readings.append(Reading("", (problem := step.source.create_problem(error)).location, problem=problem))
        except InputError as error:
            raise InputError(f"{step.location}: {error}") from None
        links = sorted(
            ((chain, link) for chain in chains for link in chain.list_links()), key=lambda pair: pair[1][1].start
        )
        for chain, link in links:
            while comments and comments[0].start < link[1].start:
                self.add_comment(comments.pop(0))
                self.retry_pending()
            if not self._is_skipping:
                reading = replace(step.locate_link(link), derivation=self.derivation)
                if omission is None:
                    readings.append(self._read_link(step, reading, chain, link))
                else:
                    message = f"{omission.message}. If it holds no setting, put `reset` after it"
                    readings.append(replace(reading, problem=Problem(message, omission.location)))
        if links or is_skipped:
            self._forget_request()
        for comment in comments:
            self.add_comment(comment)
        return readings

    def _forget_request(self) -> None:
        self._request.remove_unknowns(self._scope)
        self._request, self._is_skipping = Request(), False
        self._in_force = [comment for comment in self._in_force if not comment.is_transient]
        self._failures = [failure for failure in self._failures if not failure.comment.is_transient]

    def _read_link(self, step: DisplayStep, reading: Reading, chain: Chain, link: Link) -> Reading:
        reading = replace(reading, hypotheses=tuple(comment.hypothesis for comment in self._in_force))
        try:
            claim = read_claim(self._scope, chain, link, self._request)
        except Unreadable as error:
            problem = step.source.create_problem(error)
            if "never declared" in problem.message and self._failures:
                cause = f" (the statement at {self._failures[0].problem.location} could not be read)"
                problem = replace(problem, message=problem.message + cause)
            return replace(reading, problem=problem, suggestion=problem.fix)
        names = find_connected_names(claim.statement) if self._failures else set()
        for failure in self._failures:
            if failure.letters is None or any(self._has_letter(name, failure.letters) for name in names):
                message = f"it may depend on the statement at {failure.problem.location}: {failure.problem.message}"
                return replace(reading, problem=Problem(message, failure.problem.location))
        place = reading.location
        lemma = self._request.build_lemma(claim.statement, place.file, place.line)
        spelling = self._scope.spelling | step.macro_patterns
        return replace(reading, lemma=lemma, remarks=claim.remarks, alternatives=claim.alternatives, spelling=spelling)
