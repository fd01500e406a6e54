"""Joins the rows of a display into chains."""

from proofcheck.notes.parse.chain import Chain
from proofcheck.notes.parse.clauses import RowReader, merge_context
from proofcheck.notes.parse.rows import JOINERS, get_sign_columns, has_relation, starts_column
from proofcheck.notes.parse.vocabulary import RELATIONS
from proofcheck.notes.scan.tokens import DOTS, GAP, OPERATORS, SIGNS, Token, Tokens, join_tokens, make_error_token


def _hide_left_side(chain: Chain, message: str, token: Token) -> None:
    """Make the next link of `chain` unread. The arrow ends the side before it, and is no link itself."""
    chain.tokens += [Token("\\mapsto", token.start, token.end), make_error_token(message, token)]


class ChainBuilder:
    def __init__(self, is_multline: bool) -> None:
        self.is_multline = is_multline
        self.chains: list[Chain] = []
        self.shared = Chain()  # what stands in rows without a claim, and holds for every chain
        self.leading = Chain()  # the conditions on all chains that follow
        self.above: list[Chain] = []  # the chains of the last row that had any
        self.repeated_signs: list[Token] = []  # signs at the end of a row that the next row repeats
        self.arrow: Token | None = None  # precedes the next piece
        self.is_closed = False  # punctuation has ended the last expression
        self.is_joined = False  # "and" or "so" precedes the next piece
        self.is_elided = False  # a row of dots precedes the next piece
        self.left_side_words: Token | None = None  # unknown words that precede the next piece, and may be its left side
        self.possible_factor: Token | None = None  # begins a row that was read as a factor of the row above

    def add_row(self, row: Tokens) -> None:
        reader = RowReader(self, row)
        if [join_tokens(piece.tokens) for piece in reader.pieces if piece.tokens] == [DOTS]:
            self.is_elided = True
        else:
            reader.read()

    def add_piece(self, tokens: list[Token], row_chains: list[Chain], row: Tokens) -> Chain:
        """Append `tokens` to the chain that it continues, or start a new chain. Return that chain."""
        chain = self._find_or_start_chain(tokens, row_chains, row)
        self.arrow, self.is_closed, self.is_elided, self.is_joined = None, False, False, False
        self.left_side_words = None
        chain.is_aside = chain.follows is not None and starts_column(row, tokens[0])
        chain.column = (get_sign_columns(row, tokens) or [chain.column])[0]
        return chain

    def _find_or_start_chain(self, tokens: list[Token], row_chains: list[Chain], row: Tokens) -> Chain:
        is_same_row = bool(row_chains)
        last = row_chains[-1] if row_chains else self.chains[-1] if self.chains else None
        has_left_side = self.arrow is not None and tokens[0].text not in SIGNS
        if last is not None and not has_left_side and self._is_continuation(last, tokens, is_same_row, row):
            last = last if is_same_row else self._find_aligned_chain(last, tokens, row)
            self._extend_chain(last, tokens, is_same_row)
            return last
        if (
            last is not None
            and is_same_row
            and not self.arrow
            and not (has_relation(tokens) and has_relation(last.tokens))
        ):
            message = "it is unclear whether this belongs to the relation; join it, or put it in \\text"
            last.tokens += [make_error_token(message, *(last.tokens if has_relation(tokens) else tokens)), *tokens]
            return last
        chain = Chain(
            list(tokens), follows=row_chains[0] if is_same_row and not (self.arrow or self.is_joined) else None
        )
        merge_context(chain, self.leading)
        # After a derivation of several rows, or with no relation before it, an arrow only says "therefore".
        if self.arrow and last is not None and has_relation(last.tokens) and (last.row_count == 1 or is_same_row):
            chain.arrow, chain.previous, chain.is_step = self.arrow, last, not is_same_row
        self.chains.append(chain)
        self.possible_factor = None
        return chain

    def _extend_chain(self, chain: Chain, tokens: list[Token], is_same_row: bool) -> None:
        first = tokens[0]
        # Some authors repeat the sign or the operator at which a row breaks.
        if first.text == chain.tokens[-1].text and first.text in (SIGNS if is_same_row else (*SIGNS, *OPERATORS)):
            self.repeated_signs.append(chain.tokens.pop())
        last_sign = next((token.text for token in reversed(chain.tokens) if token.text in SIGNS), "")
        if self.is_elided and first.text != last_sign:
            _hide_left_side(chain, "the left side is hidden by the dots; write it out", first)
        elif self.left_side_words is not None and first.text in SIGNS and not is_same_row:
            _hide_left_side(
                chain, "these words may be a label or the left side; put a label in brackets", self.left_side_words
            )
        # A row with no operator before it, and a sign on the next, may be a factor or a new left side.
        if self.possible_factor is not None and first.text in SIGNS and not is_same_row:
            message = "it is unclear whether this row begins a new relation; end the row above with a comma or \\cdot"
            chain.tokens.append(make_error_token(message, self.possible_factor))
        is_attached = first.text in (*JOINERS, "(", "[") or not chain.tokens or chain.tokens[-1].text in JOINERS
        if has_relation(tokens) or not is_attached:
            self.possible_factor = first if has_relation(chain.tokens) and not has_relation(tokens) else None
        chain.tokens += tokens
        chain.row_count += not is_same_row and first.text in SIGNS

    def _find_aligned_chain(self, last: Chain, tokens: list[Token], row: Tokens) -> Chain:
        """Return the chain that `row` continues. Where several stand side by side above it, the alignment decides."""
        if len(self.above) < 2:
            return last
        columns = get_sign_columns(row, tokens)
        if self.above[-1].previous is not None or (not columns and self.above[-1].follows is None):
            return last
        matching = [chain for chain in self.above if chain.column in columns] if columns else self.above[:1]
        if len(matching) == 1 and len({chain.column for chain in self.above}) > 1:
            return matching[0]
        message = "it is unclear which relation of the row above continues here; give each a display of its own"
        for chain in self.above:
            chain.parse_error = chain.parse_error or make_error_token(message, tokens[0])
        return last

    def _is_continuation(self, last: Chain, tokens: list[Token], is_same_row: bool, row: Tokens) -> bool:
        first = tokens[0].text
        if first in RELATIONS or last.tokens[-1].text in (*OPERATORS, *RELATIONS):
            return True
        if first in OPERATORS and first != "-":
            return True
        if self.is_closed or not has_relation(tokens):
            return not self.is_closed and (first == "-" or not is_same_row)
        if first != "-" or self.is_joined:
            return False
        if self.is_multline or not has_relation(last.tokens):
            return True
        # A row that opens with a minus has its own left side, unless it is indented as the rest of a sum would be.
        sign = next((index for index, token in enumerate(row) if token.text in RELATIONS), 0)
        if row[0].text == GAP and row[sign - 1].words != "&" and row[sign + 1 : sign + 2]:
            message = "it is unclear whether this row continues the sum above; end that row with a comma or the minus"
            last.tokens.append(make_error_token(message, tokens[0]))
            return True
        return False
