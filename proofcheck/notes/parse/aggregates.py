"""Sums, products, means over components, minima and maxima."""

from typing import TYPE_CHECKING

from proofcheck.errors import InputError
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.build import make_leaf, make_node
from proofcheck.kernel.syntax.node import INDEXED, RANGES, Kind, Node, walk_subtrees
from proofcheck.notes.parse import name_resolution
from proofcheck.notes.parse.ellipses import Progression, find_progression
from proofcheck.notes.parse.names import Key, Script, read_scripts
from proofcheck.notes.parse.ranges import RANGE_FIX, Limits, is_space, parse_limits
from proofcheck.notes.parse.scope import Symbol
from proofcheck.notes.parse.vocabulary import LETTERS, Variant
from proofcheck.notes.scan.tokens import (
    DOTS,
    Cursor,
    Token,
    Tokens,
    join_tokens,
    make_parse_error,
    split_tokens,
    walk_tokens,
)

if TYPE_CHECKING:
    from proofcheck.notes.parse.expression import Reader

_OPERATIONS = {"\\sum": "sum", "\\prod": "product", "\\min": "min", "\\inf": "min", "\\max": "max", "\\sup": "max"}
_PRODUCT = "<product>"  # the base of the keys of partial products
_MAX_UNROLLED_FACTORS = 20


def read_aggregate(reader: Reader, cursor: Cursor) -> Node | None:
    """Read the sum, product, minimum or maximum at `cursor`, or return None if there is none."""
    operation = _OPERATIONS.get(cursor.peek())
    if operation is None:
        return None
    command, scripts = cursor.take(), read_scripts(cursor)
    if operation == "min" and (least := _read_least_value(reader, scripts, cursor)):
        return least
    if scripts or operation in ("sum", "product"):
        return _read_over_range(reader, command, parse_limits(command, scripts), cursor)
    group = cursor.take()
    terms, dots = list[Node](), list[int]()
    for part in split_tokens(group.inner or (), (",", ";"))[0] if group.text in ("(", "[", "\\{") else ():
        if join_tokens(part) == DOTS:
            dots.append(len(terms))
        else:
            terms.append(reader.read_expression(part, group))
    if len(terms) < 2:
        raise make_parse_error(
            f"'{command.text}' needs a list or a range; name a least value with `x_* minimizes f`", command
        )
    terms = expand_dots(reader, operation, terms, dots)
    return make_node(operation, *terms) if len(terms) > 1 else terms[0]


def expand_dots(reader: Reader, operation: str, terms: list[Node], dots: list[int]) -> list[Node]:
    """Return `terms` with the progression at each index in `dots` replaced by one aggregate `operation`."""
    if not dots:
        return terms
    if len(dots) > 1:
        raise InputError("one list has several sets of dots; put each part in parentheses")
    taken = {node.name for node in walk_subtrees(*terms) if node.op == "index"} | set(reader.bound)
    letters = [letter for letter in "jlms" if letter not in taken and not reader.scope.find_symbol(Key(letter))]
    variable = build.make_fresh_variable(
        make_leaf("index", (letters or ["j"])[0]), [make_leaf("index", name) for name in taken]
    )
    before, progression, after = find_progression(terms[: dots[0]], terms[dots[0] :], variable)
    reader.integers.update(bound.name for bound in progression.first.free | progression.last.free)
    reader.integers.difference_update(reader.bound)
    return [*before, _build_aggregate(reader, operation, progression), *after]


def _build_aggregate(reader: Reader, operation: str, progression: Progression) -> Node:
    if operation == "product":
        return _build_product(reader, progression)
    return make_node("sum" if operation == "sum" else operation + "over", *progression)


def _build_product(reader: Reader, progression: Progression) -> Node:
    """Return a power, the factors written out, or an item of the sequence of partial products."""
    variable, first, last, factor = progression
    scope, count = reader.scope, build.shift_index(build.sub(last, first), 1)
    if factor.kind is not Kind.SCALAR:
        raise InputError("only scalars can be multiplied over a range; take norms")
    if not count.free and 0 <= count.number <= _MAX_UNROLLED_FACTORS:
        indices = (build.shift_index(first, offset) for offset in range(int(count.number)))
        return build.mul(*(build.substitute(factor, {variable: index}) for index in indices))
    # As with a sum, a claim is made where the range is not empty.
    if count.free and not reader.in_setting and not any(index.name in reader.bound for index in count.free):
        scope.hypotheses.append(make_node("ge", last, first))
    if variable not in factor.free:
        return make_node("pow", factor, count)
    if first.free or any(other.op != "point" for other in factor.free - {variable}):
        raise InputError("this product is read only from a fixed first index, with factors that depend on one index")
    step = make_leaf("index", scope.index or variable.name)
    factor = build.substitute(factor, {variable: step})
    key = Key(_PRODUCT, f"{factor.digest.hex()} {first.number}", indexed="_")
    if key not in scope.symbols:
        name = "\\mathrm{prod}" + "'" * sum(other.base == _PRODUCT for other in scope.symbols)
        scope.declare_symbol(key, Symbol("term", name))
        following, current = (build.make_item("term", name, build.shift_index(step, offset)) for offset in (1, 0))
        scope.hypotheses += [
            make_node("start", build.make_item("term", name, first), 1),
            make_node("rule", step, following, build.mul(current, factor)),
            make_node("first_index", first, name=name),
        ]
    return build.make_item("term", scope.symbols[key].name, build.shift_index(last, 1))


def _read_least_value(reader: Reader, scripts: list[Script], cursor: Cursor) -> Node | None:
    """Read the `f` of `\\inf f` or the `f(x)` of `\\min_x f(x)`, if the setting names a minimizer of f."""
    symbol = reader.scope.find_symbol(Key(cursor.peek()))
    if symbol is None or symbol.node is None or symbol.node.kind is not Kind.FUNCTION or len(scripts) > 1:
        return None
    objective, length = symbol.node, 1
    if scripts:
        variable, *domain = split_tokens(scripts[0].tokens, ("\\in",))[0]
        if (
            cursor.peek(1) != "("
            or len(variable) != 1
            or join_tokens(variable) != join_tokens([cursor.tokens[cursor.at + 1]])
        ):
            return None
        # In min_x f(x) + g(x), the minimum takes in the later terms too.
        if any(token.text == variable[0].text for token in walk_tokens(cursor.tokens[cursor.at + 2 :])):
            return None
        sets = [reader.read_expression(part, variable[0]) for part in domain if not is_space(part)]
        objective, length = build.add(objective, *sets), 2
    minimizers = [
        fact.args[0] for fact in reader.scope.hypotheses if fact.op == "minimizes" and fact.args[1] == objective
    ]
    # A power or a factor after f(x) belongs to what is minimized.
    if not minimizers or cursor.peek(length) not in ("", "+", "-", ","):
        return None
    cursor.at += length
    if not scripts and cursor.peek() == "+":
        raise make_parse_error("it is unclear how far this minimum reaches; put it in parentheses", cursor.last)
    return make_node("value", symbol.node, minimizers[0])


def find_trailing_binders(term: Node, tokens: Tokens) -> set[Node]:
    """Return the variables of the sums that end the product `term`, unless brackets in its `tokens` close them."""
    if not any(token.text in _OPERATIONS for token in tokens):
        return set()
    binders: set[Node] = set()
    free = term.free
    while term.op in ("mul", "mean", "expect", *RANGES):
        binders |= {term.args[0]} if term.op in ("mean", *RANGES) else set()
        term = term.args[-1]
    return binders - free


def read_body(reader: Reader, cursor: Cursor, letter: str = "") -> Node:
    """Read what a sum over `letter` or an expectation applies to: the product that follows, and no more.

    Under an inferred setting, it also takes in the later terms up to the last that uses `letter`.
    """
    is_bracket = cursor.peek() in ("(", "[", "\\{") and cursor.peek(1) in ("+", "-")
    if reader.variant is Variant.WIDE_REACH and not is_bracket:
        return reader.read_sum(cursor)
    if reader.scope.is_inferred and (end := _find_last_use(cursor, letter)):
        tokens, cursor.at = cursor.tokens[cursor.at : end], end
        reader.remarks.append(f"the sum over {letter} was read as reaching to the last term that uses {letter}")
        body = reader.read_expression(tokens, cursor.last)
    else:
        body = build.neg(reader.read_product(cursor)) if cursor.accept("-") else reader.read_product(cursor)
    if cursor.peek() in ("+", "-") and not is_bracket:
        reader.variants.add(Variant.WIDE_REACH)
    return body


def _find_last_use(cursor: Cursor, letter: str) -> int:
    """Return the end of the last term after the first that uses `letter`, before any other sum, or else 0."""
    end, position = 0, cursor.at
    for index, term in enumerate(split_tokens(cursor.tokens[cursor.at :], ("+", "-"))[0]):
        position += len(term) + bool(index)
        texts = {token.text for token in walk_tokens(term)}
        if index and not texts.isdisjoint(_OPERATIONS):
            break
        end = position if index and letter in texts else end
    return end


def _read_over_range(reader: Reader, command: Token, limits: Limits, cursor: Cursor) -> Node:
    letter, first, last = limits
    operation = _OPERATIONS[command.text]
    if not last and operation in ("min", "max"):
        raise make_parse_error(
            f"'{command.text}' over all points is not read; use `x_* minimizes f`, or {RANGE_FIX}", command
        )
    with reader.bind_letters(letter):
        body = read_body(reader, cursor, letter)
    component, variable = make_leaf("which", letter), make_leaf("index", letter)
    # A term that is the same for all components is averaged over them too, where the relation has such a mean.
    is_mean = (
        variable not in body.free and reader.scope.is_component_letter(letter) and join_tokens(last) in reader.counts
    )
    if component in body.free or is_mean:
        return _build_mean(reader, command, limits, body)
    if not last:
        raise make_parse_error(f"'{command.text}' has no last term; {RANGE_FIX}", command)
    lower = _read_bound(reader, first, command) if first else _find_first_index(reader, variable, body)
    return _build_aggregate(reader, operation, Progression(variable, lower, _read_bound(reader, last, command), body))


def _read_bound(reader: Reader, tokens: Tokens, command: Token) -> Node:
    return name_resolution.convert_to_index(
        reader, name_resolution.read_without_declaring(reader, tokens, command), command
    )


def _find_first_index(reader: Reader, variable: Node, body: Node) -> Node:
    """Return the lower bound of a range that states none: the origin, or later if an item of `body` starts later."""
    setting = reader.scope.setting
    indices = [(node.name, *build.split_index(node.args[0])) for node in walk_subtrees(body) if node.op in INDEXED]
    starts = [
        setting.get_first_index(name) - offset for name, multiples, offset in indices if multiples == {variable: 1}
    ]
    first = max([setting.origin, *starts])
    if not first and any(
        node.op == "div" and variable in build.list_integer_factors(node.args[1]) for node in walk_subtrees(body)
    ):
        first = 1
    return build.num(1 if not first and reader.choose_variant(Variant.RANGE_FROM_ONE) else first)


def _build_mean(reader: Reader, command: Token, limits: Limits, body: Node) -> Node:
    """Return a sum over all components as their number times their mean."""
    letter, first, last = limits
    known = (*reader.counts, *sorted(reader.scope.count_letters), *reader.undeclared_letters)
    count = join_tokens(last) or next((name for name in known if name in ("n", "N", "m")), "")
    is_complete = join_tokens(first) in ("", "1") and count in LETTERS and make_leaf("index", letter) not in body.free
    if command.text != "\\sum" or not is_complete:
        raise make_parse_error("components are read only in a mean of all; write \\frac{1}{N} \\sum_{i=1}^N", command)
    reader.counts[count] = last[0] if last else command
    return build.mul(make_leaf("index", count), make_node("mean", make_leaf("which", letter), body))
