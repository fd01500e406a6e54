"""A claim with its location in the user's file, and the claims of one file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from proofcheck.api.lemma import Lemma

if TYPE_CHECKING:
    from proofcheck.notes import Problem, Reading, SourceLocation


@dataclass(frozen=True)
class Claim:
    """A lemma of a Python module, or one relation of a document."""

    id: str
    file: str
    line: int
    lemma: Lemma | None  # None if the relation is unread or assumed
    reading: Reading | None = None  # None for a Python lemma
    earlier: Sequence[Lemma] = field(default=(), compare=False)  # the preceding relations, which a proof may cite
    needs_infer_in: str = ""  # a document without setting comments, which must say `infer` before it gets any
    read_failure: str = ""  # why the whole file could not be read within the limits; this claim stands for it

    @property
    def location(self) -> SourceLocation | None:
        return self.reading.location if self.reading else None

    @property
    def problem(self) -> Problem | None:
        return self.reading.problem if self.reading else None

    @property
    def spelling(self) -> Mapping[str, str]:
        return self.reading.spelling if self.reading else {}

    @property
    def remarks(self) -> Sequence[str]:
        """Notes on how the claim was read."""
        return self.reading.remarks if self.reading else [self.read_failure] if self.read_failure else []


@dataclass(frozen=True)
class Topic:
    """The claims of one file."""

    name: str
    title: str
    claims: Sequence[Claim]
    introduction: str = ""
    problems: Sequence[Problem] = ()  # settings and included files that could not be read
    included: Sequence[Path] = ()  # the files that it includes, whose claims are among `claims`
    has_setting: bool = True


@dataclass(frozen=True)
class Collection:
    """Everything that was read from some paths."""

    topics: Sequence[Topic]
    errors: Sequence[str] = ()  # one for each path that cannot be used; any of them makes the exit status 2
    warnings: Sequence[str] = ()
    skipped_modules: Sequence[Path] = ()  # lemma modules found in a directory and not run; they make it 3
    files: Sequence[Path] = ()  # the files that were read, included ones too
    is_library: bool = False


def list_claims(topics: Iterable[Topic]) -> list[Claim]:
    """Return the claims of all `topics`, in order."""
    return [claim for topic in topics for claim in topic.claims]
