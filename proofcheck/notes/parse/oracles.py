"""Values, gradients, proximal maps and the elementary functions."""

from typing import TYPE_CHECKING

from proofcheck.kernel.catalogue import list_properties_of
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.build import make_node
from proofcheck.kernel.syntax.calculus import expand_gradient, is_declared, split_summands
from proofcheck.kernel.syntax.node import Kind, Node, walk_subtrees
from proofcheck.notes.parse import name_resolution
from proofcheck.notes.parse.names import Key, Script, begins_name, parse_name, read_name, read_scripts
from proofcheck.notes.parse.scope import Scope
from proofcheck.notes.scan.tokens import Cursor, Token, Tokens, make_parse_error, split_tokens

if TYPE_CHECKING:
    from proofcheck.notes.parse.expression import Reader

_BRACKETS = ("(", "[", "\\{")
_PROJECTIONS = ("\\mathrm{proj}", "\\Pi", "\\pi", "P", "\\mathcal{P}", "\\mathbf{P}")
_RESOLVENTS = ("J", "\\mathcal{J}", "\\mathrm{Res}")
_USUAL_VARIABLES = ("x", "w", "\\theta")


def get_sort(function: Node) -> str:
    """Return "function", "operator" or "set"."""
    sorts = {
        part.args[0].op if part.op in ("component", "adjoint") else part.op for _, part in split_summands(function)
    }
    return "operator" if "operator" in sorts else "set" if sorts == {"set"} else "function"


def is_set(node: Node) -> bool:
    return node.kind is Kind.FUNCTION and get_sort(node) == "set"


def is_derivative(node: Node) -> bool:
    return node.op in ("grad", "subgrad") and get_sort(node.args[0]) == "function"


def has_property(scope: Scope, function: Node, name: str) -> bool:
    return any(held == name for held, _ in list_properties_of(scope.setting, function))


def _read_argument(reader: Reader, cursor: Cursor, function: Node) -> tuple[Node, Node, Tokens]:
    """Return the function, its argument, and the argument's tokens. In f(x; i) or f(i, x), i picks a component."""
    if get_sort(function) != "function" and begins_name(cursor.peek()):
        return function, reader.read_operand(cursor), ()
    group = cursor.take()
    if group.text not in _BRACKETS or group.inner is None:
        raise make_parse_error("expected the argument here; put it in balanced parentheses", group)
    tokens, *others = split_tokens(group.inner, (",", ";"))[0]
    families = [symbol.node for symbol in reader.scope.symbols.values() if symbol.role == "components"]
    if len(others) == 1 and others[0] and function in families:
        tokens, sample = (others[0], tokens) if _is_sample(reader, tokens) else (tokens, others[0])
        function = make_node("component", function, name_resolution.read_component(reader, sample, group))
    elif others:
        raise make_parse_error("a function takes one point; remove the other arguments", group)
    point = reader.read_expression(tokens, group)
    return function, build.ZERO_VECTOR if point == build.ZERO else point, tokens


def _is_sample(reader: Reader, tokens: Tokens) -> bool:
    name, symbols = parse_name(tokens), reader.scope.symbols
    return name is not None and (
        name.base in reader.bound
        or reader.scope.is_component_letter(name.base)
        or any(key.base == name.base and symbol.role == "draw" for key, symbol in symbols.items())
    )


def apply_function(reader: Reader, function: Node, scripts: list[Script], cursor: Cursor) -> tuple[Node, list[Script]]:
    """Apply a function or an operator to the argument at `cursor`, if there is one."""
    sort = get_sort(function)
    if sort == "operator" and len(scripts) == 1 and scripts[0].is_transpose:
        function, scripts = make_node("adjoint", function), []
    if sort == "function" and [script.label for script in scripts] == ["'"]:
        function, point, _ = _read_argument(reader, cursor, function)
        return _build_derivative(reader, function, point, scripts[0].group), read_scripts(cursor)
    if scripts or sort == "set":
        return function, scripts
    if cursor.accept("\\circ"):
        return make_node("grad" if sort == "operator" else "value", function, reader.read_operand(cursor)), []
    if cursor.peek() in _BRACKETS:
        function, point, _ = _read_argument(reader, cursor, function)
        return make_node("grad" if sort == "operator" else "value", function, point), read_scripts(cursor)
    if sort == "operator" and (begins_name(cursor.peek()) or cursor.peek() == "\\nabla"):
        return make_node("grad", function, reader.read_operand(cursor)), []
    return function, scripts


def read_function(reader: Reader, cursor: Cursor) -> Node:
    """Read the f of \\nabla f or \\partial f."""
    scripts: list[Script] = []
    if cursor.peek() == "(":
        function = reader.read_group(cursor.take())
    else:
        function, scripts = name_resolution.read_reference(reader, cursor)
    if function.kind is not Kind.FUNCTION or scripts:
        if function.op == "index" and function.name in reader.undeclared_letters:
            raise name_resolution.UndeclaredName(read_name(Cursor([cursor.last], cursor.last)), True)
        raise make_parse_error("expected a function here; declare it, as in `f is convex`", cursor.last)
    return function


def _find_nondifferentiable_part(scope: Scope, function: Node, point: Node) -> Node | None:
    if has_property(scope, function, "differentiable"):
        return None
    if is_declared(function):
        return function
    queried = (node.args[0] for node in walk_subtrees(expand_gradient(function, point)) if node.op == "grad")
    return next(
        (part for part in queried if get_sort(part) != "operator" and not has_property(scope, part, "differentiable")),
        None,
    )


def _build_derivative(
    reader: Reader, function: Node, point: Node, symbol: Token, is_set_notation: bool = False
) -> Node:
    """Return the gradient or, where `symbol` is a prime or ∂ and `function` is only convex, a subgradient."""
    part = _find_nondifferentiable_part(reader.scope, function, point)
    if part is None:
        return make_node("grad", function, point)
    name = part.args[0].name + "_i" if part.op == "component" else str(part.data)
    if symbol.text != "\\nabla" and has_property(reader.scope, function, "convex"):
        selection = "\\partial " + name if symbol.text == "\\partial" else name + "'"
        # In a claim, ∂f(x) is a set unless the setting has used it as a vector.
        roots = (*reader.scope.hypotheses, *reader.scope.value_nodes)
        if not is_set_notation or reader.in_setting or any(node.data == selection for node in walk_subtrees(*roots)):
            return make_node("subgrad", function, point, name=selection)
    subgradient = f"`define g \\in \\partial {name}(x)`"
    if symbol.text == "\\partial":
        raise make_parse_error(f"a subdifferential is a set; name an element with {subgradient}", symbol)
    message = f"'{name}' is not known to be differentiable; add `{name} is differentiable`, or use {subgradient}"
    raise make_parse_error(message, symbol, fix=f"{name} is differentiable")


def read_oracle(reader: Reader, cursor: Cursor) -> Node | None:
    """Read the gradient, proximal map or elementary function at `cursor`, or return None if there is none."""
    text = cursor.peek()
    if text in ("\\nabla", "\\partial"):
        return None if cursor.peek(1) == "_" and reader.scope.declares_base(text) else _read_gradient(reader, cursor)
    if text in ("\\exp", "\\log"):
        return _read_elementary_function(reader, cursor.take(), cursor)
    if text in ("\\mathrm{argmin}", "\\mathrm{argmax}", "\\mathrm{arg}", "\\arg", "\\argmin", "\\argmax"):
        raise make_parse_error("an argmin is read only in a definition; name the point with `define`", cursor.take())
    if text in ("\\mathrm{prox}", *_PROJECTIONS, *_RESOLVENTS) and cursor.peek(1) == "_":
        is_declared_name = any(key.base == text and (key.indexed or key.below) for key in reader.scope.symbols)
        if not is_declared_name and (cursor.peek(3) in _BRACKETS or begins_name(cursor.peek(3))):
            return _read_proximal_map(reader, cursor)
    return None


def _read_gradient(reader: Reader, cursor: Cursor) -> Node:
    symbol, scripts = cursor.take(), read_scripts(cursor)
    for script in scripts:
        if script.mark == "^" or not _is_point_letter(reader, script.tex):
            message = "only the first, whole gradient is read; restate this with \\nabla f"
            raise make_parse_error(message, symbol, script.group)
    function, point, tokens = _read_argument(reader, cursor, read_function(reader, cursor))
    for script in scripts:
        _check_gradient_variable(reader, script, point, tokens)
    # With a variable, ∂_x f is one derivative and not the set of them.
    return _build_derivative(
        reader, function, point, symbol, is_set_notation=symbol.text == "\\partial" and not scripts
    )


def _is_point_letter(reader: Reader, letter: str) -> bool:
    base = Key(letter).without_variants.base
    return base in _USUAL_VARIABLES or any(
        key.without_variants.base == base
        and (symbol.role == "iterate" or (symbol.node and symbol.node.kind is Kind.VECTOR))
        for key, symbol in reader.scope.symbols.items()
    )


def _check_gradient_variable(reader: Reader, script: Script, point: Node, tokens: Tokens) -> None:
    """Require that the subscript of ∇_x f(…) only names the argument of f, so that no chain rule applies."""
    letter, name = Key(script.tex).without_variants.base, parse_name(tokens)
    if name is not None and Key(name.base).without_variants.base == letter:
        return
    names = (
        node.name for node in reader.scope.setting.list_reachable(point) if node.op in ("point", "iterate", "named")
    )
    if letter not in _USUAL_VARIABLES or letter in {reader.scope.bases.get(name, name.rstrip("'")) for name in names}:
        message = f"it is unclear whether the chain rule applies to this gradient in '{letter}'; remove the subscript"
        raise make_parse_error(message, script.group)


def _read_elementary_function(reader: Reader, command: Token, cursor: Cursor) -> Node:
    if cursor.peek() in ("_", "^"):
        raise make_parse_error(f"'{command.text}' takes no script; put the whole of it in parentheses", command)
    if cursor.peek() in _BRACKETS:
        argument = reader.read_group(cursor.take())
        is_unclear = cursor.peek() == "^"
    else:
        argument, is_transposed = reader.read_factor(cursor)
        is_unclear = is_transposed or cursor.peek() not in ("", "+", "-", ",")
    if is_unclear:
        raise make_parse_error(f"it is unclear how far '{command.text}' reaches; add parentheses", command, cursor.last)
    return make_node(command.text[1:], argument)


def _read_proximal_map(reader: Reader, cursor: Cursor) -> Node:
    command, _, group = cursor.take(), cursor.take(), cursor.take()
    expected = "set" if command.text in _PROJECTIONS else "operator" if command.text in _RESOLVENTS else "function"
    function = build.mul(*(reader.read_expression(part, group) for part in split_tokens(group.inner or (), (",",))[0]))
    steps = []
    while function.op == "mul":
        steps.append(function.args[0])
        function = function.args[1]
    if function.op == "index" and function.name in reader.undeclared_letters:
        raise name_resolution.UndeclaredName(read_name(Cursor([reader.undeclared_letters[function.name]], group)))
    if function.kind is not Kind.FUNCTION or get_sort(function) != expected or (steps and expected == "set"):
        raise make_parse_error(f"'{command.text}' needs a declared {expected} in its subscript; declare one", group)
    point = reader.read_operand(cursor) if begins_name(cursor.peek()) else _read_argument(reader, cursor, function)[1]
    return make_node("prox", function, build.mul(*steps), point)
