"""Turns one link of a chain, with the conditions written beside it, into a statement."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from proofcheck.api.circularity import check_induction_step
from proofcheck.api.inference import infer_statement
from proofcheck.errors import InputError
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import INDEXED, Node, contains_op, rewrite_subtrees, walk_subtrees
from proofcheck.kernel.syntax.statement import Statement, is_index_constraint
from proofcheck.notes.declare.hypothesis_parser import HYPOTHESIS_SIGNS, distribute_relations, read_facts
from proofcheck.notes.declare.quantifiers import check_quantified_name
from proofcheck.notes.declare.request import Request
from proofcheck.notes.declare.stages import check_stages
from proofcheck.notes.declare.suggestions import suggest_declaration
from proofcheck.notes.parse.chain import STATE_CONDITION, Chain, Link
from proofcheck.notes.parse.conditions import restates_definition
from proofcheck.notes.parse.expression import Reader
from proofcheck.notes.parse.formula import format_tokens
from proofcheck.notes.parse.name_resolution import UndeclaredName
from proofcheck.notes.parse.names import HORIZONS, Key, parse_name
from proofcheck.notes.parse.ranges import is_space
from proofcheck.notes.parse.rows import has_comparison
from proofcheck.notes.parse.scope import Scope
from proofcheck.notes.parse.semantic_analysis import condition_expectations, find_conditioning_step, read_comparison
from proofcheck.notes.parse.vocabulary import LETTERS, Variant
from proofcheck.notes.scan.source import Unreadable
from proofcheck.notes.scan.tokens import (
    PROSE,
    SIGNS,
    Token,
    Tokens,
    join_tokens,
    make_error_token,
    make_parse_error,
    split_tokens,
    walk_tokens,
)
from proofcheck.printing import format_text

_DECLARED = INDEXED | {"param", "point", "function", "operator", "set"}


@dataclass(frozen=True)
class Claim:
    statement: Statement
    remarks: tuple[str, ...]
    alternatives: tuple[tuple[str, Statement], ...]  # other evident readings, each with its description
    unparsed: tuple[str, ...] = ()  # words that may restrict the claim; only under an inferred setting


def read_claim(scope: Scope, chain: Chain, link: Link, request: Request) -> Claim:
    """Return the claim of `link`, or raise Unreadable."""
    local = scope.copy()
    try:
        claim = _read_link(local, chain, link, request)
    except UndeclaredName as error:
        error.fix = suggest_declaration(scope, error, lambda trial: read_comparison(Reader(trial), *link))
        raise
    # A horizon stays one for later claims, but a typo such as x_r must not make the real r an integer in them.
    scope.integers |= {name for name in local.integers if name in HORIZONS or scope.find_symbol(Key(name)) is None}
    scope.count_letters |= local.count_letters
    return claim


def _read_link(scope: Scope, chain: Chain, link: Link, request: Request) -> Claim:
    left, sign, right = link
    _check_link(scope, chain, link)
    scope.hypotheses += request.hypotheses
    reader = Reader(scope)
    relation = read_comparison(reader, left, sign, right)
    if sign.text in (":=", "=:"):
        _check_definition(scope, link, relation)
    pieces = chain.get_conditions(sign)
    conditions = _read_conditions(scope, pieces)
    caveats = [*chain.get_caveats(sign), *_find_ambiguous_quantifiers(chain, pieces)]
    if caveats and not scope.is_inferred:
        raise make_parse_error(caveats[0].words, caveats[0], fix="skip")
    notes = [piece for piece in (*chain.asides, *chain.notes) if chain.find_sign(piece[0].start) is sign]
    with reader.report_errors_at(sign):
        request.check_complete()
        _check_quantified_names(scope, chain, conditions)
        step = find_conditioning_step(scope.setting, relation)
        claim = condition_expectations(relation, step)
        statement = build_statement(scope, conditions, claim)
        check_induction_step(statement)
        alternatives = dict(_list_alternatives(reader, link, relation, step, conditions))
    if reasons := _read_reasons(scope, [*chain.asides, *notes]):
        with suppress(InputError):
            alternatives["the relation written beside it is a hypothesis"] = build_statement(
                scope, conditions + reasons, claim
            )
    remarks = [*dict.fromkeys(reader.remarks), *_describe_context(pieces, notes)]
    if step is not None:
        remarks.append(f"the bare expectation was read as E_{_format_step(step)}, as random terms stand outside it")
    unparsed = dict.fromkeys(_quote_tokens(caveat.inner or ()) for caveat in caveats)
    distinct = tuple((words, other) for words, other in alternatives.items() if other != statement)
    return Claim(statement, tuple(remarks), distinct, tuple(unparsed))


def _quote_tokens(tokens: Tokens) -> str:
    return tokens[0].words if len(tokens) == 1 and tokens[0].text == PROSE else format_tokens(tokens)


def _check_link(scope: Scope, chain: Chain, link: Link) -> None:
    left, sign, _ = link
    if chain.parse_error is not None:
        raise make_parse_error(chain.parse_error.words, chain.parse_error, fix="skip")
    if sign.text not in SIGNS:
        message = (
            f"'{sign.words or sign.text}' is not a sign that is decided; restate it with =, \\le or <, or `skip` it"
        )
        raise make_parse_error(message, sign, fix="skip")
    if not left:
        raise make_parse_error(
            f"'{sign.text}' has no left side in this display; repeat it, or join the two displays", sign
        )


def _check_definition(scope: Scope, link: Link, relation: Node) -> None:
    """Require that a link with := restates a definition of the setting, and is no update in place."""
    left, sign, right = link if link[1].text == ":=" else link[::-1]
    name, value = relation.args if sign.text == ":=" else relation.args[::-1]
    if name == value:
        return
    if name in walk_subtrees(value):
        raise make_parse_error("an update in place is no equation; give the new value its own name", sign, fix="skip")
    if name not in scope.definitions and not restates_definition(scope, [*left, sign]):
        message = "this defines a name that the setting does not; add it with `define`, or `skip` this"
        raise make_parse_error(message, sign, fix=f"define {format_tokens(left)} = {format_tokens(right)}")


def _read_conditions(scope: Scope, pieces: list[list[Token]]) -> list[Node]:
    facts = [fact for piece in distribute_relations(pieces) for fact in read_facts(lambda: Reader(scope), piece)]
    return [condition_expectations(fact, find_conditioning_step(scope.setting, fact)) for fact in facts]


def _read_reasons(scope: Scope, pieces: list[list[Token]]) -> list[Node]:
    """Return the hypotheses that those of `pieces` state which can be read."""
    facts: list[Node] = []
    for piece in pieces:
        with suppress(Unreadable, InputError):
            facts += _read_conditions(scope.copy(), [piece])
    return facts


def _describe_context(conditions: list[list[Token]], notes: list[list[Token]]) -> Iterator[str]:
    if any(split_tokens(piece, HYPOTHESIS_SIGNS)[1] for piece in conditions):
        yield f"the condition written beside it was taken as a hypothesis: {', '.join(map(format_tokens, conditions))}"
    for note in notes:
        yield f"a remark beside it was neither assumed nor checked: {format_tokens(note)}"


def _find_ambiguous_quantifiers(chain: Chain, conditions: list[list[Token]]) -> Iterator[Token]:
    """Yield an error for each "A if B for all x" in which the quantifier may belong to the inequality B alone."""
    for piece in chain.quantified:
        letters = {token.text for token in split_tokens(piece, HYPOTHESIS_SIGNS)[0][0][:1]}
        for condition in conditions:
            is_inequality = any(SIGNS.get(token.text, "eq") != "eq" for token in condition)
            is_earlier = chain.tokens[0].start < condition[0].start < piece[0].start
            is_bound = any(condition is other for other in chain.quantified)
            if (
                is_inequality
                and is_earlier
                and not is_bound
                and letters & {token.text for token in walk_tokens(condition)}
            ):
                message = f"it is unclear whether 'for all' belongs to the condition or to the claim; {STATE_CONDITION}"
                yield make_error_token(message, *piece)._replace(inner=tuple(condition))


def _check_quantified_names(scope: Scope, chain: Chain, conditions: list[Node]) -> None:
    for piece in distribute_relations(chain.quantified):
        sides, signs = split_tokens(piece, HYPOTHESIS_SIGNS)
        name = next((name for side in sides if (name := parse_name(side)) is not None), None)
        if len(signs) == 2 and has_comparison(piece):
            name = parse_name(sides[1])
        symbol = scope.find_symbol(name.make_key(name.scripts)) if name is not None else None
        if symbol is not None and symbol.role == "value" and symbol.node and symbol.name not in scope.integers:
            is_whole_space = is_space(sides[-1]) or join_tokens(sides[-1]) == "\\mathbb{R}"
            check_quantified_name(scope, symbol.node, conditions, is_whole_space)


def _list_alternatives(
    reader: Reader, link: Link, relation: Node, step: Node | None, conditions: list[Node]
) -> Iterator[tuple[str, Statement]]:
    scope, relations = reader.scope, dict[str, Node]()
    index = build.make_leaf("index", scope.index)
    if step is not None:
        plain = rewrite_subtrees(relation, lambda node: node.args[0] if node.op == "expect" else node)
        relations["both sides are averaged over all draws"] = plain.with_args(
            [build.make_node("expect", side) for side in plain.args]
        )
    elif contains_op([relation], "expect") and index in relation.free:
        relations[f"the bare expectation is E_{scope.index}"] = condition_expectations(relation, index)
    for variant in (variant for variant in Variant if variant in reader.variants):
        with suppress(Unreadable, InputError):
            other = read_comparison(Reader(scope, variant), *link)
            relations[variant.value] = condition_expectations(other, find_conditioning_step(scope.setting, other))
    for description, other in relations.items():
        with suppress(InputError):
            yield description, build_statement(scope, conditions, other)


def _format_step(step: Node) -> str:
    return format_text(step) if step.op == "index" else f"{{{format_text(step).replace(' ', '')}}}"


def build_statement(scope: Scope, conditions: list[Node], relation: Node) -> Statement:
    """Return the statement of `relation` under the hypotheses of `scope` and `conditions`."""
    claim, *hypotheses = scope.apply_replacements([relation, *scope.hypotheses, *conditions])
    _require_declared(scope, claim, hypotheses)
    hypotheses = [part for fact in hypotheses for part in _split_index_equation(fact)]
    # A bound on an index concerns only the claims in which that index is free.
    indices = set(claim.free).union(*(fact.free for fact in hypotheses if not is_index_constraint(fact)))
    bounds = [fact for fact in hypotheses if is_index_constraint(fact)]
    for _ in bounds:
        indices.update(*(fact.free for fact in bounds if fact.free & indices))
    statement = infer_statement([fact for fact in hypotheses if fact not in bounds or fact.free & indices], claim)
    check_stages(statement.setting)
    return statement


def _split_index_equation(fact: Node) -> list[Node]:
    return (
        [build.make_node(op, *fact.args) for op in ("ge", "le")]
        if fact.op == "eq" and is_index_constraint(fact)
        else [fact]
    )


def _require_declared(scope: Scope, claim: Node, hypotheses: list[Node]) -> None:
    """Raise InputError unless the trees hold only names that the author introduced, whatever the reader did."""
    nodes = list(walk_subtrees(claim, *hypotheses))
    bound = {node.args[0] for node in nodes if node.op in ("forall", "lambda")}
    declared = {symbol.name for symbol in scope.symbols.values()}
    for node in nodes:
        if node.op in ("index", "which"):
            is_known = node.name.rstrip("'") in LETTERS or node.name in declared
        else:
            is_known = node.op not in _DECLARED or node.name in declared or node in bound
        if not is_known:
            raise InputError(f"'{node.name}' was never declared; add it with `let` or `points`")


def find_connected_names(statement: Statement) -> set[str]:
    """Return the names in the claim of `statement`, and all that its hypotheses connect to them."""

    def list_names(root: Node) -> set[str]:
        return {
            node.data for node in walk_subtrees(root) if isinstance(node.data, str) and node.op not in ("is", "which")
        }

    names, groups = list_names(statement.claim), [list_names(fact) for fact in statement.setting.hypotheses]
    while connected := [group for group in groups if group & names]:
        names.update(*connected)
        groups = [group for group in groups if group not in connected]
    return names
