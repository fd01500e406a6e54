"""Finds the reasons why a counterexample to a claim, as it was read, may not refute the document."""

from collections.abc import Iterator
from dataclasses import dataclass

from proofcheck.notes.infer.assembly import Assembly
from proofcheck.notes.infer.declaration import Declaration
from proofcheck.notes.infer.environment import DisplayContext
from proofcheck.notes.infer.relations import flatten_tokens
from proofcheck.notes.infer.selection import MAX_DECLARATIONS
from proofcheck.notes.infer.symbols import Use
from proofcheck.notes.parse.chains import Link
from proofcheck.notes.parse.names import parse_name
from proofcheck.notes.scan.source import Problem, SourceLocation

_MAX_DOUBTS = 3


@dataclass(frozen=True)
class Diagnosis:
    doubts: list[Problem]  # these make a refuted claim `suspect`
    undescribed: Problem | None  # this makes it `unread`
    suggestion: str


def diagnose_claim(
    assembly: Assembly, context: DisplayContext, link: Link, place: SourceLocation, is_english: bool
) -> Diagnosis:
    finder = _ProblemFinder(assembly, context, link, place)
    undescribed = next(finder.find_undescribed(), None)
    if not is_english:
        undescribed = Problem("hypotheses are read only from English text; give them in a setting", place)
    doubts = list(dict.fromkeys((*finder.find_unread_words(), *finder.find_guesses())))[:_MAX_DOUBTS]
    fixes = [problem.fix for problem in (undescribed, *doubts) if problem and problem.fix]
    return Diagnosis(doubts, undescribed, fixes[0] if fixes else "")


class _ProblemFinder:
    def __init__(self, assembly: Assembly, context: DisplayContext, link: Link, place: SourceLocation) -> None:
        self.assembly, self.selection, self.context = assembly, assembly.selection, context
        self.link, self.place = link, place

    def _make_problem(self, message: str, declaration: Declaration, fix: str) -> Problem:
        return Problem(message, declaration.location.source_location if declaration.location else self.place, fix)

    def _suggest_statement(self, use: Use) -> str:
        letter = self.selection.get_letter(use)
        if self.selection.is_function(use.key):
            return f"{use.format_name('i' * bool(use.index))} is convex, L-smooth"
        if use.index and self.selection.table.is_vector(use.key):
            return f"define {use.format_name(letter + '+1')} = ..."
        return f"define {use.format_name(letter * bool(use.index))} = ..."

    def _is_free_scalar_sequence(self, use: Use) -> bool:
        """Return whether the claim is about scalars alone, and nothing relates the items of the sequence `use`."""
        selection = self.selection
        if not use.index or selection.is_step_size(use.key) or any(map(selection.table.is_vector, selection.uses)):
            return False
        mentions = [one for one in selection.chosen if use.key in one.keys]
        indices = ({other.index.label for other in one.uses if other.index and other.index_letter} for one in mentions)
        return not selection.find_chosen(use.key, "definition") and all(len(labels) < 2 for labels in indices)

    def find_undescribed(self) -> Iterator[Problem]:
        roles = ("definition", "mean", "draw", "minimizer")
        failed = {
            one.subject: (one, error) for one, error in self.assembly.failures if one.role in roles and not one.aspect
        }
        for use in self.selection.find_dependencies():
            name, fix = use.format_name(), self._suggest_statement(use)
            if use.key in failed:
                declaration, error = failed[use.key]
                message = f"'{name}' is introduced by `{declaration.statement}`, which was not read: {error}"
                yield self._make_problem(message, declaration, fix)
            elif not self.selection.is_described(use.key) or self._is_free_scalar_sequence(use):
                message = f"it does not hold for every '{name}', and the document was not found to describe that name"
                yield Problem(message, self.place, fix)
        left, sign, right = self.link
        if self.context.is_condition or (sign.text == "=" and "0" in (flatten_tokens(left), flatten_tokens(right))):
            message = "it does not always hold; the text may state a condition, or claim it only for some constant"
            yield Problem(message, self.place, "skip")

    def find_unread_words(self) -> Iterator[Problem]:
        selection = self.selection
        keys = {key for key in selection.uses if not selection.is_index(key)}
        for declaration in selection.in_force:
            named = {key for key in declaration.keys if not selection.table.is_index(key)}
            if declaration.role == "doubt" and (not named or named & keys):
                message = f'these words were not understood: "{declaration.statement}"'
                yield self._make_problem(message, declaration, "assume ...")
        for declaration, error in self.assembly.failures:
            message = f"the hypothesis `{declaration.statement}` was not read: {error}"
            yield self._make_problem(message, declaration, error.fix or "assume ...")
        if self.context.environment.has_overflowed or len(selection.chosen) >= MAX_DECLARATIONS:
            yield Problem("more hypotheses are in force here than the reader keeps", self.place, "reset")

    def find_guesses(self) -> Iterator[Problem]:
        """Yield the choices that the reader made where the document allows another."""
        selection, place = self.selection, self.place
        for declaration in selection.chosen:
            statement = declaration.statement
            if declaration in selection.borrowed:
                yield self._make_problem(f"`{statement}` is not stated in this scope", declaration, statement)
            elif declaration.is_recurrence and declaration in selection.remote:
                earlier, _ = selection.search_history(declaration.subject)
                if len({one.statement for one in earlier if one.is_recurrence}) > 1:
                    message = f"the document has several updates, and `{statement}` was taken"
                    yield self._make_problem(message, declaration, statement)
        for declaration in selection.lapsed:
            restrictions = selection.find_chosen(declaration.subject, "definition", "bound")
            is_used = declaration.subject in selection.uses or f"{declaration.subject}_#" in selection.uses
            if is_used and all(one.aspect in ("lower", "sign") for one in restrictions):
                yield self._make_problem(
                    f"`{declaration.statement}` may still hold", declaration, declaration.statement
                )
        claimed = {use.key for use in selection.find_dependencies()}
        for declaration in (one for one in selection.chosen if one.role == "constraint" and not one.is_membership):
            points = (use for use in declaration.uses if use.is_plain and use.key in self.assembly.free)
            if any(selection.table.is_vector(use.key) and use.key not in claimed for use in points):
                yield self._make_problem(
                    f"`{declaration.statement}` may be meant for all points", declaration, "assume for all x: ..."
                )
        for key in sorted(self.assembly.flipped)[:1]:
            yield Problem(f"it is unclear whether '{key}' is a scalar or a vector", place)
        if self.link[1].text == "=" and parse_name(self.link[0]) and not self.context.is_in_proof:
            yield Problem("this equation may define its left side anew", place, "skip")
        yield from self._find_unrestricted_names()

    def _find_unrestricted_names(self) -> Iterator[Problem]:
        selection = self.selection
        has_iterates = any(use.index and selection.table.is_vector(use.key) for use in selection.claim_uses)
        restricting = [one for one in selection.chosen if one.role in ("bound", "constraint", "class", "minimizer")]
        for use in selection.find_dependencies():
            is_restricted = any(use.key in one.keys for one in restricting) or selection.find_chosen(
                use.key, "definition"
            )
            if use.key not in self.assembly.free or is_restricted:
                continue
            name = use.format_name()
            if not selection.table.is_vector(use.key):
                yield Problem(f"no range was found for '{name}'", self.place, f"assume {name} > 0")
            elif has_iterates and not use.index and not selection.find_declarations(use.key, "variable"):
                yield Problem(f"'{name}' was taken to be any point", self.place, f"define {name} = ...")
