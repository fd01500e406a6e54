"""Lemmas: statements with an id, citations, and requests for constants."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from proofcheck.api.circularity import check_induction_step
from proofcheck.api.definitions import Definition, check_definitions
from proofcheck.api.inference import infer_statement
from proofcheck.api.quantifiers import quantify_hypotheses
from proofcheck.api.terms import Number, Relation, Scalar, Term, collect_hypotheses, require_type, scalar
from proofcheck.errors import InputError
from proofcheck.kernel.syntax.build import substitute
from proofcheck.kernel.syntax.node import VARIABLES, Node, walk_subtrees
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.printing import describe_hypotheses, format_tex, format_text

type Given = "Relation | Iterable[Given]"
type Cited = Lemma | Citation | Relation | str


@dataclass(frozen=True)
class Find:
    """A request for the best value of a parameter at which the claim holds."""

    direction: Literal["least", "greatest"]
    parameter: Node

    def __repr__(self) -> str:
        return f"{self.direction}({format_text(self.parameter)})"


@dataclass(frozen=True)
class Citation:
    """One step of an author's argument: a relation or, without one, the catalogue's condition called `name`."""

    name: str
    relation: Node | None = None


@dataclass(frozen=True)
class Lemma:
    """A statement to be decided, with its author's metadata."""

    id: str
    statement: Statement
    title: str = ""
    source: str = ""
    note: str = ""
    erratum: bool = False  # declared false, so the expected verdict is `refuted`
    find: tuple[Find, ...] = ()
    by: tuple[Citation, ...] | None = None  # the author's own argument, to be checked as it stands
    file: str = ""
    line: int = 0
    some: tuple[Node, ...] = ()  # parameters for which one value, independent of index, function and start, is sought
    choose: tuple[Node, ...] = ()  # parameters whose values are chosen to optimize the constant of `find`

    def __repr__(self) -> str:
        given = "; ".join(line.text for line in describe_hypotheses(self.statement.setting, self.statement.claim))
        return f"{self.id}: {format_text(self.statement.claim)}" + (f", given {given}" if given else "")

    def _repr_markdown_(self) -> str:
        given = "".join(f"- {line.tex}\n" for line in describe_hypotheses(self.statement.setting, self.statement.claim))
        return f"{given}\n$${format_tex(self.statement.claim)}$$"

    def at(self, values: Mapping[Term, Term | Number]) -> Citation:
        """Return this lemma's claim with points, parameters or indices replaced by `values`, to be cited in `by`."""
        replacements: dict[Node, Node] = {}
        for key, value in require_type(values, Mapping, "a dictionary such as {x: y}").items():  # type: ignore[type-abstract]
            node = (value if isinstance(value, Term) else scalar(value)).node
            if not isinstance(key, Term) or key.node.op not in VARIABLES or key.node.kind is not node.kind:
                raise InputError(
                    f"{self.id}: cannot replace {key!r} by {value!r}; "
                    "only a declared point, parameter or index can be replaced, by one of its kind"
                )
            replacements[key.node] = node
        return Citation(self.id, substitute(self.statement.claim, replacements))


def _flatten_relations(given: Given) -> Iterator[Relation]:
    if isinstance(given, Relation):
        yield given
    elif isinstance(given, Iterable) and not isinstance(given, str):
        for part in given:
            yield from _flatten_relations(part)
    else:
        raise InputError(f"expected a relation such as `gamma <= 1 / L`, got {type(given).__name__}")


def statement(claim: Relation, given: Given = (), *, relaxed: bool = False) -> Statement:
    """Return `claim` under the hypotheses `given` and those that its functions and points carry.

    A `relaxed` statement omits the side conditions, which proofs do not use: an exact search may leave its line.
    """
    relations = list(_flatten_relations(given))
    if not isinstance(claim, Relation):
        raise InputError(f"a claim is one relation such as `f(x) <= f(y)`, not {type(claim).__name__}")
    nodes = [*collect_hypotheses([claim, *relations]), *(relation.node for relation in relations)]
    definitions = [node for node in nodes if isinstance(node, Definition)]
    nodes = [node for node in nodes if not (isinstance(node, Definition) and node.is_trivial)]
    nodes = [node for node in nodes if node.op != "side_condition"] if relaxed else nodes
    result = infer_statement(quantify_hypotheses(nodes), claim.node)
    check_definitions(result, definitions)
    check_induction_step(result, "at_this_step(...), the Python form of `assume at this step`")
    return result


def _require_parameter(value: object, function_name: str) -> Node:
    if not isinstance(value, Scalar) or value.node.op != "param":
        raise InputError(f"{function_name} takes one of the names made by parameters(...), got {value!r}")
    return value.node


def least(parameter: Scalar) -> Find:
    return Find("least", _require_parameter(parameter, "least(...)"))


def greatest(parameter: Scalar) -> Find:
    return Find("greatest", _require_parameter(parameter, "greatest(...)"))


def _make_citation(cited: Cited) -> Citation:
    if isinstance(cited, Lemma):
        return Citation(cited.id, cited.statement.claim)
    if isinstance(cited, Relation):
        return Citation("", cited.node)
    if not isinstance(cited, str | Citation):
        raise InputError(f"`by` takes lemmas, relations and names of conditions, not {type(cited).__name__}")
    return Citation(cited) if isinstance(cited, str) else cited


def _make_tuple(value: object) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def _check_unknowns(result: Lemma) -> None:
    """Raise InputError unless each parameter of `find`, `some` and `choose` is listed once and occurs in the lemma."""
    if not all(isinstance(request, Find) for request in result.find):
        raise InputError("`find` takes least(...) or greatest(...) of a parameter")
    if result.choose and len(result.find) != 1:
        raise InputError("`choose` needs exactly one `find`, the constant that the chosen values optimize")
    unknowns = [*(request.parameter for request in result.find), *result.some, *result.choose]
    cited = [citation.relation for citation in result.by or () if citation.relation is not None]
    for unknown in unknowns:
        if unknowns.count(unknown) > 1:
            raise InputError(f"{unknown.name} is listed twice among `find`, `some` and `choose`")
        if unknown not in walk_subtrees(result.statement.claim, *result.statement.setting.hypotheses, *cited):
            raise InputError(f"{unknown.name} is to be found, but the lemma does not mention it")


def lemma(
    id: str,
    claim: Relation,
    given: Given = (),
    *,
    title: str = "",
    source: str = "",
    note: str = "",
    erratum: bool = False,
    find: Find | Iterable[Find] = (),
    by: Cited | Iterable[Cited] | None = None,
    some: Scalar | Iterable[Scalar] = (),
    choose: Scalar | Iterable[Scalar] = (),
) -> Lemma:
    """Return one claim to be decided.

    `given` holds hypotheses and definitions, in lists of any depth. One with a step index holds at every step.
    `by` is the author's argument: lemmas, relations, and names of the catalogue's conditions such as "convexity".
    """
    if not isinstance(id, str) or not id.strip():
        raise InputError('a lemma begins with its id, as in lemma("gd.descent", claim)')
    caller = sys._getframe(1)
    result = Lemma(
        id,
        statement(claim, given),
        require_type(title, str, "text as the title"),
        require_type(source, str, "text as the source"),
        require_type(note, str, "text as the note"),
        bool(erratum),
        _make_tuple(find),
        None if by is None else tuple(map(_make_citation, _make_tuple(by))),
        caller.f_code.co_filename,
        caller.f_lineno,
        tuple(_require_parameter(value, "`some`") for value in _make_tuple(some)),
        tuple(_require_parameter(value, "`choose`") for value in _make_tuple(choose)),
    )
    _check_unknowns(result)
    return result
