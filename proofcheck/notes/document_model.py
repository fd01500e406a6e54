"""The result of reading a document: one `Reading` for each relation sign in its displays."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from proofcheck.api.lemma import Lemma
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.notes.scan.source import Problem, SourceLocation

SourceRange = tuple[SourceLocation, SourceLocation]  # the first and the last character


@dataclass(frozen=True)
class Hypothesis:
    """A statement in force at a claim, in the syntax of settings. `line` is None for a convention."""

    statement: str
    file: str
    line: int | None


@dataclass(frozen=True)
class Theorem:
    """The theorem, lemma or section that a claim belongs to."""

    title: str
    location: SourceLocation


@dataclass(frozen=True)
class Reading:
    """One relation sign. It has a `lemma`, or a `problem` that leaves it unread, or `is_assumed` is set."""

    id: str
    location: SourceLocation
    lemma: Lemma | None = None
    problem: Problem | None = None
    remarks: tuple[str, ...] = ()
    alternatives: tuple[tuple[str, Statement], ...] = ()  # other plausible readings, each with its description
    spelling: Mapping[str, str] = field(default_factory=dict)  # as in Document, for the setting in force here
    hypotheses: tuple[Hypothesis, ...] = ()
    is_inferred: bool = False  # the setting comes from the document's prose
    is_assumed: bool = False  # the relation is a definition or a hypothesis of the document
    doubts: tuple[Problem, ...] = ()  # quoted words that were not understood; they turn `refuted` into `suspect`
    undescribed: Problem | None = None  # a name that the document does not describe; it turns `refuted` into `unread`
    suggestion: str = ""  # the setting statement that would resolve an `unread` or `suspect` result
    theorem: Theorem | None = None
    derivation: int = 0  # claims with the same number belong to one proof, or to one section outside any proof
    display: SourceLocation | None = None  # the start of the display
    left: SourceRange | None = None  # None if the side is not a replaceable range of the source
    right: SourceRange | None = None


@dataclass(frozen=True)
class Document:
    path: Path
    relations: tuple[Reading, ...]
    problems: tuple[Problem, ...]  # settings and included files that could not be read
    spelling: Mapping[str, str]  # the author's TeX for each name; in that of a sequence, # stands for the index
    included: tuple[Path, ...]  # the included files, whose relations are among `relations`
    has_setting: bool
