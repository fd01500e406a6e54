"""The declarations that one claim depends on: those that its names lead to among the ones in force."""

import re
from bisect import bisect_right
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from proofcheck.notes.infer.declaration import Declaration, Role
from proofcheck.notes.infer.symbols import SymbolTable, Use

DESCRIBING_ROLES: tuple[Role, ...] = (
    "definition",
    "mean",
    "draw",
    "class",
    "minimizer",
    "optimal_value",
    "lower_bound",
)
OPTIMUM_ROLES: tuple[Role, ...] = ("minimizer", "optimal_value", "lower_bound")
MAX_DECLARATIONS = 80
_SEARCH_LENGTH = 50  # how many declarations of one name are searched outside the scope


@dataclass(frozen=True)
class Background:
    """What a claim may draw on outside its scope."""

    table: SymbolTable
    history: Mapping[str, Sequence[tuple[int, Declaration]]]  # by subject, each with the number of its sentence
    has_problem: bool  # the document speaks of a minimum


@dataclass
class Selection:
    background: Background
    in_force: list[Declaration]
    remote: Collection[Declaration]  # those that prose in an earlier section states
    lapsed: Sequence[Declaration]  # choices of step size whose derivation has ended
    position: int
    claim_uses: list[Use]
    uses: dict[str, list[Use]] = field(default_factory=dict)  # of every name that the claim depends on
    chosen: dict[Declaration, None] = field(default_factory=dict)
    borrowed: list[Declaration] = field(default_factory=list)  # from outside the scope, or by a doubtful convention
    abbreviations: set[str] = field(default_factory=set)  # keys that stand for a map with more scripts
    unresolved: deque[str] = field(default_factory=deque)
    _by_key: dict[str, list[Declaration]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        declarations, self.in_force = self.in_force, []
        for declaration in declarations:
            self.put_in_force(declaration)
        self.add_uses(self.claim_uses)

    @property
    def table(self) -> SymbolTable:
        return self.background.table

    def put_in_force(self, declaration: Declaration, replaced: Declaration | None = None) -> None:
        if replaced is not None:
            self.in_force.remove(replaced)
            for key in replaced.keys | {replaced.subject}:
                self._by_key[key].remove(replaced)
        self.in_force.append(declaration)
        for key in declaration.keys | {declaration.subject}:
            self._by_key.setdefault(key, []).append(declaration)

    def find_mentions(self, key: str) -> Sequence[Declaration]:
        return self._by_key.get(key, ())

    def find_declarations(self, key: str, *roles: Role) -> list[Declaration]:
        return [one for one in self.find_mentions(key) if one.subject == key and one.role in roles]

    def find_chosen(self, key: str, *roles: Role) -> list[Declaration]:
        return [one for one in self.chosen if one.subject == key and one.role in roles]

    def search_history(self, key: str) -> tuple[list[Declaration], list[Declaration]]:
        """Return the declarations of `key` before the claim and after it, in any scope, the nearest first."""
        history = self.background.history.get(key, ())
        index = bisect_right(history, self.position, key=lambda pair: pair[0])
        earlier = [one for _, one in history[max(0, index - _SEARCH_LENGTH) : index]]
        return earlier[::-1], [one for _, one in history[index : index + _SEARCH_LENGTH]]

    def is_step_size(self, key: str, is_named: bool = False) -> bool:
        """With `is_named`, the text must call it a step size; its position in an update is not enough."""
        declarations = [*self.find_mentions(key), *self.find_mentions(f"{key}_#")]
        return any(one.role == "step_size" and (one.aspect or not is_named) for one in declarations)

    def is_function(self, key: str) -> bool:
        return any(use.is_applied or use.is_differentiated for use in self.uses.get(key, ())) and not self.is_set(key)

    def is_set(self, key: str) -> bool:
        return any(use.is_set for use in self.uses.get(key, ()))

    def is_index(self, key: str) -> bool:
        if not self.table.is_index(key):
            return False
        if any(use.index_letter == key for uses in self.uses.values() for use in uses):
            return True
        is_constant = any(one.role == "class" for one in self.find_mentions(key))
        return not (is_constant or self.find_declarations(key, "step_size", "definition") or self.is_function(key))

    def is_optimum(self, key: str) -> bool:
        is_starred = key.endswith("^*") and not self.is_function(key)
        is_stated = bool(self.find_declarations(key, *OPTIMUM_ROLES))
        return (is_starred or is_stated) and not self.find_declarations(key, "definition")

    def get_letter(self, use: Use) -> str:
        """Return the index letter with which to declare the sequence of `use`."""
        rules = (one.uses[0].index_letter for one in self.chosen if one.is_recurrence)
        own = (one.index_letter for one in self.uses.get(use.key, ()) if one.index_letter not in ("K", "N", "T"))
        usual = (letter for letter, _ in self.table.index_letters.most_common())
        return next(filter(None, (*rules, *own, *usual)), "k")

    def add_uses(self, uses: Iterable[Use]) -> None:
        for use in uses:
            if use.key not in self.uses:
                self.unresolved.append(use.key)
            self.uses.setdefault(use.key, []).append(use)

    def choose_declaration(self, declaration: Declaration, is_borrowed: bool = False) -> None:
        if declaration not in self.chosen and len(self.chosen) < MAX_DECLARATIONS:
            self.chosen[declaration] = None
            self.borrowed += [declaration] * is_borrowed
            self.add_uses(declaration.uses)

    def choose_needed(self, key: str) -> None:
        for declaration in self.find_mentions(key):
            if declaration not in self.chosen and self._is_needed(declaration, key):
                self.choose_declaration(declaration)

    def _is_needed(self, declaration: Declaration, key: str) -> bool:
        role = declaration.role
        if role in ("bound", "constraint"):
            return self._is_constraint_needed(declaration, key)
        if declaration.is_comment:
            return role != "minimizer" and (declaration.subject == key or role in ("variable", "mean"))
        if role not in ("definition", "mean", "draw", "class") or self._has_other_meaning(declaration):
            return False
        if role == "mean":
            component = declaration.uses[1].key
            return component in self.uses or bool(self.find_declarations(component, "class"))
        if declaration.subject != key:
            # A claim on the constant of a class depends on the class, which bounds the constant.
            is_claimed = any(use.key == key for use in self.claim_uses)
            return (
                role == "class"
                and is_claimed
                and not any(one.role == "class" and key in one.keys for one in self.chosen)
            )
        if declaration.aspect == "Lipschitz" and any(
            one.aspect == "strongly convex" for one in self.find_mentions(key)
        ):
            # The two contradict each other on the whole space, so the bound is taken only where it is used.
            return any(use.key in self.uses for use in declaration.uses[1:])
        if role == "definition" and declaration.uses[0].is_applied and self.find_declarations(key, "class"):
            # "Let F be convex" stands for itself where the parts of F play no role.
            parts = [use.key for use in declaration.uses[1:] if use.is_applied]
            is_near = declaration not in self.remote
            return any(part in self.uses or (is_near and self.find_declarations(part, "class")) for part in parts)
        return True

    def _is_constraint_needed(self, declaration: Declaration, key: str) -> bool:
        new_keys = [other for other in declaration.keys - self.uses.keys() if not self.table.is_index(other)]
        is_subject = declaration.subject == key
        if declaration in self.remote and new_keys:
            return declaration.role == "bound" and is_subject
        if declaration.is_transient and declaration.role == "constraint":
            return self.table.is_vector(key) or "#" in key
        definitions = (one for other in new_keys for one in self.find_declarations(other, "definition"))
        if any(self.table.is_vector(one.subject) and not one.is_recurrence for one in definitions):
            return False
        return is_subject or not (self.is_index(key) or declaration.is_membership)

    def _has_other_meaning(self, declaration: Declaration) -> bool:
        """Return whether `declaration` is about a function whose letter the claim uses as a scalar or an index."""
        own = [use for use in self.claim_uses if use.key == declaration.subject]
        is_index = any(use.index_letter == declaration.subject for use in self.claim_uses)
        is_scalar = any(use.is_vector is False for use in own) and not any(use.is_applied for use in own)
        return declaration.uses[0].is_applied and (is_index or is_scalar)

    def find_dependencies(self) -> Iterator[Use]:
        """Yield one use of each name in the claim, and of each name in the definitions of those."""
        stack, seen = self.claim_uses[::-1], set()
        while stack:
            use = stack.pop()
            if use.key not in seen:
                seen.add(use.key)
                yield use
                stack += [other for one in self.find_chosen(use.key, "definition") for other in one.uses[1:]]

    def is_described(self, key: str) -> bool:
        """Return whether the document says enough of a name for a counterexample to mean anything."""
        own = self.find_chosen(key, *DESCRIBING_ROLES)
        mentions = [one for one in self.chosen if key in one.keys]
        constraints = [one for one in mentions if one.role == "constraint" and not one.is_membership]
        if key in self.abbreviations or self.is_index(key) or any(one.is_comment for one in mentions):
            return True
        if self.is_function(key):
            is_component = any(one.role == "mean" for one in mentions)
            is_constrained = any("for all" in one.statement for one in constraints)
            return is_component or is_constrained or any(one.aspect != "differentiable" for one in own)
        if not self.table.is_vector(key):
            return bool(mentions or self.find_declarations(key, "variable", "step_size"))
        if "#" in key:
            return any(not one.aspect for one in own) or any("{E}" in one.statement for one in constraints)
        is_free = self.uses[key][0].is_plain or bool(re.fullmatch(r".*(?:'|_\d)", key))
        return bool(own or constraints or self.find_declarations(key, "variable") * ("*" not in key)) or is_free
