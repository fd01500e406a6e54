"""Orders the declarations that a claim needs, declares their free names, and runs them as setting statements."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace

from proofcheck.notes.declare.request import Request
from proofcheck.notes.declare.statements import Statements
from proofcheck.notes.infer.declaration import Declaration, make_convention
from proofcheck.notes.infer.formula_reader import make_use
from proofcheck.notes.infer.selection import Selection
from proofcheck.notes.infer.symbols import Use
from proofcheck.notes.parse.name_resolution import UndeclaredName
from proofcheck.notes.parse.scope import Scope
from proofcheck.notes.scan.macros import Macros
from proofcheck.notes.scan.source import Unreadable

_MAX_CACHED_SCOPES = 5000
_DIFFERENTIABLE = re.compile(r"(.+) is differentiable")


class ScopeCache:
    """Runs statements on scopes that are never changed in place, so that claims share their common prefix."""

    def __init__(self) -> None:
        self.empty = Scope(is_inferred=True)
        self._results: dict[tuple[int, str, Macros | None], tuple[Scope, Scope | Unreadable]] = {}

    def run_statement(self, scope: Scope, statement: str, macros: Macros | None) -> Scope | Unreadable:
        key = id(scope), statement, macros
        if key not in self._results:
            if len(self._results) > _MAX_CACHED_SCOPES:
                self._results.clear()
            extended = scope.copy()
            try:
                Statements(extended, statement, macros or Macros(), Request()).run_statement(0, len(statement))
            except Unreadable as error:
                self._results[key] = scope, error.with_traceback(None)
            else:
                self._results[key] = scope, extended  # holding `scope` keeps its id from being reused
        return self._results[key][1]


@dataclass
class Assembly:
    """The scope of one claim. `flipped` holds the keys of the free names to declare with the other kind."""

    selection: Selection
    cache: ScopeCache
    flipped: Collection[str] = ()
    scope: Scope = field(init=False)
    applied: list[Declaration] = field(default_factory=list)
    failures: list[tuple[Declaration, Unreadable]] = field(default_factory=list)
    free: dict[str, Use] = field(default_factory=dict)  # the points and scalars whose kind was inferred
    _fixes: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        selection, self.scope = self.selection, self.cache.empty
        # The order of the document, and not that of the claim's names, lets neighbouring claims share their scopes.
        order = {declaration: index for index, declaration in enumerate(selection.in_force)}
        stated = sorted(selection.chosen, key=lambda one: (order.get(one, len(order)), one.statement))
        chosen = [self._adapt_statement(one) for one in stated if one.statement and not one.is_transient]
        definitions, cyclic = _sort_definitions([one for one in chosen if one.role == "definition"])
        self._declare_indices()
        self._apply_all(one for one in chosen if one.role == "variable")
        declared = {key for one in chosen if one.role == "variable" for key in one.keys}
        declared |= {one.subject for one in chosen if one.role in ("definition", "draw") and not one.aspect}
        declared -= cyclic | {one.subject for one in definitions if one.is_recurrence}
        shared = {key for one in chosen for key in one.keys}
        keys = sorted(selection.uses.keys() - declared, key=lambda key: ("#" not in key, key))
        for key in (key for key in keys if key in shared):
            self._declare_name(selection.uses[key][0])
        self._apply_all(self._sort_declarations(chosen, definitions))
        for key in (key for key in keys if key not in shared):
            self._declare_name(selection.uses[key][0])

    def _adapt_statement(self, declaration: Declaration) -> Declaration:
        selection, statement = self.selection, declaration.statement
        is_convex = any("convex" in one.aspect for one in selection.find_chosen(declaration.subject, "class"))
        if declaration.convex_variant and is_convex:
            return replace(declaration, statement=declaration.convex_variant)
        if declaration.role == "definition" and "sqrt" in statement and selection.is_step_size(declaration.subject):
            # Most lines hold for any step size. As a hypothesis, an irrational value can be left out of their proofs.
            return replace(declaration, role="bound", statement=statement.replace("define", "assume", 1))
        return declaration

    def _sort_declarations(self, chosen: list[Declaration], definitions: list[Declaration]) -> list[Declaration]:
        """Put each class before the definitions that take a gradient, and after the one of its own function."""
        table = self.selection.table
        derived = {one.subject for one in definitions}
        formulas = {one.subject for one in definitions if not one.is_sum}
        classes = [one for one in chosen if one.role == "class" and not one.statement.startswith("assume")]
        ordered = [
            *(one for one in chosen if one.role == "mean"),
            *(one for one in chosen if one.role == "draw" or one.aspect == "convex set"),
            *(one for one in classes if one.keys.isdisjoint(derived)),
            *(
                one
                for one in definitions
                if all(table.get_kind(key) == "scalar" and "#" not in key for key in one.keys)
            ),
            *(one for one in definitions if one.is_sum),
            *(one for one in classes if one.subject not in formulas),
            *definitions,
            *(one for one in chosen if one.role != "variable"),
        ]
        return list(dict.fromkeys(ordered))

    def _declare_indices(self) -> None:
        """Start the sequences at 1 if the document names a first item and no item 0, and declare the horizons."""
        selection = self.selection
        keys = sorted(key for key in selection.uses if "#" in key and not selection.is_function(key))
        used = {use.item_number for key in keys for use in selection.uses[key]}
        stated = next((one for one in selection.in_force if one.role == "first_index" and one.subject in keys), None)
        known = {number for key in keys for number in selection.table.item_numbers.get(key, ())}
        if (stated.aspect == "1" if stated else min(known, default=0) == 1) and used.isdisjoint((0, -1)):
            start = make_convention("first_index", selection.uses[keys[0]][0], "sequences start at 1")
            self._apply_all([replace(start, location=stated.location if stated else None)])
        for definition in selection.chosen:
            # In a step size 1/√t, t is the number of steps, even where the update is written with t.
            if (
                definition.role == "definition"
                and "#" not in definition.subject
                and selection.is_step_size(definition.subject)
            ):
                for key in sorted(definition.keys & selection.table.index_letters.keys() - {definition.subject}):
                    if key.islower():
                        self._apply_declaration(replace(definition, role="variable", statement=f"{key} is a horizon"))

    def _declare_name(self, use: Use, is_forced: bool = False) -> bool:
        selection, key = self.selection, use.key
        if selection.is_set(key) or key in selection.abbreviations or (selection.is_index(key) and not is_forced):
            return False
        name = use.format_name(selection.get_letter(use) if use.index else "")
        mentions = [one for one in selection.chosen if key in one.keys]
        if selection.is_function(key):
            own = selection.find_chosen(key, "definition", "class")
            if not is_forced and any(
                one.role == "mean" or (one in own and not one.statement.startswith("assume")) for one in mentions
            ):
                return False
            statement = f"{name} is a function"
        elif selection.is_index(key) and all(one.aspect == "lower" for one in selection.find_chosen(key, "bound")):
            starts_at_one = any(one.role == "first_index" and one.aspect == "1" for one in selection.in_force)
            is_positive = starts_at_one or key not in selection.table.index_letters or key.isupper()
            statement = rf"let {name} \in \mathbb{{N}}{'_+' * is_positive}"
        else:
            self.free[key] = use
            is_vector = selection.table.is_vector(key) and not selection.find_declarations(key, "step_size", "bound")
            is_vector &= not any(one.role == "class" for one in mentions)
            is_vector |= any(other.key == key and other.is_vector for other in selection.claim_uses)
            statement = f"points {name}" if is_vector != (key in self.flipped) else f"let {name}"
        return self._apply_declaration(make_convention("variable", use, statement)) is None

    def _apply_declaration(self, declaration: Declaration) -> Unreadable | None:
        result = self.cache.run_statement(self.scope, declaration.statement, declaration.macros)
        if isinstance(result, Unreadable):
            return result
        self.scope = result
        self.applied.append(declaration)
        return None

    def _apply_all(self, declarations: Iterable[Declaration]) -> None:
        """Apply each declaration. One that fails is retried after the others, and then in its other forms."""
        for declaration in [one for one in declarations if self._apply_with_fixes(one, may_declare=False)]:
            error = self._apply_with_fixes(declaration, may_declare=True)
            if error and all(self._apply_with_fixes(one, True) for one in self._find_fallbacks(declaration)):
                self.failures.append((declaration, error))

    def _apply_with_fixes(self, declaration: Declaration, may_declare: bool) -> Unreadable | None:
        while (error := self._apply_declaration(declaration)) and self.fix_error(error, may_declare):
            pass
        return error

    def _find_fallbacks(self, declaration: Declaration) -> Iterator[Declaration]:
        if declaration.fallback:
            yield replace(declaration, statement=declaration.fallback)
        if declaration.role == "definition" and declaration.subject in self.free and not declaration.is_recurrence:
            yield replace(declaration, statement=declaration.statement.replace("define", "assume", 1))

    def require_gradient(self, use: Use) -> None:
        """Declare the function of `use` differentiable, unless that follows from its classes."""
        name = use.format_name("i" * bool(use.index))
        probe = self.cache.run_statement(self.scope, rf"assume for all x: \|\nabla {name}(x)\| \ge 0", None)
        if isinstance(probe, Unreadable):
            self.fix_error(probe, may_declare=False)

    def fix_error(self, error: Unreadable, may_declare: bool = True) -> bool:
        """Apply the convention that resolves `error`: a name has its usual kind, a gradient that is taken exists.

        Return False if there is none, or if it was tried before.
        """
        selection = self.selection
        function = _DIFFERENTIABLE.fullmatch(error.fix)
        tex = error.name.token.text if isinstance(error, UndeclaredName) else function and function[1]
        if not tex or not selection.claim_uses or (isinstance(error, UndeclaredName) and not may_declare):
            return False
        use = make_use(selection.table, selection.claim_uses[0].formula.location, tex)
        if use is None or (fix := f"{type(error)} {tex}") in self._fixes:
            return False
        self._fixes.add(fix)
        if not isinstance(error, UndeclaredName):
            return self._apply_declaration(make_convention("class", use, error.fix)) is None
        is_new = use.key in selection.uses and use.key not in self.free
        return is_new and self._declare_name(selection.uses[use.key][0], is_forced=True)


def _sort_definitions(definitions: list[Declaration]) -> tuple[list[Declaration], set[str]]:
    """Return the definitions with each after those that it uses, and the keys of the names on cycles."""
    ordered: dict[Declaration, None] = {}
    cyclic: set[str] = set()

    def visit_name(key: str, path: frozenset[str]) -> None:
        for declaration in (one for one in definitions if one.subject == key and one not in ordered):
            for use in declaration.uses[1:]:
                if use.key in path:
                    cyclic.add(use.key)
                else:
                    visit_name(use.key, path | {use.key})
            ordered[declaration] = None

    for declaration in definitions:
        visit_name(declaration.subject, frozenset({declaration.subject}))
    return list(ordered), cyclic
