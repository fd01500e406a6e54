"""Resolves references by label, by number and by range to the regions and equations that they name."""

import re
from collections.abc import Callable, Iterator

from proofcheck.notes.infer.sentences import SentenceText
from proofcheck.notes.infer.structure import Outline, Region, Sentence

_NUMBER = r"\(?[a-z]?\d+(?:\.\d+)*\)?"
_NUMBERED = re.compile(
    rf"\b(assumption|algorithm|theorem|lemma|proposition|corollary)s? ({_NUMBER}|[a-z]\b)((?:(?:,? and |, |-"
    rf"| to ){_NUMBER})*)"
)
_LIST_ITEM = re.compile(r"(-| to )?\(?([a-z]?\d+(?:\.\d+)*)")
_MAX_RANGE = 20


class Citations:
    """`cited` holds the regions that something refers to, `proved_elsewhere` those named in the title of a proof."""

    def __init__(self, outline: Outline, build_text: Callable[[Sentence], SentenceText]) -> None:
        self._labels, self._build_text = outline.labels, build_text
        regions = list(_walk_regions(outline.root))
        self._assumptions = [region for region in regions if region.kind == "assumption"]
        self._indices = {region: index for index, region in enumerate(self._assumptions)}
        self.proved_elsewhere = {self.find_proved(region) for region in regions if region.kind == "proof"}
        self.cited: set[Region | None] = set()
        for region in regions if self._assumptions else ():
            for child in region.children:
                if isinstance(child, Sentence):
                    for _, target in self.find_targets(child, build_text(child)):
                        if isinstance(target, Region) and region.kind != "assumption":
                            self.cited.add(target.parent if target.is_item else target)

    def find_targets(self, sentence: Sentence, text: SentenceText) -> list[tuple[int, Region | Sentence]]:
        """Return what a sentence refers to, each with the offset of the reference."""
        cited = [
            (offset, label, text.text[:offset].endswith(("@-", "@ to ", "@ through ", "@)-(")))
            for offset, label in text.references.items()
        ]
        cited += [(max(0, text.text.find("D")), label, False) for label in sentence.citations]
        for match in _NUMBERED.finditer(text.text):
            cited.append((match.start(), f"{match[1]} {match[2].strip('()')}", False))
            cited += [(match.start(), f"{match[1]} {item[2]}", bool(item[1])) for item in _LIST_ITEM.finditer(match[3])]
        targets: list[tuple[int, Region | Sentence]] = []
        for offset, label, ends_range in cited:
            target = self._labels.get(label)
            if ends_range and targets and target in self._indices and targets[-1][1] in self._indices:
                first, last = (self._indices[one] for one in (targets[-1][1], target) if isinstance(one, Region))
                between = self._assumptions[first + 1 : last][:_MAX_RANGE]
                targets += [(offset, one) for one in between if one.is_item == self._assumptions[last].is_item]
            if target is not None:
                targets.append((offset, target))
        return targets

    def find_proved(self, proof: Region) -> Region | None:
        """Return the theorem that the title of `proof`, or the "of Theorem 2" that opens it, names."""
        first = proof.children[0] if proof.children and isinstance(proof.children[0], Sentence) else None
        for sentence in (proof.title, first):
            text = self._build_text(sentence) if sentence and sentence.atoms else None
            if sentence and text and (sentence is proof.title or re.match(r"\(?(?:@|of |proof of )", text.text)):
                for _, target in self.find_targets(sentence, text):
                    if isinstance(target, Region) and target.kind == "theorem":
                        return target
        return None

    def find_restated(self, theorem: Region) -> Region | None:
        target = self._labels.get(theorem.restated)
        return target if isinstance(target, Region) else None


def _walk_regions(region: Region) -> Iterator[Region]:
    yield region
    for child in region.children:
        if isinstance(child, Region):
            yield from _walk_regions(child)
