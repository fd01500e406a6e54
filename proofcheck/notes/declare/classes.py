"""The words for the catalogue's classes, as in `f is convex, L-smooth`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches

from proofcheck.kernel.catalogue import PROPERTIES
from proofcheck.kernel.catalogue.theorem import Property
from proofcheck.notes.scan.source import Unreadable

_FILLER = re.compile(
    r"(?:[\s,;]|(?:an?|and|is|has|have|with|also|closed|proper|lsc|lower[- ]semi-?continuous|non-?empty|non-?convex"
    r"|non-?smooth|possibly|maximal(?:ly)?|continuously|function|operator|mapping|map)s?(?![\w-])|l\.s\.c\.?)*+",
    re.IGNORECASE,
)
_SYNONYMS = {
    "Lipschitz continuous gradient": "smooth",
    "Lipschitz gradient": "smooth",
    "gradient Lipschitz": "smooth",
    "Lipschitz smooth": "smooth",
    "Lipschitz continuous": "Lipschitz",
    "diameter": "bounded diameter",
    "set": "convex set",
}
_CONSTANT = r"[^\s,](?:[^,(]|\([^()]*\)){0,80}?"


@dataclass(frozen=True)
class Phrase:
    candidates: tuple[Property, ...]  # a word can apply to functions and operators
    constants: tuple[int, int] | None
    start: int
    end: int


def _list_spellings() -> dict[str, tuple[Property, ...]]:
    spellings: dict[str, tuple[Property, ...]] = {}
    for entry in PROPERTIES.values():
        for name in {entry.name, entry.name.removesuffix(" operator"), *entry.aliases}:
            spellings[name] = (*spellings.get(name, ()), entry)
    spellings |= {word: spellings[name] for word, name in _SYNONYMS.items() if word not in spellings}
    return dict(sorted(spellings.items(), key=lambda item: (-len(item[0]), item[0])))


def _list_patterns(name: str, has_constants: bool) -> list[str]:
    words = r"[\s-]*".join(map(re.escape, re.split("[ -]", name.replace("coco", "co-co").replace("none", "non-e"))))
    word = rf"(?i:{words})s?(?![A-Za-z])"
    if not has_constants:
        return [word]
    return [
        rf"{word}\s*\((?P<constants>(?:[^()]|\([^()]*\))+)\)",
        rf"{word}\s+with\s+(?:constant|parameter|modulus)\s+(?P<constants>[^,]+?)(?=,|\s+and\s|$)",
        rf"(?:of\s+)?{word}\s+(?!and\b)(?P<constants>[^\s,]+)(?=,|$)",
        rf"\((?P<constants>(?:[^()]|\([^()]*\))+)\)\$?\s*[-–]\s*{word}",
        rf"(?P<constants>\(.{{1,60}}?\)|{_CONSTANT})\s*[-–\s]\s*{word}",
    ]


def parse_class_phrases(text: str, start: int, end: int) -> Iterator[Phrase]:
    """Yield the classes that `text` lists between the offsets `start` and `end`."""
    spellings = _list_spellings()
    patterns = [
        (re.compile(pattern), entries)
        for name, entries in spellings.items()
        for pattern in _list_patterns(name, bool(entries[0].constants))
        if re.compile(re.escape(name[-4:]), re.IGNORECASE).search(text, start, end)
    ]
    while (filler := _FILLER.match(text, start, end)) and (start := filler.end()) < end:
        matches = [(match, entries) for pattern, entries in patterns if (match := pattern.match(text, start, end))]
        if not matches:
            words = text[start:end].split(",")[0].strip()
            similar = get_close_matches(words[-60:].split("-")[-1], list(PROPERTIES), 1) or ["convex"]
            constants = ", ".join(PROPERTIES[similar[0]].constants)
            example = (
                similar[0]
                if not constants
                else f"({constants})-{similar[0]}"
                if "," in constants
                else f"{constants}-{similar[0]}"
            )
            message = f"'{words}' is not a class of the catalogue; write one such as `{example}`, or use `assume`"
            raise Unreadable(message, start, start + len(words))
        # The phrase whose word comes first, and of those the longest.
        match, entries = min(matches, key=lambda pair: (len(pair[0].groupdict().get("constants", "")), -pair[0].end()))
        yield Phrase(entries, match.span("constants") if entries[0].constants else None, *match.span())
        start = match.end()
