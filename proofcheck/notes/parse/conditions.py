"""Tells a display's claims from the conditions and reasons written beside them, by the types of their names."""

from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import ITEMS, Node
from proofcheck.notes.parse.chain import STATE_CONDITION, Candidate, Chain
from proofcheck.notes.parse.clauses import merge_context
from proofcheck.notes.parse.expression import Reader, contains_operation
from proofcheck.notes.parse.names import parse_name
from proofcheck.notes.parse.rows import has_comparison, is_tag
from proofcheck.notes.parse.scope import Scope
from proofcheck.notes.parse.term_labels import define_term_label, register_term_labels
from proofcheck.notes.scan.source import Unreadable
from proofcheck.notes.scan.tokens import SIGNS, Tokens, make_error_token, split_tokens

_BESIDE_ARROW = f"a relation beside an arrow may be only a condition; {STATE_CONDITION}"
_RESTRICTING_SIGNS = ("\\ne", "\\notin", "\\ll", "\\gg", "\\approx")


def select_claims(scope: Scope, chains: list[Chain]) -> list[Chain]:
    """Return the chains that are claims. One on constants alone, beside one that is not, is a condition on it."""
    register_term_labels(scope, chains[0].labels if chains else ())
    for left, sign, right in (link for chain in chains for link in chain.list_links()):
        if sign.text == ":=" and len(left) == 1 and left[0].text in "([" and is_tag(left):  # [3] := [1] + [2]
            define_term_label(scope, left, sign._replace(text="{", inner=tuple(right)))
    chains = [*chains, *_resolve_candidates(scope, chains)]
    conditions = _resolve_arrows(scope, chains)
    for chain in chains:
        if chain in conditions or chain.parse_error is not None:
            continue
        if chain.follows in chains and chain.follows is not None and chain.follows not in conditions:
            condition, claim = chain, chain.follows
            if _compares_indices(scope, claim.tokens) and not _compares_indices(scope, chain.tokens):
                condition, claim = claim, chain
            is_weaker = _compares_constants(scope, condition.tokens) and not _compares_constants(scope, claim.tokens)
            is_side_relation = is_weaker or _compares_indices(scope, condition.tokens) or _is_restriction(condition)
            if is_side_relation and not restates_definition(scope, condition.tokens):
                conditions.add(condition)
                (claim.asides if condition.is_aside else claim.conditions).append(condition.tokens)
                _inherit_context(claim, condition)
        elif len(chains) > 1 and chain.arrow is None and _compares_indices(scope, chain.tokens):
            others = [other for other in chains if not _compares_indices(scope, other.tokens)]
            conditions.update([chain] if others else [])
            for other in others:
                other.conditions.append(chain.tokens)
                _inherit_context(other, chain)
    claims = [chain for chain in chains if chain not in conditions]
    for chain in claims:
        # (k ≥ 1) and (x ∈ C) say where a claim is made. (γ ≤ 1/L) is a reason, and must not make a wrong step right.
        if all(not has_comparison(aside) or _compares_indices(scope, aside) for aside in chain.asides):
            chain.conditions, chain.asides = chain.conditions + chain.asides, []
    # In "where y = ...", a name that the setting defines is restated, and that is a claim like any other.
    restated = {id(piece): piece for chain in claims for piece in chain.conditions if restates_definition(scope, piece)}
    for chain in claims:
        chain.conditions = [piece for piece in chain.conditions if id(piece) not in restated]
    return claims + [Chain(tokens) for tokens in restated.values()]


def restates_definition(scope: Scope, tokens: Tokens) -> bool:
    """Return whether `tokens` is an equation whose left side is a name that the setting defines."""
    (left, *_), signs = split_tokens(tokens, SIGNS)
    if not signs or SIGNS[signs[0].text] != "eq":
        return False
    if left and left[-1].text == "(" and (name := parse_name(left[:-1])):
        symbol = scope.find_symbol(name.make_key(name.scripts))
        return bool(symbol and symbol.node and (symbol.role == "template" or symbol.node.op == "named"))
    node = _read_side(scope, left) if parse_name(left) else None
    return node is not None and (node.op == "named" or node.op in ITEMS) and scope.is_defined(node)


def _is_restriction(chain: Chain) -> bool:
    """Return whether `chain` is a relation such as x ≠ 0 or k ≫ 1, which beside a claim only restricts it."""
    (left, sign, _), *others = chain.list_links()
    return not others and sign.text in _RESTRICTING_SIGNS and parse_name(left) is not None


def _read_side(scope: Scope, tokens: Tokens) -> Node | None:
    reader = Reader(scope.copy())
    try:
        node = reader.read_expression(tokens, tokens[0]) if tokens else None
    except Unreadable:
        return None
    return node if reader.undeclared_letters.keys() <= reader.integers | reader.counts.keys() else None


def _read_sides(scope: Scope, tokens: Tokens) -> list[Node | None]:
    return [_read_side(scope, side) for side in split_tokens(tokens, SIGNS)[0]]


def _compares_constants(scope: Scope, tokens: Tokens) -> bool:
    sides = [side for side in _read_sides(scope, tokens) if side is not None]
    is_constant = all(map(scope.setting.is_constant, sides))
    return is_constant and any(contains_operation(side, "param", "index", "term") for side in sides)


def _mentions_sequence(scope: Scope, tokens: Tokens) -> bool:
    return any(side is not None and contains_operation(side, "term") for side in _read_sides(scope, tokens))


def _compares_indices(scope: Scope, tokens: Tokens) -> bool:
    sides = [side for side in _read_sides(scope, tokens) if side is not None]
    return any(side.free for side in sides) and all(build.to_affine(side) is not None for side in sides)


def _inherit_context(claim: Chain, condition: Chain) -> None:
    """Give `claim` what is written beside `condition` and is not attached to it already."""
    for name in ("conditions", "quantified", "asides", "notes", "caveats"):
        known = {id(item) for item in getattr(claim, name)}
        getattr(claim, name).extend(item for item in getattr(condition, name) if id(item) not in known)


def _resolve_candidates(scope: Scope, chains: list[Chain]) -> list[Chain]:
    """Turn each candidate into a condition of its chains, or else return it as a chain."""
    claims: dict[Chain, None] = {}
    for candidate in dict.fromkeys(candidate for chain in chains for candidate in chain.candidates):
        owners, chain = [owner for owner in chains if candidate in owner.candidates], candidate.chain
        if _is_condition(scope, candidate, owners[0]):
            for owner in owners:
                owner.conditions.append(chain.tokens)
                owner.quantified += [chain.tokens] if candidate.is_quantified else []
                merge_context(owner, chain)
            continue
        claims[chain] = None
        is_leading = chain.tokens[0].start < owners[0].tokens[0].start
        if candidate.is_quantified and (is_leading or chain.conditions):
            if is_leading:
                _inherit_context(chain, owners[0])
        elif not any(map(has_comparison, chain.conditions)) or is_leading:
            message = f"it is unclear whether this is a further condition or a claim; {STATE_CONDITION}"
            chain.parse_error = make_error_token(message, *chain.tokens)
            for owner in owners:
                owner.caveats.append(chain.parse_error._replace(inner=tuple(chain.tokens)))
    return list(claims)


def _is_condition(scope: Scope, candidate: Candidate, owner: Chain) -> bool:
    tokens = candidate.chain.tokens
    sides, signs = split_tokens(tokens, SIGNS)
    is_constant = _compares_constants(scope, tokens)
    # In "A if P, and Q", the comma may end the condition.
    is_list_item = candidate.joiner != ",and" or candidate is not owner.candidates[0]
    is_weaker = is_constant and not _compares_constants(scope, owner.tokens)
    if _compares_indices(scope, tokens) or (is_weaker and is_list_item):
        return True
    if any(map(has_comparison, candidate.chain.conditions)):
        return False
    if SIGNS[signs[0].text] == "eq" and restates_definition(scope, tokens):
        return True
    first = next((piece for piece in owner.conditions if has_comparison(piece)), None)
    if is_constant:
        return candidate.joiner == "and" or (candidate.joiner != ",and" and any(map(parse_name, sides)))
    if candidate.is_quantified or first is None:
        return False
    is_equation_list = all(parse_name(split_tokens(piece, ("=", ":="))[0][0]) for piece in (first, tokens))
    return is_equation_list or (candidate.joiner == "and" and not _compares_constants(scope, first))


def _resolve_arrows(scope: Scope, chains: list[Chain]) -> set[Chain]:
    """Mark the chains beside arrows, and return those that are premises on constants.

    Arrows between rows say "therefore", unless they join relations on parameters.
    """
    arrows = [(chain.previous, chain.arrow, chain) for chain in chains if chain.previous and chain.arrow]
    is_constant = {
        chain: _compares_constants(scope, chain.tokens) for left, _, right in arrows for chain in (left, right)
    }
    is_on_sequences = all(_mentions_sequence(scope, chain.tokens) for chain in is_constant if is_constant[chain])
    is_uniform = all(is_constant.values()) or not any(is_constant.values())
    if all(right.is_step for _, _, right in arrows) and is_on_sequences and is_uniform:
        return set()
    premises: set[Chain] = set()
    for left, arrow, right in arrows:
        is_premise = arrow.text == "\\implies" and left.arrow is None and left.parse_error is None
        if is_premise and is_constant[left] and not is_constant[right] and not restates_definition(scope, left.tokens):
            premises.add(left)
            right.conditions.append(left.tokens)
            _inherit_context(right, left)
            continue
        for chain in (left, right):
            error = make_error_token(_BESIDE_ARROW, arrow)
            if is_constant[chain] and not (right.is_step or _mentions_sequence(scope, chain.tokens)):
                chain.parse_error = chain.parse_error or error
            else:
                chain.caveats.append(error._replace(start=chain.tokens[0].start, inner=(arrow,)))
    return premises
