"""Reads a row of a display as a sentence: which of its pieces are claims, conditions or reasons."""

from typing import TYPE_CHECKING, Literal

from proofcheck.notes.parse.chain import STATE_CONDITION, Candidate, Chain
from proofcheck.notes.parse.formula import format_tokens
from proofcheck.notes.parse.prose import WordRole, classify_words, contains_relation_sign, is_proper_name
from proofcheck.notes.parse.rows import (
    ARROWS,
    SEPARATORS,
    Piece,
    get_separators_before,
    has_comparison,
    has_relation,
    is_label,
    is_tag,
    split_row,
    starts_column,
)
from proofcheck.notes.parse.vocabulary import LETTERS, RELATIONS
from proofcheck.notes.scan.tokens import (
    DOTS,
    GAP,
    OPERATORS,
    PROSE,
    SIGNS,
    Token,
    Tokens,
    join_tokens,
    make_error_token,
    split_tokens,
)

if TYPE_CHECKING:
    from proofcheck.notes.parse.chain_builder import ChainBuilder


def create_caveat(words: Token) -> Token:
    """Return the error for `words` that may restrict a claim. Its `inner` holds `words`, for quoting."""
    message = f"'{words.words or words.text}' may restrict the claim in a way that is not read; {STATE_CONDITION}"
    return make_error_token(message, words)._replace(inner=(words,))


def _is_set_off(words: str) -> bool:
    """Return whether `words` are evidently a label: a proper name, or closed by punctuation or a bracket."""
    return words.endswith((":", ",", ".", ")", "]")) or is_proper_name(words)


def merge_context(chain: Chain, context: Chain) -> None:
    """Add the conditions, notes and errors that `context` has collected to `chain`."""
    for name in ("conditions", "quantified", "row_conditions", "asides", "notes", "candidates", "caveats"):
        getattr(chain, name).extend(getattr(context, name))
    chain.parse_error = context.parse_error or chain.parse_error


class RowReader:
    def __init__(self, builder: ChainBuilder, row: Tokens) -> None:
        self.builder, self.row, self.pieces = builder, row, split_row(row)
        self.compared = [index for index, piece in enumerate(self.pieces) if has_comparison(piece.tokens)]
        self.chains: list[Chain] = []  # those that this row starts or continues
        self.clause: list[Chain] = []  # those of `chains` since the last "so", arrow or full stop
        self.context = Chain()  # collects what is written beside `clause`
        self.target = self.context  # receives further conditions: `context`, or the last candidate
        self.mode: Literal["claim", "condition", "aside", "reason"] = "claim"
        self.is_quantified = False
        self.is_first_condition = False
        self.joiner = ""

    def read(self) -> None:
        for index, piece in enumerate(self.pieces):
            if piece.separator is not None:
                self._read_separator(piece.separator, index)
            if piece.tokens:
                self._read_piece(piece, index)
                self.joiner = ""
        if self.clause or self.chains:
            self.clause = self.clause or self.chains[-1:]
            self._end_clause()
        else:
            merge_context(self.builder.shared, self.context)
        self.builder.above = self.chains or self.builder.above

    def _end_clause(self) -> None:
        self.mode = "claim"
        for chain in self.clause or [self.builder.leading]:
            merge_context(chain, self.context)
        self.clause = []
        self.context = self.target = Chain()

    def _has_comparison_from(self, index: int) -> bool:
        return bool(self.compared) and self.compared[-1] >= index

    def _read_separator(self, separator: Token, index: int) -> None:
        text = separator.text
        self.builder.is_closed = self.builder.is_closed or text in (",", ";", ".")
        self.builder.is_joined = self.builder.is_joined or text == "."
        if text == ",":
            self.joiner = ","
        elif text in ARROWS and self.mode != "reason":
            self._start_consequence(separator, index)
            self.builder.arrow = separator
        elif text == "\\forall":
            self._start_condition(is_quantified=True)
        elif text == "\\exists":
            self.context.caveats.append(create_caveat(separator))
        elif text == PROSE:
            self._read_words(separator, index)
        elif self.mode == "condition" and self._has_comparison_from(index):
            is_header_end = text == ":" and not self.clause and self.compared[-1] > index
            if (is_header_end and not self.is_quantified) or (text in (";", ".") and self.clause):
                self._end_clause()

    def _start_condition(self, is_quantified: bool) -> None:
        self.mode, self.is_quantified, self.is_first_condition = "condition", is_quantified, True

    def _start_consequence(self, separator: Token, index: int) -> None:
        """End the clause at "so" or an arrow. Its conditions may or may not extend to the next one."""
        if not self._has_comparison_from(index) and not self.clause:
            return
        is_conditional = bool(self.clause) and any(map(has_comparison, self.context.conditions))
        self._end_clause()
        if is_conditional and self._has_comparison_from(index):
            message = f"it is unclear whether the condition before it holds for this relation; {STATE_CONDITION}"
            self.context.caveats.append(make_error_token(message, separator)._replace(inner=(separator,)))

    def _read_words(self, token: Token, index: int) -> None:
        role, words = classify_words(token.words), token.words
        is_bracketed = words.startswith(("(", "["))
        is_open = is_bracketed and not any(closer in words for closer in ")]")
        self.joiner = "," if words.startswith(",") else self.joiner
        if contains_relation_sign(words):
            self.context.notes.append([token])
        self.context.notes += [part for part in split_tokens(token.inner or (), SEPARATORS)[0] if has_relation(part)]
        if (
            role is WordRole.OPERATION
            and self.mode != "reason"
            and (self.chains or self.compared or self.builder.chains)
        ):
            message = f"'{words}' changes the meaning of the formula; write it as mathematics, or `skip` this display"
            self.context.parse_error = self.context.parse_error or make_error_token(message, token)
        elif (token.inner is not None and role is not WordRole.RESTRICTION) or (
            role is WordRole.CONDITION and self.mode == "reason" and words.lower() in ("with", "where", "given")
        ):
            pass
        elif role in (WordRole.QUANTIFIER, WordRole.CONDITION):
            self._start_condition(role is WordRole.QUANTIFIER)
        elif role is WordRole.CONJUNCTION:
            self.joiner += "and"
            self.builder.is_joined = True
        elif role is WordRole.CONSEQUENCE:
            self._start_consequence(token, index)
            self.builder.is_joined = True
        elif role is WordRole.EMPTY:
            self.mode = "aside" if is_open and self.chains else self.mode
        else:
            self._read_remark(token, role, index, is_closed_bracket=is_bracketed and not is_open)

    def _read_remark(self, token: Token, role: WordRole, index: int, is_closed_bracket: bool) -> None:
        has_relation_ahead = self._has_comparison_from(index)
        if role is WordRole.RESTRICTION:
            self.context.caveats.append(create_caveat(token))
        elif role is WordRole.UNKNOWN and self.chains and self.mode != "reason":
            is_bracketed = token.words.startswith(("(", "[")) and bool(get_separators_before(self.row, token))
            is_reference = is_proper_name(token.words) and not token.words[0].isdigit()
            if has_relation_ahead or not (is_bracketed or is_reference or starts_column(self.row, token)):
                self.context.caveats.append(create_caveat(token))
        elif role is WordRole.UNKNOWN and self._is_prefix(token, index):
            self.context.caveats.append(create_caveat(token))
        elif role is WordRole.UNKNOWN and not self.chains and not _is_set_off(token.words):
            self.builder.left_side_words = token
        if is_closed_bracket:
            return
        if not self.chains:
            if role is WordRole.REASON and self.builder.chains and not has_relation_ahead:
                self.mode = "reason"
            elif role is WordRole.RESTRICTION and len(self.compared) > 1 and self.compared[0] == index:
                self.mode = "aside"  # the μ = 0 of "Case μ = 0: ..."
        elif role is WordRole.REASON or not has_relation_ahead or token.words.startswith(("(", "[")):
            self.mode = "reason"
        elif role is WordRole.RESTRICTION:
            self.mode = "aside"
        else:
            self.builder.is_joined = True

    def _is_prefix(self, words: Token, index: int) -> bool:
        """Return whether `words` run directly into the row's first relation, as a label would not."""
        is_attached = index in self.compared[:1] and self.pieces[index].separator is words
        return is_attached and not _is_set_off(words.words) and self.pieces[index].tokens[0].text not in SIGNS

    def _read_piece(self, piece: Piece, index: int) -> None:
        tokens = piece.tokens
        following = self.pieces[index + 1].separator if index + 1 < len(self.pieces) else None
        is_last_comparison = bool(self.compared) and index == self.compared[-1]
        if self.mode == "aside" and (self.chains or not is_last_comparison):
            self.context.asides += [tokens] if has_relation(tokens) else []
        elif self.mode == "reason":
            self._read_reason(piece)
        elif len(tokens) == 1 and tokens[0].text in "([" and has_relation(tokens[0].inner or ()):
            if self.chains or self._has_comparison_from(index) or self.builder.chains:
                parts = [part for part in split_tokens(tokens[0].inner or (), (",",))[0] if part]
                (self.target.conditions if self.mode == "condition" else self.context.asides).extend(parts)
            else:
                self.builder.add_row([token for token in tokens[0].inner or () if token.text != GAP])
        elif self.mode == "condition" and len(tokens) == 1 and tokens[0].text in "([" and is_tag(tokens):
            pass
        elif self.mode == "condition" and not (self.context.conditions and not self.chains and is_last_comparison):
            self._add_condition(tokens[:-1] if len(tokens) > 1 and tokens[-1].text == ")" else tokens)
        elif self.mode != "condition" and self._is_qualifier(tokens, following, index):
            self._start_condition(is_quantified=False)
            self._add_condition(tokens)
        elif not is_label(piece, following, bool(self.chains)):
            self._add_claim(tokens)
        elif tokens[0].text.startswith("\\mathrm{") and len(tokens) == 1:
            self._read_words(tokens[0]._replace(text=PROSE, words=tokens[0].text[8:-1]), index + 1)

    def _read_reason(self, piece: Piece) -> None:
        separator, tokens = piece
        is_continued = tokens[0].text in OPERATORS and not (tokens[0].text == "-" and has_relation(tokens))
        if is_continued and separator is not None and separator.text == PROSE:
            message = "it is unclear whether the formula continues after these words; move them to the row's end"
            self.context.parse_error = self.context.parse_error or make_error_token(message, separator)
        if (
            "\\to\\infty" in join_tokens(tokens)
            and separator is not None
            and separator.words.lower().strip("( ") == "as"
        ):
            self.context.caveats.append(create_caveat(separator._replace(words=f"as {format_tokens(tokens)}")))
        # A sign directly after the words may continue the chain, so it is left to be reported as unread.
        if has_relation(tokens) and tokens[0].text not in SIGNS:
            self.context.notes.append(tokens)

    def _add_condition(self, tokens: list[Token]) -> None:
        if has_comparison(tokens) and not self.is_first_condition:
            self.target = Chain(tokens)
            self.context.candidates.append(Candidate(self.target, self.is_quantified, self.joiner))
        else:
            self.target.conditions.append(tokens)
            if self.is_quantified:
                self.target.quantified.append(tokens)
            elif self.chains and has_comparison(tokens):
                self.target.row_conditions.append(tokens)
        self.is_first_condition = False

    def _add_claim(self, tokens: list[Token]) -> None:
        if self.mode == "condition" and not self.chains:
            self._end_clause()
        self.mode = "claim"
        chain = self.builder.add_piece(tokens, self.chains, self.row)
        self.chains += [] if chain in self.chains[-1:] else [chain]
        self.clause += [] if chain in self.clause[-1:] else [chain]

    def _is_qualifier(self, tokens: Tokens, following: Token | None, index: int) -> bool:
        """Return whether `tokens` is a membership or a list beside a claim, or a relation before a colon."""
        has_claim_ahead, next_text = self._has_comparison_from(index + 1), following.text if following else ""
        later = [piece.tokens for piece in self.pieces[index + 1 :]]
        if [token.text for token in tokens if token.text in RELATIONS] == ["\\in"]:
            return bool(self.chains) or has_claim_ahead
        if has_relation(tokens):
            is_range = bool(self.chains) and any(join_tokens(other) == DOTS for other in later)
            return is_range or (next_text == ":" and has_claim_ahead)
        is_listed = len(tokens) == 1 and next_text == "," and any(map(has_relation, later)) and not has_claim_ahead
        return is_listed and bool(self.chains) and (tokens[0].text in LETTERS or tokens[0].text.startswith("\\math"))
