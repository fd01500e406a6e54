"""A setting statement with its origin. Inference and the comments after `infer` both produce these."""

import re
from dataclasses import dataclass
from typing import Literal

from proofcheck.notes.infer.atoms import Location
from proofcheck.notes.infer.symbols import Use
from proofcheck.notes.scan.macros import Macros

type Role = Literal[
    "variable",  # only declares names
    "mean",  # a mean of components, or an expectation
    "draw",
    "definition",  # `aspect` is the item's number for the start of a sequence
    "class",  # `aspect` is the property
    "bound",  # on a scalar; `aspect` is "lower", "upper" or "range"
    "constraint",  # any other relation
    "minimizer",
    "optimal_value",
    "lower_bound",
    # The roles below have no statement of their own.
    "objective",
    "step_size",
    "first_index",  # `aspect` is the number
    "retraction",  # of the class `aspect`
    "doubt",  # `statement` is the quoted words
]
type Slot = tuple[str, Role, str]


@dataclass(frozen=True, eq=False)
class Declaration:
    role: Role
    subject: str  # the key of the name that it is about
    statement: str
    uses: tuple[Use, ...]  # the subject's comes first
    location: Location | None  # None for a convention
    aspect: str = ""
    fallback: str = ""  # an equivalent statement, tried if `statement` cannot be read
    convex_variant: str = ""  # a simpler statement that is equivalent if the subject is convex
    macros: Macros | None = None  # of a comment; an inferred statement has none

    @property
    def slot(self) -> Slot:
        """A later declaration with the same slot replaces this one."""
        is_unique = self.role in ("first_index", "objective")
        return ("", self.role, "") if is_unique else (self.subject, self.role, self.aspect)

    @property
    def is_comment(self) -> bool:
        return self.macros is not None

    @property
    def keys(self) -> frozenset[str]:
        return frozenset(use.key for use in self.uses)

    @property
    def is_transient(self) -> bool:
        """Whether it belongs to the request of one claim, and not to the scope."""
        return self.statement.startswith("assume at this step")

    @property
    def is_membership(self) -> bool:
        return self.role == "constraint" and any(use.is_set for use in self.uses)

    @property
    def is_substitution(self) -> bool:
        """Whether it gives a plain name the value of another name, as `y = x_{k+1}` does."""
        if self.role != "definition" or len(self.uses) != 2 or self.uses[0].index:
            return False
        return self.statement.endswith(f"= {self.uses[1].format_name()}")

    @property
    def defines_function(self) -> bool:
        return self.role == "definition" and self.uses[0].is_applied

    @property
    def is_sum(self) -> bool:
        """Whether it defines a function as a sum of others, as `F = f + g` does."""
        return self.defines_function and "(" not in self.statement and any(use.is_applied for use in self.uses[1:])

    @property
    def is_recurrence(self) -> bool:
        """Whether it defines a later item of a sequence, as an update does."""
        index = self.uses[0].index if self.uses and self.role == "definition" and not self.aspect else None
        return index is not None and (
            bool(re.search(r"\+\d+$", index.label)) or any(use.key == self.subject for use in self.uses[1:])
        )


@dataclass(frozen=True)
class Finding:
    """A declaration that a sentence makes at `offset` of its text."""

    offset: int
    declaration: Declaration
    is_transient: bool = False  # it holds for the next display only


def make_declaration(role: Role, subject: Use, statement: str = "", *others: Use, aspect: str = "") -> Declaration:
    """Return a declaration about `subject`, located at its formula."""
    return Declaration(role, subject.key, statement, (subject, *others), subject.formula.location, aspect)


def make_convention(role: Role, subject: Use, statement: str, *others: Use, aspect: str = "") -> Declaration:
    """Return a declaration that the document does not state."""
    return Declaration(role, subject.key, statement, (subject, *others), None, aspect)
