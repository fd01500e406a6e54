"""The units that the lexer makes of a document's typeset text."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from proofcheck.notes.scan.source import Source, SourceLocation
from proofcheck.notes.scan.tokens import Token


class Location(NamedTuple):
    source: Source
    offset: int

    @property
    def source_location(self) -> SourceLocation:
        return self.source.locate(self.offset, self.offset + 1)


@dataclass(frozen=True, eq=False)
class Words:
    text: str
    location: Location


@dataclass(frozen=True, eq=False)
class Formula:
    """Inline mathematics, or the rows of a display up to an `\\intertext`. The spans of `tokens` refer to `text`."""

    tokens: tuple[Token, ...]
    text: str
    location: Location
    is_display: bool = False


@dataclass(frozen=True, eq=False)
class Reference:
    label: str
    location: Location


type MarkerKind = Literal[
    "begin",  # of an environment or a fenced block; `name` is its name
    "end",
    "heading",  # `level` is 1 for the highest
    "run_in",  # a heading at the start of a paragraph, such as **Lemma 2.**
    "caption",
    "label",
    "equation_label",  # the label or tag of the display before it
    "citation",  # a reference inside the display before it
    "restate",  # `name` is the macro of a restatable theorem
    "item",
    "paragraph",
    "qed",
    "rule",  # a horizontal rule
]


@dataclass(frozen=True, eq=False)
class Marker:
    kind: MarkerKind
    location: Location
    name: str = ""
    level: int = 0
    title: tuple[Atom, ...] = ()


type Atom = Words | Formula | Reference | Marker
