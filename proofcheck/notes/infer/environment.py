"""The declarations in force at one position of a document, and the rules by which a later one replaces an earlier."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from proofcheck.notes.document_model import Theorem
from proofcheck.notes.infer.atoms import Formula
from proofcheck.notes.infer.declaration import Declaration, Slot
from proofcheck.notes.infer.region_kinds import RegionKind
from proofcheck.notes.infer.relations import Relation

MAX_ENTRIES = 300
SECTION_LEVEL, SUBSECTION_LEVEL = 2, 3
_FAMILIES = (("convex", "strongly convex", "weakly convex", "PL"), ("smooth", "Lipschitz"))


@dataclass(frozen=True)
class Entry:
    declaration: Declaration
    owner: RegionKind  # the kind of region that states it; "document" for prose outside any
    epoch: int  # the number of claims before it; hypotheses with one epoch were stated together
    section: int
    level: int = 0  # it ends at a heading of this level or a higher one; with 0, at none
    is_local: bool = False  # it belongs to a derivation or a case, and does not enter a theorem
    is_permanent: bool = False  # "throughout"
    is_additive: bool = False  # "in addition"
    is_method: bool = False  # it was stated together with an update, and ends with it
    is_introduction: bool = False  # "let f be"


@dataclass
class Environment:
    entries: dict[Slot, Entry] = field(default_factory=dict)
    has_overflowed: bool = False

    def copy(self) -> Environment:
        return replace(self, entries=dict(self.entries))

    @property
    def declarations(self) -> list[Declaration]:
        return [entry.declaration for entry in self.entries.values()]

    def has_role(self, key: str, *roles: str) -> bool:
        return any(subject == key and role in roles for subject, role, _ in self.entries)

    def is_step_size(self, key: str) -> bool:
        names = (key, key.removesuffix("_#"), f"{key}_#")
        return any((name, "step_size", aspect) in self.entries for name in names for aspect in ("", "named"))

    def find_step_choices(self) -> list[Declaration]:
        """Return the values and upper bounds that prose has given to step sizes."""
        declarations = (entry.declaration for entry in self.entries.values() if entry.owner == "document")
        choices = (one for one in declarations if one.role == "definition" or one.aspect in ("upper", "range"))
        return [one for one in choices if self.is_step_size(one.subject)]

    def remove_entries(self, predicate: Callable[[Entry], bool]) -> None:
        self.entries = {slot: entry for slot, entry in self.entries.items() if not predicate(entry)}

    def end_case(self) -> None:
        self.remove_entries(lambda entry: entry.is_local and entry.owner == "proof")

    def add_entries(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self.add_entry(entry)

    def add_entry(self, entry: Entry) -> None:
        declaration = entry.declaration
        subject, role, aspect = slot = declaration.slot
        if role == "retraction":
            retracted = _FAMILIES[0][:2] if aspect == "convex" else (aspect,)
            for name in retracted:
                self.entries.pop((subject, "class", name), None)
            return
        if role in ("class", "definition", "bound"):
            self.remove_entries(lambda old: self._is_replaced(old, entry))
        old = self.entries.pop(slot, None)
        if old and role == "bound" and (old.epoch == entry.epoch or old.owner != entry.owner == "proof"):
            self.entries[subject, role, f"{aspect} {old.declaration.statement}"] = old
        self.entries[slot] = entry
        if len(self.entries) > MAX_ENTRIES:
            del self.entries[next(iter(self.entries))]
            self.has_overflowed = True

    def _is_replaced(self, old: Entry, new: Entry) -> bool:
        """Return whether `new` says otherwise than `old`, although their slots may differ."""
        before, after = old.declaration, new.declaration
        is_together = old.epoch == new.epoch and old.owner == new.owner and old.section == new.section
        if is_together or (new.owner == "proof" != old.owner) or old.is_permanent:
            return False
        if after.role == "class" and before.role == "definition" and old.owner == "document":
            # A new class introduces its constant anew, and a formula from an example no longer defines its function.
            return before.subject in after.keys and (before.subject != after.subject or old.is_local)
        if after.is_recurrence and old.is_method and before.role in ("bound", "constraint"):
            return self.entries.get(after.slot, new).epoch == old.epoch and after.slot in self.entries
        if before.subject != after.subject:
            return False
        if after.is_recurrence and before.role == "definition":
            return any(use.key == before.subject for use in before.uses[1:])  # a first step of an earlier method
        if after.role == "class" == before.role and old.owner == "document" and not new.is_additive:
            is_same_family = any(before.aspect in family and after.aspect in family for family in _FAMILIES)
            is_restated = old.section != new.section or (new.owner == "theorem" and after.aspect in _FAMILIES[0])
            return (is_same_family and is_restated) or (new.is_introduction and new.owner == "document")
        if after.role == "definition" and before.role == "bound":
            return before.aspect.startswith(("upper", "range"))
        if after.role == "bound" and before.role == "bound":
            return "range" in (after.aspect, before.aspect) and "lower" not in (after.aspect, before.aspect)
        is_free_again = self.is_step_size(after.subject) or new.is_introduction
        return after.role == "bound" and before.role == "definition" and not before.aspect and is_free_again


@dataclass
class DisplayContext:
    """What is known at one display."""

    environment: Environment
    assumed: set[Relation | Formula]  # in its sentence; a formula stands for all its relations
    theorem: Theorem | None
    derivation: int
    position: int  # the number of sentences before it
    section: int
    is_in_proof: bool = False
    is_condition: bool = False  # the sentence says that the relation is needed or equivalent, not that it holds
    preceding: Environment | None = None  # with the hypotheses of a theorem that ended before it
    lapsed: list[Declaration] = field(default_factory=list)  # choices of step size in earlier subsections

    def find_remote(self) -> set[Declaration]:
        """Return what prose or an algorithm in an earlier section states, unless it says "throughout"."""
        entries = (one for one in self.environment.entries.values() if one.owner in ("document", "algorithm"))
        return {entry.declaration for entry in entries if not entry.is_permanent and entry.section != self.section}
