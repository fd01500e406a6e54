"""Finds methods by their usual names among those that a document defines."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from proofcheck.notes.infer.environment import Entry, Environment

type MethodName = frozenset[str]  # the modifiers; plain gradient descent has none

_FAMILIES = {
    "projected": r"projected",
    "proximal": r"prox\w*|ista|fista|forward-backward",
    "stochastic": r"stochastic|sgd",
    "accelerated": r"accelerated|nesterov(?:'s)?|fista|agd|fast",
    "subgradient": r"sub-?gradient",
    "conditional": r"frank-wolfe|conditional",
    "momentum": r"heavy[- ]ball|momentum",
    **{name: name for name in ("mirror", "coordinate", "newton", "optimistic", "conjugate", "point")},
    **{name: name for name in ("svrg", "saga", "sarah", "adam", "adagrad", "admm", "extragradient")},
}
_MODIFIER = "|".join(_FAMILIES.values())
_METHOD = re.compile(
    rf"\b(?:(?:(?:{_MODIFIER})[- ])*(?:(?:(?:sub-?)?gradient|steepest|coordinate|mirror)[- ]?(?:descent|method"
    r"|algorithm|iteration)"
    rf"|gd|sgd|agd|f?ista|frank-wolfe|heavy[- ]ball|svrg|saga|sarah|adam|adagrad|admm|extragradient)"
    r"|(?:accelerated )?(?:proximal|projected|conditional|accelerated) (?:(?:sub)?gradient|point)|newton"
    r"(?:'s)? method)\b"
)


def find_methods(text: str) -> list[tuple[MethodName, int, int]]:
    """Return each method that `text` names, with its span."""
    return [
        (
            frozenset(name for name, words in _FAMILIES.items() if re.search(rf"\b(?:{words})\b", match[0])),
            *match.span(),
        )
        for match in _METHOD.finditer(text)
    ]


def _list_names(text: str) -> list[MethodName]:
    return [name for name, _, _ in find_methods(text)]


@dataclass(frozen=True)
class _Method:
    entries: tuple[Entry, ...]
    is_block: bool  # it stands in an algorithm environment


class MethodRegistry:
    """For each name, the last algorithm environment and the last update in prose that were called so."""

    def __init__(self) -> None:
        self._methods: dict[MethodName, list[_Method]] = {}
        self._sentence_names: list[MethodName] = []
        self._heading_names: list[MethodName] = []

    def note_heading(self, text: str) -> None:
        self._sentence_names, self._heading_names = [], _list_names(text)

    def note_sentence(self, text: str) -> None:
        self._sentence_names = _list_names(text)

    def record_method(self, entries: Sequence[Entry], text: str, is_block: bool) -> bool:
        """Name `entries` after `text`, the previous sentence or the heading. Return False if they hold no update."""
        if not any(entry.declaration.is_recurrence for entry in entries):
            return False
        kept = tuple(entry for entry in entries if entry.declaration.role not in ("doubt", "class"))
        is_plain = not re.search(r"prox|proj|\\Pi|arg|random", " ".join(entry.declaration.statement for entry in kept))
        for name in _list_names(text) or self._sentence_names or self._heading_names:
            if name or is_plain:
                blocks = [method for method in self._methods.get(name, ()) if method.is_block and not is_block]
                self._methods[name] = [*blocks, _Method(kept, is_block)]
        return True

    def select_method(self, text: str, environment: Environment, own: Sequence[Entry]) -> Iterator[Entry]:
        """Yield the entries of the first method that `text` names, except those that disagree with `own`."""
        methods = next((self._methods.get(name, []) for name in _list_names(text)), [])
        if not methods or any(entry.declaration.is_recurrence for entry in own):
            return
        stated = {entry.declaration.subject for entry in own if entry.declaration.role in ("bound", "definition")}
        declarations = environment.declarations
        is_current = all(one.declaration in declarations for one in methods[0].entries if one.declaration.is_recurrence)
        # A method that is in force keeps the step size that was chosen for it since.
        entries = (one for one in methods[0].entries if not is_current or one.declaration.is_recurrence)
        yield from (entry for entry in entries if entry.declaration.subject not in stated)
