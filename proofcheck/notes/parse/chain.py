"""A chain of relations, with what is written beside it."""

from dataclasses import dataclass, field
from itertools import pairwise

from proofcheck.notes.parse.vocabulary import MAP_ARROWS, RELATIONS
from proofcheck.notes.scan.tokens import DOTS, Token, Tokens, join_tokens, split_tokens

STATE_CONDITION = "state the condition with `assume here`, and display only the claim"

Link = tuple[list[Token], Token, list[Token]]  # a sign between its two sides


@dataclass(eq=False)
class Chain:
    """Expressions with a relation sign between each two."""

    tokens: list[Token] = field(default_factory=list)
    conditions: list[list[Token]] = field(default_factory=list)
    quantified: list[list[Token]] = field(default_factory=list)  # those of `conditions` that follow "for all"
    row_conditions: list[list[Token]] = field(default_factory=list)  # those that an "if" introduces in one row
    asides: list[list[Token]] = field(default_factory=list)  # bracketed relations: reasons or ranges
    notes: list[list[Token]] = field(default_factory=list)  # relations that are reported, but not checked
    candidates: list[Candidate] = field(default_factory=list)
    parse_error: Token | None = None  # an error that makes every link unread
    caveats: list[Token] = field(default_factory=list)  # errors for words that may restrict the claim
    labels: list[Token] = field(default_factory=list)  # the display's TERM_LABEL tokens
    is_aside: bool = False  # it stands in a later column of its row
    follows: Chain | None = None  # an earlier chain of the same row, on which this one may be a condition
    arrow: Token | None = None  # the arrow between `previous` and this chain
    previous: Chain | None = None
    is_step: bool = False  # `arrow` stands between rows
    row_count: int = 1
    column: int = 0  # the number of & before its sign, in its last row

    def list_links(self) -> list[Link]:
        """Return one link for each relation sign, except limits and type annotations."""
        sides, signs = split_tokens(self.tokens, RELATIONS)
        # In a ≤ … ≤ b, both signs stand for the claim that a ≤ b.
        omitted = {
            index + 1
            for index, (first, second) in enumerate(pairwise(signs))
            if join_tokens(sides[index + 1]) == DOTS and first.text == second.text
        }
        return [
            (sides[index - (index in omitted)], sign, sides[index + 1 + (index + 1 in omitted)])
            for index, sign in enumerate(signs)
            if sign.text not in MAP_ARROWS and not is_type_annotation(sign, sides[index + 1])
        ]

    def find_sign(self, offset: int) -> Token:
        """Return the sign of the link to which the text at `offset` belongs: the last one that starts by then."""
        signs = [sign for _, sign, _ in self.list_links()]
        return next((sign for sign in reversed(signs) if sign.start <= offset), signs[0])

    def get_conditions(self, sign: Token) -> list[list[Token]]:
        """Return the conditions on the link of `sign`.

        A row's condition holds from its link on. It covers the whole chain if only the last link has one.
        """
        owners = {id(piece): self.find_sign(piece[0].start) for piece in self.row_conditions}
        if all(owner is self.list_links()[-1][1] for owner in owners.values()):
            return self.conditions
        return [piece for piece in self.conditions if owners.get(id(piece), sign).start <= sign.start]

    def get_caveats(self, sign: Token) -> list[Token]:
        """Return the caveats on the link of `sign`: its own, those of earlier links, and those that end the chain."""
        if not self.caveats:
            return []
        last = self.list_links()[-1][1]
        owners = [self.find_sign(caveat.start) for caveat in self.caveats]
        return [
            caveat
            for caveat, owner in zip(self.caveats, owners, strict=True)
            if owner is last or owner.start <= sign.start
        ]


@dataclass(eq=False)
class Candidate:
    """A relation after a condition, which is either a further condition or a new claim. Its types decide."""

    chain: Chain  # its `conditions` are the pieces that follow it
    is_quantified: bool  # it continues the list of a "for all"
    joiner: str  # the comma and the word "and" that precede it: "", ",", "and" or ",and"


def is_type_annotation(sign: Token, right: Tokens) -> bool:
    """Return whether this is ∈ ℕ, ∈ ℝ or ∈ ℝ^d, which claims nothing."""
    spaces = (["\\mathbb{N}"], ["\\mathbb{R}"], ["\\mathbb{R}", "^", "{"])
    return sign.text == "\\in" and [token.text for token in right] in spaces
