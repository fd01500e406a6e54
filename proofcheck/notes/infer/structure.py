"""Groups atoms into sentences, and sentences into nested regions with their labels."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from proofcheck.notes.infer.atoms import Atom, Formula, Location, Marker, Reference, Words
from proofcheck.notes.infer.lexer import SLIDE_LEVEL
from proofcheck.notes.infer.region_kinds import RUN_IN_KEYWORD, RegionKind, classify_region, parse_title
from proofcheck.notes.limits import MAX_NESTING
from proofcheck.notes.scan.tokens import GAP, ROW, join_tokens

MAX_SENTENCE_ATOMS = 200
MAX_SENTENCE_LENGTH = 1500
_ABBREVIATION = re.compile(
    r"\b(?:i\.\s?i\.\s?d|w\.l\.o\.g|w\.r\.t|l\.s\.c|i\.\s?e|e\.\s?g|s\.\s?t|a\.s|w\.p|eqn?s?|thm|resp|cf|al|alg|ass"
    r"|fig|def|lem|prop|sec|vs)\.",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<!\d)[.?!](?=[\s)}*]|$)|[.?!](?=\s|$)")
_CONTINUES_STATEMENT = re.compile(
    r"\W*(?:then|moreover|furthermore|in (?:particular|addition)|if,? (?:in addition|moreover|further)|here|where)\b",
    re.IGNORECASE,
)
_CONTINUED = re.compile(r"\s*(?:\[\w*\]|\W*\bcont(?:inued|'?d)?\b\W*|\(?\d+/\d+\)?|\((?:\d|[ivx]+)\))", re.IGNORECASE)
_CASE_HEADING = re.compile(r"\W*(?:(?:base |induction |inductive )?(?:case|step|part)|base|induction)\b", re.IGNORECASE)


@dataclass(eq=False)
class Sentence:
    atoms: list[Words | Formula | Reference] = field(default_factory=list)
    introduction: Sentence | None = None  # for a list item: the sentence that introduces the list
    labels: list[str] = field(default_factory=list)  # of its displays
    citations: list[str] = field(default_factory=list)  # the labels that its displays refer to

    @property
    def displays(self) -> list[Formula]:
        return [atom for atom in self.atoms if isinstance(atom, Formula) and atom.is_display]


@dataclass(eq=False)
class Heading:
    level: int
    title: Sentence
    location: Location


@dataclass(eq=False)
class Region:
    kind: RegionKind
    location: Location | None = None
    keyword: str = ""  # such as "lemma"
    number: str = ""
    title: Sentence = field(default_factory=Sentence)
    children: list[Sentence | Heading | Region] = field(default_factory=list)
    parent: Region | None = None
    restated: str = ""  # the label of the theorem that this one repeats
    is_item: bool = False  # one item of a list of assumptions


@dataclass
class Outline:
    root: Region
    labels: dict[str, Region | Sentence]  # also "assumption 2" and the like
    label_locations: dict[str, Location]
    has_slides: bool


@dataclass
class _Frame:
    """An open environment, or a region that a heading opened and no marker closes."""

    region: Region
    closer: str | None
    level: int = 0  # of the heading; 0 for a run-in heading
    has_conclusion: bool = False


def format_atoms(atoms: Iterable[Atom]) -> str:
    """Return the text of `atoms` for a title or a quotation."""
    parts = []
    for atom in atoms:
        if isinstance(atom, Words):
            parts.append(re.sub(r"[{}*]", "", atom.text).replace("~", " "))
        elif isinstance(atom, Formula):
            parts.append(" … " if atom.is_display else f"${atom.text.strip()}$")
        elif isinstance(atom, Reference):
            parts.append(f"[{atom.label}]")
    return " ".join("".join(parts).split())


def _make_title(atoms: Iterable[Atom]) -> Sentence:
    return Sentence([atom for atom in atoms if not isinstance(atom, Marker)])


def build_outline(atoms: Iterable[Atom], environments: Mapping[str, str]) -> Outline:
    """`environments` maps the name of each environment that the document declares to its printed title."""
    builder = _OutlineBuilder(environments)
    for atom in atoms:
        builder.add_atom(atom)
    return builder.outline


class _OutlineBuilder:
    def __init__(self, environments: Mapping[str, str]) -> None:
        self.environments = environments
        self.outline = Outline(Region("document"), {}, {}, False)
        self.stack = [_Frame(self.outline.root, "<document>")]
        self.sentence: Sentence | None = None  # still open
        self.length = 0
        self.previous: Sentence | None = None
        self.introduction: Sentence | None = None
        self.has_break = False  # a paragraph break came last
        self.follows_display = False
        self.heading_title = ""
        self.counts: Counter[str] = Counter()

    @property
    def region(self) -> Region:
        return self.stack[-1].region

    def add_atom(self, atom: Atom) -> None:
        if isinstance(atom, Marker):
            self._add_marker(atom)
        elif isinstance(atom, Words):
            self._add_words(atom)
        else:
            is_display = isinstance(atom, Formula) and atom.is_display
            self._append_atom(atom, "", continues=is_display and not self.follows_display)
            if isinstance(atom, Formula) and is_display:
                self.stack[-1].has_conclusion = self.follows_display = True
                if join_tokens([token for token in atom.tokens[-6:] if token.text not in (ROW, GAP)]).endswith("."):
                    self.sentence = None

    def _add_words(self, words: Words) -> None:
        text = _ABBREVIATION.sub(lambda match: re.sub(r"[.\s]", "", match[0]).ljust(len(match[0])), words.text)
        start = 0
        for end in [*(match.end() for match in _SENTENCE_END.finditer(text)), None]:
            piece = text[start:end]
            stripped = piece.lstrip(" \t\n>*_{}~")
            location = words.location._replace(offset=words.location.offset + start + len(piece) - len(stripped))
            if stripped and (self.sentence or re.search(r"\w", stripped)):
                is_lowercase = not stripped[0].isupper()
                self._append_atom(Words(piece, location), stripped, continues=self.follows_display and is_lowercase)
            elif self.sentence:
                self.sentence.atoms.append(Words(" " * bool(piece), location))
            if end is not None:
                self.sentence, start = None, end

    def _append_atom(self, atom: Words | Formula | Reference, text: str, continues: bool) -> None:
        """Add `atom` to the open sentence. After a paragraph break or a display, that needs `continues`."""
        is_long = self.sentence and (len(self.sentence.atoms) > MAX_SENTENCE_ATOMS or self.length > MAX_SENTENCE_LENGTH)
        is_inline = isinstance(atom, Formula) and not atom.is_display and not self.has_break
        if is_long or ((self.has_break or self.follows_display) and not continues and not is_inline):
            self.sentence = None
        if self.sentence is None:
            if self.has_break and not (isinstance(atom, Formula) and atom.is_display):
                self.introduction = None
                self._end_statement(text)
            self.sentence = self.previous = Sentence(introduction=self.introduction)
            self.region.children.append(self.sentence)
            self.length = 0
        self.sentence.atoms.append(atom)
        self.length += len(text)
        if re.search(r"\b[Tt]hen\b", text) or self.region.kind != "theorem":
            self.stack[-1].has_conclusion = True
        self.has_break = self.follows_display = False

    def _end_statement(self, next_words: str) -> None:
        """End a statement under a run-in heading at the first new paragraph after its conclusion."""
        if self.region.is_item and self.stack[-1].closer is None:
            self.stack.pop()
        frame = self.stack[-1]
        is_unmarked = frame.closer is None and (not frame.level or frame.region.kind in ("definition", "algorithm"))
        is_statement = is_unmarked and frame.region.kind != "proof" and frame.has_conclusion
        if is_statement and next_words[:1].isupper() and not _CONTINUES_STATEMENT.match(next_words):
            self.stack.pop()

    def _open_region(self, region: Region, closer: str | None, level: int = 0) -> None:
        self.sentence = self.previous = self.introduction = None
        if region.kind in ("theorem", "proof"):
            self._close_enclosing_statement()
        if len(self.stack) > MAX_NESTING:
            return
        region.parent = self.region
        self.region.children.append(region)
        self.stack.append(_Frame(region, closer, level))
        if not region.is_item:
            self.counts[region.keyword] += 1
            # LaTeX numbers are not in the source. A count is right for assumptions, which have their own counter.
            is_counted = region.kind in ("assumption", "algorithm")
            if number := region.number or (str(self.counts[region.keyword]) if is_counted else ""):
                self.outline.labels.setdefault(f"{region.keyword} {number.lower()}", region)

    def _close_unmarked(self, level: int, keep_proof: bool = False) -> None:
        """Close the regions that no marker closes, except those under a heading above `level`."""
        while (frame := self.stack[-1]).closer is None:
            if frame.region.kind == "proof" and (0 < frame.level < level or keep_proof):
                break
            self.stack.pop()
        self.sentence = self.introduction = None

    def _close_enclosing_statement(self) -> None:
        """Close an unmarked assumption or definition, although an environment such as a box is open inside it."""
        while self.region.kind in ("assumption", "definition"):
            region = self.region
            depth = next(index for index, frame in enumerate(self.stack) if frame.region is region)
            if self.stack[depth].closer is not None:
                return
            del self.stack[depth]
            for frame in self.stack[depth:]:
                frame.region = self.stack[depth - 1].region

    def _add_marker(self, marker: Marker) -> None:
        match marker.kind:
            case "paragraph":
                self.has_break = True
            case "begin":
                self._begin_environment(marker)
            case "end":
                self._end_environment(marker.name)
            case "heading" | "run_in":
                self._add_heading(marker)
            case "item":
                self._add_item(marker)
            case "caption":
                if self.region.kind == "algorithm":
                    self.region.title = _make_title(marker.title)
                self._add_title_labels(marker)
            case "label" | "equation_label" | "citation":
                self._add_label(marker)
            case "restate":
                self._open_region(Region("theorem", marker.location, restated=marker.name), "<restate>")
                self._end_environment("<restate>")
            case "qed" | "rule":
                if self.stack[-1].closer is None:
                    self.stack.pop()
                self.sentence = None

    def _add_title_labels(self, marker: Marker) -> None:
        for atom in marker.title:
            if isinstance(atom, Marker) and atom.kind == "label":
                self._add_label(atom)

    def _add_label(self, marker: Marker) -> None:
        if marker.kind == "citation":
            if self.previous:
                self.previous.citations.append(marker.name)
            return
        self.outline.label_locations.setdefault(marker.name, marker.location)
        if self.previous and (marker.kind == "equation_label" or self.follows_display):
            self.previous.labels.append(marker.name)
            self.outline.labels.setdefault(marker.name, self.previous)
            self.outline.label_locations[marker.name] = self.previous.atoms[0].location
        elif self.region.kind != "document":
            self.outline.labels.setdefault(marker.name, self.region)

    def _begin_environment(self, marker: Marker) -> None:
        name = marker.name.removeprefix("<fence>")
        closer = marker.name.removesuffix(name) or name
        keywords = re.search(RUN_IN_KEYWORD, self.environments.get(name.rstrip("*"), ""), re.IGNORECASE)
        printed = keywords[0] if keywords else ""
        title = format_atoms(marker.title)
        kind, keyword, number = parse_title(printed) if printed else (classify_region(name), name, "")
        kind = kind or classify_region(name)
        if kind is None:
            kind, keyword, number = parse_title(title)
        elif not printed:
            keyword = keyword.rstrip("*") if kind in ("theorem", "remark") else kind
        if kind is None or (kind == "algorithm" and self.region.kind == "algorithm"):
            if len(self.stack) <= MAX_NESTING:
                self.stack.append(_Frame(self.region, closer))
            return
        self._close_unmarked(SLIDE_LEVEL + 1, keep_proof=kind != "theorem")
        self._open_region(Region(kind, marker.location, keyword, number, _make_title(marker.title)), closer)
        self._add_title_labels(marker)

    def _end_environment(self, name: str) -> None:
        depth = next((index for index in reversed(range(len(self.stack))) if self.stack[index].closer == name), None)
        if depth is None:
            return
        is_list = name.startswith(("itemize", "enumerate", "description"))
        if is_list or self.stack[depth - 1].region is not self.region:
            self.sentence = self.introduction = None
        del self.stack[depth:]

    def _add_heading(self, marker: Marker) -> None:
        title = format_atoms(marker.title)
        if marker.kind == "heading":
            previous_title, self.heading_title = self.heading_title, _CONTINUED.sub("", title).lower()
            if title and self.heading_title == previous_title and parse_title(title)[0] in (None, "proof"):
                self.sentence = None  # the next slide of the same topic
                return
        kind, keyword, number = parse_title(title)
        is_slide = marker.level == SLIDE_LEVEL
        self.outline.has_slides |= is_slide
        if marker.kind == "heading" and not number and kind in ("assumption", "algorithm", "remark", "definition"):
            kind = None  # a section on the topic, which may hold anything
        if kind == "proof" and re.match(r"\W*proofs\b|\W*proof (?:strateg|outline|idea)", title, re.IGNORECASE):
            kind = None
        is_titled_block = self.stack[-1].closer == "<fence>" and not self.region.children
        if is_titled_block and marker.kind == "heading":
            self.region.title = _make_title(marker.title)
            return
        level = marker.level or SLIDE_LEVEL + 1
        is_within_proof = kind in ("remark", "definition") or bool(_CASE_HEADING.match(title))
        is_within_proof |= kind != "theorem" and (is_slide or keyword == "") and level >= SLIDE_LEVEL
        self._close_unmarked(level, keep_proof=is_within_proof)
        self.previous = None
        if kind is None or marker.level in (1, 2, 3):
            self.region.children.append(Heading(level, _make_title(marker.title), marker.location))
        if kind is not None and not (kind == "proof" == self.region.kind):
            region = Region(kind, marker.location, keyword.rstrip("s"), number, _make_title(marker.title))
            self._open_region(region, None, marker.level if marker.level < 5 else 0)
        self._add_title_labels(marker)

    def _add_item(self, marker: Marker) -> None:
        if self.previous and not self.previous.introduction and not self.previous.displays:
            is_open = self.sentence is self.previous or "following" in format_atoms(self.previous.atoms)
            self.introduction = self.previous if is_open else self.introduction
        if marker.name == "intertext":
            self.introduction = None
        self.sentence, self.has_break = None, False
        if self.region.kind == "assumption" and marker.name != "intertext":
            introduction = self.introduction
            if self.region.is_item and self.stack[-1].closer is None:
                self.stack.pop()
            self._open_region(Region("assumption", marker.location, is_item=True), None)
            self.introduction = introduction
        self._add_title_labels(marker)
