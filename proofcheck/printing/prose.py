"""A setting as lines of prose and mathematics."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from proofcheck.kernel.catalogue import PROPERTIES
from proofcheck.kernel.syntax.build import make_item, make_leaf, shift_index
from proofcheck.kernel.syntax.node import INDEXED, Node, walk_subtrees
from proofcheck.kernel.syntax.setting import DECLARATIONS, SYMBOL_DECLARATIONS, Setting
from proofcheck.printing.expression import Printer, format_tex, format_text
from proofcheck.printing.notation import is_family_member
from proofcheck.printing.styles import TEXT, Style
from proofcheck.printing.symbols import StyledText

type _Part = str | StyledText  # words, or mathematics
_MOST_DEFINITIONS = 24
_STEP = make_leaf("index", "k")


@dataclass(frozen=True)
class Line:
    parts: tuple[_Part, ...]

    def _join_parts(self, math: Callable[[StyledText], str]) -> str:
        return "".join(part if isinstance(part, str) else math(part) for part in self.parts)

    @property
    def text(self) -> str:
        return self._join_parts(lambda part: part.text)

    @property
    def tex(self) -> str:
        """For the body of a LaTeX document."""
        return self._join_parts(lambda part: f"${part.tex}$")


def describe_hypotheses(setting: Setting, *also: Node, spelling: Mapping[str, str] | None = None) -> list[Line]:
    """Return the classes, draws, hypotheses and recurrences of `setting`, and the definitions that `also` uses."""
    writer = _SettingWriter([*setting.hypotheses, *also], spelling or {})
    rest = [fact for fact in setting.hypotheses if fact.op not in ("is", "bernoulli", *SYMBOL_DECLARATIONS)]
    lines = [
        *writer.describe_means(),
        *writer.describe_classes([fact for fact in setting.hypotheses if fact.op == "is"]),
        *writer.describe_draws(setting),
        *describe_declarations(setting, spelling or {}),
        *map(writer.describe_hypothesis, rest),
        *writer.describe_definitions(),
    ]
    return list(dict.fromkeys(Line(tuple(parts)) for parts in lines))


def describe_declarations(setting: Setting, spelling: Mapping[str, str]) -> Iterator[list[_Part]]:
    """Yield a line for each declaration of `setting` that makes a sequence random or moves its first index."""
    for declaration in setting.symbol_declarations:
        if declaration.op == "origin" and setting.origin:
            yield [f"sequences start at index {setting.origin}"]
        elif (
            declaration.op == "first_index"
            and (declaration.name, setting.get_first_index(declaration.name)) not in setting.starts
        ):
            yield [
                format_item(declaration.name, 0, spelling),
                f" starts at index {setting.get_first_index(declaration.name)}",
            ]
        elif declaration.op in ("noise", "adapted"):
            items = {node for node in setting.nodes if node.op in INDEXED and node.name == declaration.name}
            if len(items) == 1 and not (single := items.pop()).free:
                yield [StyledText(format_tex(single, spelling), format_text(single)), " is random"]
                continue
            lead = 1 - setting.get_draw_lag(declaration.name) if declaration.op == "noise" else 0
            yield [format_item(declaration.name, 0, spelling), " is random, and known from step ", format_step(lead)]


def format_step(offset: int) -> StyledText:
    """Return k + `offset`."""
    index = shift_index(_STEP, offset)
    return StyledText(format_tex(index), format_text(index))


def format_item(name: str, offset: int, spelling: Mapping[str, str]) -> StyledText:
    """Return item k + `offset` of the sequence `name`."""
    node = make_item("term", name, shift_index(_STEP, offset))
    return StyledText(format_tex(node, spelling), format_text(node))


def _join_with_commas(items: Sequence[list[_Part]]) -> list[_Part]:
    return [part for item in items for part in (", ", *item)][1:]


def _extract_words(name: str) -> str:
    return " ".join(re.findall(r"(?:[^\W_]|-)+", name))


class _SettingWriter:
    def __init__(self, roots: Sequence[Node], spelling: Mapping[str, str]) -> None:
        self._nodes = list(walk_subtrees(*roots))
        self._printers = Printer(Style(True, spelling), roots), Printer(TEXT, roots)

    def _format_both_styles(self, write: Callable[[Printer], str]) -> StyledText:
        return StyledText(*map(write, self._printers))

    def _format_math(self, node: Node) -> StyledText:
        return self._format_both_styles(lambda printer: printer.format_subtree(node))

    def _format_item(self, name: str, index: str) -> StyledText:
        return self._format_both_styles(lambda printer: printer.style.format_item(name, index))

    def describe_means(self) -> Iterator[list[_Part]]:
        for function in dict.fromkeys(
            node.args[0] for node in self._nodes if node.op == "component" and not is_family_member(node)
        ):
            component = StyledText(
                *(printer.style.add_subscript(printer.format_factor(function), "i") for printer in self._printers)
            )
            yield [
                self._format_math(function),
                " is the mean of any number ",
                StyledText("N", "N"),
                " of components ",
                component,
            ]

    def describe_classes(self, facts: Sequence[Node]) -> Iterator[list[_Part]]:
        for subject in dict.fromkeys(fact.args[0] for fact in facts):
            traits = [self._describe_property(fact) for fact in facts if fact.args[0] == subject]
            yield [
                "each " if subject.op == "component" else "",
                self._format_math(subject),
                " is ",
                *_join_with_commas(traits),
            ]

    def _describe_property(self, fact: Node) -> list[_Part]:
        name, constants = _extract_words(fact.name), fact.args[1:]
        entry = PROPERTIES.get(fact.name)
        is_noun = name.endswith((" set", " operator", " function"))
        if not constants:
            return [f"a {name}" if is_noun else name]
        if len(constants) == 1 and not (entry and entry.subject_sort == "set"):
            return [
                self._format_both_styles(lambda printer: printer.format_factor(constants[0])),
                f"-{name.removesuffix(' operator')}",
            ]
        values = _join_with_commas([[self._format_math(constant)] for constant in constants])
        return [f"of {name} ", *values] if len(constants) == 1 else [f"{name} with constants ", *values]

    def describe_draws(self, setting: Setting) -> Iterator[list[_Part]]:
        for name in dict.fromkeys(node.name for node in self._nodes if node.op == "draw"):
            yield [self._format_item(name, "k"), " is a uniformly random component, drawn afresh at every step"]
        for name, probability in setting.probabilities.items():
            distribution: list[_Part] = [" is 1 with probability ", self._format_math(probability), " and otherwise 0"]
            yield [self._format_item(name, "k"), *distribution, ", drawn afresh at every step"]

    def describe_hypothesis(self, fact: Node) -> list[_Part]:
        variables: list[list[_Part]] = []
        fact = fact.args[0] if fact.op == "side_condition" else fact
        while fact.op == "forall":
            variables.append([self._format_math(fact.args[0])])
            fact = fact.args[1]
        parts: list[_Part] = [self._format_math(fact)]
        if fact.op == "minimizes":
            parts = [self._format_math(fact.args[0]), " minimizes ", self._format_math(fact.args[1])]
        elif fact.op == "searches":
            span = _join_with_commas([[self._format_math(direction)] for direction in fact.args[4:]])
            point, function, start = map(self._format_math, fact.args[:3])
            parts = [point, " minimizes ", function, " over ", start, " plus the span of ", *span]
        elif fact.op == "obeys":
            parts = [self._format_math(fact.args[0]), f" is of the class {_extract_words(fact.name)}"]
        if variables:
            return [*parts, " for all ", *_join_with_commas(variables)]
        indices = [] if fact.op in DECLARATIONS else sorted(self._find_subscripts(fact), key=lambda index: index.name)
        return (
            [*parts, " at this ", *_join_with_commas([[self._format_math(index)] for index in indices]), " only"]
            if indices
            else parts
        )

    @staticmethod
    def _find_subscripts(fact: Node) -> frozenset[Node]:
        return fact.free & {index for node in walk_subtrees(fact) if node.op in INDEXED for index in node.args[0].free}

    def describe_definitions(self) -> Iterator[list[_Part]]:
        defined = [node for node in self._nodes if node.op in ("named", "subgrad")]
        for node in defined[:_MOST_DEFINITIONS]:
            yield [StyledText(*(_format_definition(printer, node) for printer in self._printers))]
        if defined[_MOST_DEFINITIONS:]:
            yield [f"and {len(defined) - _MOST_DEFINITIONS} more definitions"]


def _format_definition(printer: Printer, node: Node) -> str:
    if node.op == "subgrad":
        return (
            f"{printer.format_subtree(node)} {printer.style.format_sign('in')} {printer.format_image(*node.args[:2])}"
        )
    meaning = node.args[0]
    if meaning.op == "lambda":
        variable, value = map(printer.format_subtree, meaning.args)
        return f"{printer.format_subtree(node)}({variable}) = {value}"
    return f"{printer.format_subtree(node)} = {printer.format_subtree(meaning)}"
