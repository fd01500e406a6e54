"""Expectations, and the step on which each is conditioned."""

import re
from typing import TYPE_CHECKING

from proofcheck.errors import InputError
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.build import make_leaf, make_node
from proofcheck.kernel.syntax.node import DRAWS, INDEXED, Kind, Node, contains_op, rewrite_subtrees
from proofcheck.kernel.syntax.setting import Setting, list_indexed_nodes
from proofcheck.notes.parse import name_resolution
from proofcheck.notes.parse.aggregates import read_body
from proofcheck.notes.parse.brackets import BAR
from proofcheck.notes.parse.names import Script, read_scripts
from proofcheck.notes.parse.vocabulary import Variant
from proofcheck.notes.scan.tokens import DOTS, Cursor, Token, Tokens, join_tokens, make_parse_error, split_tokens

if TYPE_CHECKING:
    from proofcheck.notes.parse.expression import Reader

_SYMBOLS = ("\\mathbb{E}", "\\mathbf{E}", "E")
_FILTRATIONS = ("\\mathcal{F}", "\\mathcal{H}", "\\mathcal{G}", "\\mathfrak{F}", "\\mathbb{F}")
_NONUNIFORM = re.compile(r"(?:\\mathbf\{)?(?:[pqw]|\\pi)(?![A-Za-z])")
_MAX_EXPANDED_ITEMS = 200


def read_expectation(reader: Reader, cursor: Cursor) -> Node | None:
    """Read the expectation at `cursor`, or return None if there is none."""
    text, scope = cursor.peek(), reader.scope
    if text not in _SYMBOLS or scope.declares_base(text):
        return None
    # Where nothing is random, a plain E is a name like any other: an energy, for example.
    is_random = scope.has_components or scope.draw_names or contains_op(scope.hypotheses, "expect", "expect_at")
    if text == "E" and (reader.declarer or not (is_random or reader.in_setting)):
        return None
    command, scripts = cursor.take(), read_scripts(cursor)
    if len(scripts) > 1 or any(script.mark == "^" and script.label.isdigit() for script in scripts):
        message = "an expectation takes only its step as a script; write \\mathbb{E}_k[X] or (\\mathbb{E}[X])^2"
        raise make_parse_error(message, command)
    subscript, *subscript_condition = split_tokens(scripts[0].tokens, (BAR,))[0] if scripts else [[]]
    subscript, *distributions = split_tokens(subscript, ("\\sim",))[0]
    if any(_NONUNIFORM.match(join_tokens(tokens)) for tokens in distributions):
        raise make_parse_error(
            "only uniform draws are read; write the weights of this distribution out", scripts[0].group
        )
    letter = join_tokens(subscript) if len(subscript) == 1 else ""
    is_mean = scope.is_component_letter(letter)
    with reader.bind_letters(*[letter] * is_mean):
        body, condition = _read_operand(reader, command, cursor)
    if is_mean and not condition:
        if make_leaf("which", letter) not in body.free:
            raise make_parse_error(f"nothing here depends on the component '{letter}'; write \\mathbb{{E}}_k", command)
        return make_node("mean", make_leaf("which", letter), body)
    for variable in sorted(body.free, key=lambda variable: variable.name):
        if variable.op == "which" and variable.name not in reader.bound:
            fix = f"{variable.name} is a random index"
            message = f"'{variable.name}' was never declared to be drawn; write it as in f_{{i_k}}, or add `{fix}`"
            raise make_parse_error(message, command, cursor.last, fix=fix)
    steps = {_read_condition(reader, tokens, command) for tokens in (condition, *subscript_condition) if tokens}
    if subscript and len(split_tokens(subscript, (",", ":", DOTS))[0]) == 1:
        node = name_resolution.read_without_declaring(reader, subscript, command)
        if node.op in DRAWS or scope.setting.is_noise(node):
            step = build.shift_index(node.args[0], -scope.setting.get_draw_lag(node.name))
            if not steps and (mean := _average_single_draw(reader, node, step, body)):
                return mean
            steps.add(step)
        else:
            steps.add(name_resolution.convert_to_index(reader, node, command))
    if len(steps) > 1:
        raise make_parse_error("the subscript and the condition name different steps; keep one", command)
    return make_node("expect_at", steps.pop(), body) if steps else make_node("expect", body)


def _average_single_draw(reader: Reader, draw: Node, step: Node, body: Node) -> Node | None:
    """Return the mean of `body` over `draw` alone, or None if it equals the expectation conditioned on `step`."""
    setting = reader.scope.setting
    sources, is_direct = _find_unknown_sources(setting, step, body)
    if len(reader.scope.draw_names | setting.noises) == 1:  # an item with no rule then depends on this draw alone
        sources = {node for node in sources if node.op in DRAWS or setting.is_noise(node)}
    if sources <= {draw}:
        return None
    if draw.op != "draw" or not is_direct or any(node.name == draw.name and node != draw for node in sources):
        other = min(node.name for node in sources - {draw})
        raise InputError(
            f"this averages over one draw of {draw.name} alone, but its operand depends on another draw, of {other}; "
            "write \\mathbb{E}_k to average over all draws of the step"
        )
    component = build.make_fresh_variable(make_leaf("which", draw.name if len(draw.name) == 1 else "i"), body.free)
    return make_node(
        "mean", component, rewrite_subtrees(body, lambda node: component if node == draw else _remove_name(node))
    )


def _remove_name(node: Node) -> Node:
    """Drop the name of a term that now holds a bound component, as the name stands for the term with the draw."""
    return node.args[0] if node.op == "named" and any(variable.op == "which" for variable in node.free) else node


def _find_unknown_sources(setting: Setting, step: Node, body: Node) -> tuple[set[Node], bool]:
    """Return the draws and rule-less items that `body` depends on and that may be unknown at `step`.

    Also return whether they are all draws that stand in `body` itself, outside any expectation.
    """
    sources: set[Node] = set()
    pending, seen, is_direct = (
        list(list_indexed_nodes(body)),
        set[Node](),
        not contains_op([body], "expect", "expect_at", "sum"),
    )
    while pending:
        node = pending.pop()
        lead = setting.get_stage_offset(node)
        if node in seen or lead is None:
            continue
        seen.add(node)
        multiples, delay = build.split_index(build.sub(node.args[0], step))
        if delay + lead <= 0 and all(count < 0 for count in multiples.values()):
            continue
        is_direct = is_direct and node.op in DRAWS
        if node.op in DRAWS or node.name not in setting.rules or len(seen) > _MAX_EXPANDED_ITEMS:
            sources.add(node)
        elif node.free:
            pending.extend(list_indexed_nodes(setting.rules[node.name].instantiate_at(node.args[0])))
        elif (definition := setting.get_definition(node.name, int(node.args[0].number))) is not None:
            pending.extend(list_indexed_nodes(definition))
    return sources, is_direct


def _read_operand(reader: Reader, command: Token, cursor: Cursor) -> tuple[Node, Tokens]:
    """Return what an expectation is taken of, and the tokens of what it is conditioned on."""
    if cursor.peek() not in ("[", "(", "\\{") or cursor.tokens[cursor.at].inner is None:
        return read_body(reader, cursor), ()
    group = cursor.take()
    tokens, *conditions = split_tokens(group.inner or (), (BAR,))[0]
    if len(conditions) > 1:
        raise make_parse_error(
            "it is unclear which bar begins the condition; use \\lvert and \\rvert for the others", group
        )
    body = reader.read_expression(tokens, group)
    if group.text == "(" and not conditions and cursor.peek() not in ("", "+", "-", ",", "/", *_SYMBOLS):
        # In E (1 - p) X the parentheses are those of a factor, since a constant needs no expectation.
        if reader.scope.setting.is_constant(body) and cursor.peek() != "^":
            cursor.accept("\\cdot")
            return build.mul(body, read_body(reader, cursor)), ()
        if not _is_constant_factor_next(reader, cursor):
            message = "it is unclear whether what follows is inside the expectation; use square brackets"
            raise make_parse_error(message, command, group)
    if cursor.peek() == "^" and join_tokens(cursor.tokens[cursor.at + 1 : cursor.at + 2]) == "2":
        if body.kind is Kind.VECTOR:
            raise make_parse_error(
                "it is unclear whether the square is inside the expectation; write it with a norm", group
            )
        if reader.choose_variant(Variant.SQUARE_INSIDE):
            cursor.at += 2
            body = make_node("pow", body, 2)
    return body, conditions[0] if conditions else ()


def _is_constant_factor_next(reader: Reader, cursor: Cursor) -> bool:
    """Return whether the rest of the product is a constant, which means the same inside an expectation and outside."""
    rest = Cursor(cursor.tokens[cursor.at :], cursor.last)
    rest.accept("\\cdot")
    return rest.peek() not in ("^", "_", "'") and reader.scope.setting.is_constant(reader.read_product(rest))


def _read_condition(reader: Reader, tokens: Tokens, command: Token) -> Node:
    """Return the step at which exactly the iterates and draws listed in `tokens` are known."""
    setting = reader.scope.setting
    stages: list[tuple[Node, Node]] = []
    for part in split_tokens(tokens, (",", DOTS))[0]:
        if len(part) == 3 and part[0].text in _FILTRATIONS and not reader.scope.declares_base(part[0].text):
            step, _ = name_resolution.read_step(reader, Script("_", part[2].inner or (), part[2]))
            if build.split_index(step)[1]:
                raise make_parse_error("authors number these σ-algebras differently; condition on the iterate", *part)
            stages.append((step, step))
        elif part:
            node = name_resolution.read_without_declaring(reader, part, command)
            if node.op not in INDEXED:
                raise make_parse_error("only iterates and draws can be conditioned on; write \\mathbb{E}_k", *part)
            stages.append((node, build.shift_index(node.args[0], setting.get_stage_offset(node) or 0)))
    if not stages:
        raise InputError("the condition is empty; name the iterate that is known")
    latest = max((stage for _, stage in stages), key=lambda stage: (len(stage.free), build.split_index(stage)[1]))
    known = [node for node, stage in stages if stage == latest]
    sources = reader.scope.draw_names | setting.noises
    # An iterate x_k stands for all that is known at step k. A draw, or a term built from one, does not.
    is_partial = all(node.op in INDEXED and setting.get_stage_offset(node) == 1 for node in known) or all(
        node.op in DRAWS for node in known
    )
    if (
        is_partial
        and (len(sources) > 1 or any(node.op in DRAWS for node in known))
        and sources - {node.data for node in known}
    ):
        raise make_parse_error(
            "the condition holds only some of a step's draws; list them all, or write \\mathbb{E}_k", *tokens
        )
    return latest
