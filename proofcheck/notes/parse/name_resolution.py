"""Resolves a name with its scripts: which are part of the name, which is the index, and which are powers."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import combinations
from typing import TYPE_CHECKING

from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.build import make_leaf, make_node
from proofcheck.kernel.syntax.node import DRAWS, Kind, Node, walk_subtrees
from proofcheck.kernel.syntax.setting import MAX_STEPS
from proofcheck.notes.limits import check_size
from proofcheck.notes.parse.names import (
    ADORNMENTS,
    INTEGER_LETTERS,
    Key,
    Name,
    Script,
    begins_name,
    read_name,
    read_scripts,
)
from proofcheck.notes.parse.scope import Scope, Symbol
from proofcheck.notes.parse.term_labels import find_labelled_term
from proofcheck.notes.scan.source import Unreadable
from proofcheck.notes.scan.tokens import Cursor, Token, Tokens, get_span, join_tokens, make_parse_error, split_tokens

if TYPE_CHECKING:
    from proofcheck.notes.parse.expression import Reader

Declarer = Callable[[Name], None]
Resolution = tuple[Node, list[Script]]  # what a name stands for, and the scripts that are not part of it
HALF = "half"  # the label that distinguishes the sequence x_{k+1/2} from x_k
ARGUMENT_SEPARATORS = (",", ";", "|")
_ASYMPTOTIC = ("O", "o", "\\mathcal{O}", "\\Theta", "\\Omega", "\\tilde{O}", "\\tilde{\\mathcal{O}}")


class UndeclaredName(Unreadable):
    """A name that the setting does not declare."""

    def __init__(self, name: Name, is_applied: bool = False) -> None:
        tex = name.token.text
        fix = f"add `let {tex}` for a scalar, `points {tex}` for a vector, or `define {tex} = ...`"
        super().__init__(f"'{tex}' was never declared; {fix}", *get_span(name.token))
        self.name, self.is_applied = name, is_applied


def read_reference(reader: Reader, cursor: Cursor) -> Resolution:
    """Read the name at `cursor`."""
    start = cursor.at
    name = read_name(cursor)
    resolution = resolve_name(reader, name, cursor)
    if resolution is None and name.base == "e" and [script.mark for script in name.scripts] == ["^"]:
        return make_node("exp", reader.read_expression(name.scripts[0].tokens, name.head)), []
    if resolution is None and reader.declarer is not None:
        reader.declarer(name)
        resolution = resolve_name(reader, name, cursor)
    if resolution is not None:
        return resolution
    if not reader.is_in_script and (term := find_labelled_term(reader.scope, cursor.tokens[start : cursor.at])):
        return reader.read_labelled_term(term, name.token), []
    if template := _find_abbreviated_template(reader.scope, name):
        return _apply_template(reader, template, name, cursor), read_scripts(cursor)
    if name.base in INTEGER_LETTERS and all(script.is_numeric_power for script in name.scripts):
        reader.undeclared_letters.setdefault(name.base, name.head)
        return make_leaf("index", name.base), list(name.scripts)
    if name.base in _ASYMPTOTIC and cursor.peek() == "(":
        raise make_parse_error(f"'{name.base}' hides a constant; state it, or ask for it with `find least`", name.token)
    raise UndeclaredName(name.without_powers, is_applied=cursor.peek() == "(")


def _find_abbreviated_template(scope: Scope, name: Name) -> Symbol | None:
    """Return the only map with this letter, if `name` omits its scripts. Only an inferred setting allows that."""
    symbols = [symbol for key, symbol in scope.symbols.items() if key.base == name.base]
    is_unique = scope.is_inferred and not name.scripts and len(symbols) == 1
    return symbols[0] if is_unique and symbols[0].role == "template" else None


def _list_partitions(name: Name) -> Iterator[tuple[tuple[Script, ...], list[Script]]]:
    """Yield each way to take some scripts as part of the name, the longest name first."""
    for size in range(len(name.scripts), -1, -1):
        for labels in combinations(name.scripts, size):
            yield labels, [script for script in name.scripts if not any(script is label for label in labels)]


def _is_power(script: Script) -> bool:
    return script.mark == "^" and script.label not in ADORNMENTS


def _can_apply_script(symbol: Symbol, script: Script) -> bool:
    """Return whether `script` can act on `symbol`. If not, the two are another name, as L', a^{(1)} and f^{low} are."""
    if not _is_power(script) or script.is_bracketed:
        return False
    if symbol.node is not None and symbol.node.kind is Kind.FUNCTION:
        return script.label in ("'", "T", "\\top") or script.label.lstrip("-").isdigit()
    return script.label != "'" and not (script.is_word and len(script.tokens) == 1)


def _is_index(reader: Reader, key: Key, script: Script, plain: Symbol | None) -> bool:
    """Return whether `script` is an index of the sequence `key`. A superscript could be a power of `plain`."""
    sequence = reader.scope.find_symbol(key)
    if script.mark == "_" or script.is_bracketed or sequence is None:
        return True
    is_scalar = plain is not None and plain.node is not None and plain.node.kind is Kind.SCALAR
    if sequence.is_bracketed:
        return sequence.role != "term" and script.label != "2" and not is_scalar
    if is_scalar and script.label.isdigit() and int(script.label[:9]) > 1:
        raise make_parse_error("this may be a power or an item of the sequence; rename one of the two", script.group)
    return True


def resolve_name(reader: Reader, name: Name, cursor: Cursor) -> Resolution | None:
    scope = reader.scope
    if name.base in reader.bound and all(script.is_numeric_power for script in name.scripts):
        return make_leaf("index", name.base), list(name.scripts)
    for labels, rest in _list_partitions(name):
        key = name.make_key(labels)
        local = reader.find_local(key)
        plain = scope.find_symbol(key) if local is None else Symbol("value", key.base, local)
        is_plain = plain is not None and all(_can_apply_script(plain, script) for script in rest)
        for script in rest:
            others = [other for other in rest if other is not script]
            # Beside a plain x, x^T is its transpose if a factor follows; with no plain x it is the item at T.
            is_transpose = script.label == "\\top" or (is_plain and script.is_transpose and cursor.peek() not in "+-,")
            is_candidate = (
                not is_transpose and all(map(_is_power, others)) and (script.mark == "_" or _is_power(script))
            )
            sequence = name.make_key(labels, script)
            if is_candidate and _is_index(reader, sequence, script, plain):
                item = _resolve_item(reader, sequence, script)
                if item is not None:
                    return item, others
        if plain is not None and is_plain:
            if plain.role == "template" and not rest:
                return _apply_template(reader, plain, name, cursor), read_scripts(cursor)
            if plain.role in DRAWS:
                return _resolve_unindexed_draw(scope, plain), rest
            if plain.role == "value" and plain.node is not None:
                is_integer = plain.node.op == "param" and plain.name in scope.integers and local is None
                return (
                    scope.get_fixed_value(plain.name) or make_leaf("index", plain.name)
                ) if is_integer else plain.node, rest
    if name.base in scope.integers and all(_is_power(script) and not script.is_bracketed for script in name.scripts):
        return make_leaf("index", name.base), list(name.scripts)
    # In f(ξ, x), the letter of the components f_i stands without a subscript.
    family = scope.find_symbol(Key(name.base, indexed="_"))
    group = cursor.tokens[cursor.at].inner or () if cursor.peek() == "(" else ()
    if family and family.role == "components" and family.node and len(split_tokens(group, (",", ";"))[0]) == 2:
        return family.node, list(name.scripts)
    return None


def _resolve_unindexed_draw(scope: Scope, symbol: Symbol) -> Node:
    """Return the draw of the current step. One that was used before there were steps remains a single draw."""
    if not scope.index:
        scope.single_draws.add(symbol.name)
    return build.make_item(
        symbol.role, symbol.name, 0 if symbol.name in scope.single_draws else make_leaf("index", scope.index)
    )


def get_half_step_key(key: Key) -> Key:
    return key._replace(above=key.above + HALF)


def _resolve_item(reader: Reader, key: Key, script: Script) -> Node | None:
    if "*" in script.label or script.label in (*ADORNMENTS, "'") or script.is_word:
        return None
    symbol, half = reader.scope.find_symbol(key), reader.scope.find_symbol(get_half_step_key(key))
    if symbol is not None and symbol.role == "components" and symbol.node is not None:
        return make_node("component", symbol.node, read_component(reader, script.tokens, script.group))
    if symbol is None and half is None:
        return None
    index, is_half = read_step(reader, script)
    symbol = half if is_half else symbol
    if symbol is None:
        return None
    constant = build.split_index(index)[1]
    if not index.free and constant < reader.scope.setting.get_first_index(symbol.name):
        item = f"{symbol.name}{script.mark}{{{constant}}}"
        raise make_parse_error(
            f"item {constant} comes before the start; define it, as in `define {item} = ...`", script.group
        )
    return build.make_item(symbol.role, symbol.name, index)


def read_step(reader: Reader, script: Script) -> tuple[Node, bool]:
    """Return the index in `script`, and whether a half is added to it."""
    node = read_without_declaring(reader, script.tokens, script.group)
    with reader.report_errors_at(script.group):
        lowered = build.add(node, build.num(Fraction(-1, 2))) if node.kind is Kind.SCALAR else node
    is_half = node.kind is Kind.SCALAR and build.to_affine(lowered) is not None
    return convert_to_index(reader, lowered if is_half else node, script.group), is_half


def read_without_declaring(reader: Reader, tokens: Tokens, around: Token) -> Node:
    """Read an index. Its letters are never new parameters, and its brackets are never labels."""
    declarer, reader.declarer = reader.declarer, None
    is_in_script, reader.is_in_script = reader.is_in_script, True
    try:
        node = reader.read_expression(tokens, around)
    finally:
        reader.declarer, reader.is_in_script = declarer, is_in_script
    with reader.report_errors_at(around):
        check_size(node)
    return node


def convert_to_index(reader: Reader, node: Node, around: Token) -> Node:
    """Return `node` as an affine expression in integer variables."""
    with reader.report_errors_at(around):
        index = build.shift_index(replace_integer_parameters(reader, node, INTEGER_LETTERS))
    multiples, constant = build.split_index(index)
    if max(map(abs, (constant, *multiples.values()))) > MAX_STEPS:
        raise make_parse_error(
            f"this index is past the limit of {MAX_STEPS} unrolled steps; use a free horizon", around
        )
    reader.integers.update(variable.name for variable in multiples if variable.name not in reader.bound)
    return index


def replace_integer_parameters(reader: Reader, node: Node, letters: frozenset[str]) -> Node:
    """Replace each parameter in `node` by its fixed value or, if it is one of `letters`, by an integer variable."""
    values = {}
    for part in walk_subtrees(node):
        if part.op == "param":
            if fixed := reader.scope.get_fixed_value(part.name):
                values[part] = fixed
            elif part.name in letters and not reader.scope.is_real(part.name) and part.name not in reader.bound:
                values[part] = make_leaf("index", part.name)
                reader.converted.add(part.name)
    return build.substitute(node, values)


def read_component(reader: Reader, tokens: Tokens, around: Token) -> Node:
    """Read which term of a mean is meant: a variable, or a draw."""
    letter = tokens[0].text if len(tokens) == 1 else ""
    if letter in reader.bound or reader.scope.is_component_letter(letter):
        return make_leaf("which", letter)
    if join_tokens(tokens).isdigit():
        message = "a single component is not read, as their number is free; write \\frac{1}{N} \\sum_{i=1}^N"
        raise make_parse_error(message, around)
    node = read_without_declaring(reader, tokens, around)
    if node.kind is not Kind.COMPONENT:
        raise make_parse_error(
            "a component is picked by i, a sum's variable or a draw; add `i_k is a random index`", around
        )
    return node


def _apply_template(reader: Reader, template: Symbol, name: Name, cursor: Cursor) -> Node:
    kinds = [variable.kind for variable in template.variables]
    if cursor.peek() in ("(", "["):
        group = cursor.take()
        arguments = [
            reader.read_expression(part, group) for part in split_tokens(group.inner or (), ARGUMENT_SEPARATORS)[0]
        ]
    elif kinds == [Kind.VECTOR] and (begins_name(cursor.peek()) or cursor.peek() == "\\nabla"):
        arguments = [reader.read_operand(cursor)]
    elif reader.scope.is_inferred and kinds == [Kind.VECTOR]:
        # G stands for G(x), at the point that its definition names.
        point = reader.scope.find_symbol(Key(template.variables[0].name.rstrip("'")))
        arguments = [point.node] if point is not None and point.node is not None and point.node.op == "point" else []
    else:
        arguments = []
    if len(arguments) == len(kinds):
        arguments = [
            build.ZERO_VECTOR if (node, kind) == (build.ZERO, Kind.VECTOR) else node
            for node, kind in zip(arguments, kinds, strict=True)
        ]
    if template.node is None or [argument.kind for argument in arguments] != kinds:
        expected = ", ".join(kind.name.lower() for kind in kinds)
        raise make_parse_error(
            f"'{template.name}' is defined for the arguments ({expected}); give those", name.head, cursor.last
        )
    return build.substitute(template.node, dict(zip(template.variables, arguments, strict=True)))
