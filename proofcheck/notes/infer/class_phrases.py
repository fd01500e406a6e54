"""Reads the properties that a sentence gives to functions, operators and sets, such as "f is convex and L-smooth"."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from proofcheck.notes.infer.formula_reader import FormulaReader, make_use
from proofcheck.notes.infer.sentences import SentenceText
from proofcheck.notes.infer.symbols import Use
from proofcheck.notes.parse.formula import format_tokens

_LIPSCHITZ = r"lip\w*z(?:ian)?(?:[- ]contin\w+)?"
_PROPERTIES = (
    ("smooth", rf"{_LIPSCHITZ}[- ](?:gradients?|derivatives?|differentiable|smooth)|gradients?[- ]{_LIPSCHITZ}"),
    ("smooth", r"(?:strongly[- ])?smooth|smoothness(?= (?:constant|parameter))"),
    ("Lipschitz", rf"{_LIPSCHITZ}(?: conditions?| property)?"),
    ("strongly convex", r"strongly[- ]convex|strong convexity(?= (?:constant|parameter|modulus))"),
    ("weakly convex", r"weakly[- ]convex"),
    ("convex", r"(?:strictly )?convex"),
    ("PL", r"(?:polyak[- ]\w+(?: \(p[lł]\))?|p[lł])(?:[- ](?:condition|inequality|property))?"),
    ("differentiable", r"differentiable"),
    ("strongly monotone", r"strongly[- ]monotone"),
    ("monotone", r"monotone"),
    ("cocoercive", r"co-?coercive"),
    ("firmly nonexpansive", r"firmly non-?expansive"),
    ("nonexpansive", r"non-?expansive"),
)
WITHOUT_CONSTANT = ("convex", "differentiable", "monotone", "firmly nonexpansive", "nonexpansive")
_CONSTANT_NOUN = (
    r"(?:(?:a|the|some|lip\w+|smoothness|strong convexity|convexity) )*(?:constant|parameter|modulus|coefficient)"
)
_SUFFIX = re.compile(
    r"(?: (?:function|functional|gradient|continuous|(?:on|over|in) [A-Z]))*,? \(?(?:(?:with|of"
    rf"|for) {_CONSTANT_NOUN}(?: of)?"
    rf"|(?:constant|parameter|modulus)(?: is)?|with(?= C(?!-| lip))) (?P<constant>[CFX])\b"
)
_SHARED_SUFFIX = re.compile(r"with (?:\w+ )?(?:constants|parameters|moduli) (?P<first>C) and (?P<second>C)")
_CONSTANT_OF = re.compile(
    r"(?:(?P<before>C) (?:is|be|denotes?|as) )?the (?P<name>lip\w+z|smoothness|strong convexity) (?:constant|parameter"
    r"|modulus)(?: (?P<middle>C))? (?:of|for) (?P<gradient>the gradient (?:of )?)?(?:the function )?(?P<subject>[FG])"
    r"(?: (?:is|by|as|be) (?P<after>C))?"
)
_NEGATION = re.compile(
    r"(?:\bnon-?|\bnot (?:necessarily |be |assumed to be |assume that F is )?(?:an? )?|no longer |nor )$"
)
_UNKNOWN_VARIANT = re.compile(
    r"\b(?:locally|quasi|pseudo|star|relatively|coordinate|block|wise|log|exp|restricted|almost)[- ]$"
)
_SET_NOUN = r"(?:sub)?sets?|domain|region|body|cone|polytope"
_OTHER_NOUN = re.compile(
    r"[ ,]*(?:(?:and|or|strongly|non-?|convex|smooth) ?)*(?:hulls?|combinations?|optimi\w+|problems?|cases?|analysis"
    r"|conjugate|settings?|program\w*|hessians?|relative|second|minimi[sz]ation|regime|version|part|sequence)\b"
)
_ADJECTIVE = (
    r"[CMF]-|C |closed|proper|compact|bounded|non-?empty|continuous(?:ly)?|twice|strongly|convex|smooth|differentiable"
    r"|lip\w+|lower semi-?continuous|lsc|real-valued|maximal(?:ly)?|monotone|objective|loss|cost|constraint|feasible"
)
_ATTRIBUTIVE = re.compile(
    rf"(?:(?:,|,? and)? ?(?:{_ADJECTIVE}))*(?: (?P<noun>function(?:al)?s?|operators?|map(?:ping)?s?|{_SET_NOUN}))?"
    r"(?: (?P<subject>[FS])\b(?! (?:is|are|be)\b))?"
)
_SUBJECT = re.compile(
    r"(?P<gradient>(?:its|their|whose|the|a|with) (?:gradients?|derivatives?)(?: map)?(?! descent| method)"
    r"(?: of| G\b)?)?"
    r"(?: (?:the |each )?function(?= [FG]))? ?(?:(?P<names>\b[FGS]\b(?:(?:,|,? and) [FGS]\b)*)"
    r"|(?P<generic>\b(?:the|our|a|each) (?:objective(?: function)?|(?:loss |cost )?function|loss)\b(?! [A-Z])|\bit\b))?"
)
_NEW_SUBJECT = re.compile(
    r"(?<!\band)(?<!\bthat)(?<!\bwhich)(?<!\bto)(?<!,)(?<!\bit)(?<!\bbut) (?:is|are|be|has|have)\b"
)
_OWN_VERB = re.compile(
    r"(?:,? ?\([^()]*\)|,? (?:on|over|in|from|to) [A-Z@]|, [CXR],| to be \w+ed| @)* (?:is|are|be|has|have)\b"
)


@dataclass(frozen=True)
class ClassPhrase:
    name: str  # of the property in the catalogue, or a term that the document defines
    subject: Use | None  # None for "the function"
    start: int
    end: int
    constant: str = ""
    constant_uses: tuple[Use, ...] = ()
    is_negated: bool = False
    is_set: bool = False
    is_bare: bool = False  # the word "smooth" alone, which may mean no more than differentiable


def find_class_phrases(sentence: SentenceText, reader: FormulaReader, terms: Mapping[str, object]) -> list[ClassPhrase]:
    """`terms` holds the adjectives that the document defines."""
    text, phrases = sentence.text, list(_find_named_constants(sentence, reader))
    covered = {offset for phrase in phrases for offset in range(phrase.start, phrase.end)}
    custom = [
        (term, rf"{re.escape(term)}(?: condition| property| inequality)?")
        for term in sorted(terms, key=len, reverse=True)
        if term in text and term not in dict(_PROPERTIES)
    ]
    for name, pattern in (*custom, *_PROPERTIES):
        for match in re.finditer(rf"(?:\b(?P<constant>[CMFX](?=-)|C)[- ]|\b|(?<=\bnon))(?P<word>{pattern})\b", text):
            start = match.start("word") if name in WITHOUT_CONSTANT else match.start()
            if match.start("word") in covered:
                continue
            covered.update(range(*match.span()))
            is_variant = _UNKNOWN_VARIANT.search(text, max(0, start - 12), start) or (
                match["constant"] and "-" in match[0] and start > match.start()
            )
            if is_variant or _OTHER_NOUN.match(text, match.end()):
                continue
            phrase = ClassPhrase(name, None, start, match.end(), is_bare=match[0] == "smooth")
            if name not in WITHOUT_CONSTANT:
                source = match if match["constant"] else _SUFFIX.match(text, match.end())
                if source:
                    phrase = _add_constant(
                        replace(phrase, end=source.end()), sentence, source.start("constant"), reader
                    )
            phrase = replace(phrase, is_negated=bool(_NEGATION.search(text, max(0, start - 30), start)))
            # A term of the document may be said of something made from the function, such as a pair with an oracle.
            phrases += _attach_subjects(phrase, sentence, match.end(), reader) or [phrase] * (name in terms)
    # "g, h smooth and nonsmooth" does not say which is which.
    polarities = {(one.subject and one.subject.key, one.name, one.is_negated) for one in phrases}
    phrases = [
        one for one in phrases if (one.subject and one.subject.key, one.name, not one.is_negated) not in polarities
    ]
    phrases.sort(key=lambda phrase: phrase.start)
    lacking = [
        index for index, phrase in enumerate(phrases) if not phrase.constant and phrase.name not in WITHOUT_CONSTANT
    ]
    if len(lacking) == 2 and (shared := _SHARED_SUFFIX.search(text)):
        for index, group in zip(lacking, ("first", "second"), strict=True):
            phrases[index] = _add_constant(phrases[index], sentence, shared.start(group), reader)
    return phrases


def _add_constant(phrase: ClassPhrase, sentence: SentenceText, offset: int, reader: FormulaReader) -> ClassPhrase:
    formula, heads = sentence.formulas[offset], sentence.heads[offset]
    if heads:
        return replace(phrase, constant=heads[0].format_name(), constant_uses=(heads[0],), is_bare=False)
    uses = tuple(reader.table.scan_tokens(formula, formula.tokens))
    return replace(phrase, constant=format_tokens(formula.tokens), constant_uses=uses, is_bare=False)


def _get_functions(sentence: SentenceText, offset: int, reader: FormulaReader) -> list[Use]:
    """Return the functions or sets that the formula at `offset` names. For a gradient, return its function."""
    heads = sentence.heads[offset]
    if sentence.text[offset] == "G":
        primed = (
            make_use(reader.table, use.formula.location, use.key.rstrip("'")) if "'" in use.key else use
            for use in heads
        )
        heads = list(filter(None, primed))
    return [replace(use, is_applied=sentence.text[offset] != "S", is_set=sentence.text[offset] == "S") for use in heads]


def _find_named_constants(sentence: SentenceText, reader: FormulaReader) -> Iterator[ClassPhrase]:
    """Read "L is the Lipschitz constant of the gradient of f"."""
    for match in _CONSTANT_OF.finditer(sentence.text):
        group = next((group for group in ("before", "middle", "after") if match[group]), None)
        is_smooth = match["name"] == "smoothness" or match["gradient"] or match["subject"] == "G"
        name = "strongly convex" if match["name"].startswith("strong") else "smooth" if is_smooth else "Lipschitz"
        for subject in _get_functions(sentence, match.start("subject"), reader) if group else ():
            yield _add_constant(ClassPhrase(name, subject, *match.span()), sentence, match.start(group or 0), reader)


def _attach_subjects(
    phrase: ClassPhrase, sentence: SentenceText, word_end: int, reader: FormulaReader
) -> list[ClassPhrase]:
    text = sentence.text
    following = _ATTRIBUTIVE.match(text, word_end)
    noun = (following and following["noun"]) or ""
    is_set = bool(re.fullmatch(_SET_NOUN, noun))
    offsets, is_gradient = [], False
    if following and following["subject"]:
        offsets = [following.start("subject")]
    elif not noun or not re.search(
        r"\b(?:for|of|on|over|onto|to|in) (?:an? |any |the )?(?:\w+,? )?$", text[: phrase.start]
    ):
        found = _find_subject(text, phrase.start)
        if found is None and not noun and not re.search(r"\b(?:has|have|with) (?:an? )?$|^$", text[: phrase.start]):
            return []
        offsets, is_gradient = found or ([], False)
    is_gradient |= any(text[offset] == "G" for offset in offsets)
    if is_gradient and phrase.name not in ("Lipschitz", "smooth"):
        return []
    phrase = replace(phrase, name="smooth" if is_gradient else phrase.name, is_set=is_set)
    subjects = [use for offset in offsets for use in _get_functions(sentence, offset, reader)]
    if is_set and not any(subject.is_set for subject in subjects):
        return [phrase]
    return [replace(phrase, subject=subject, is_set=subject.is_set) for subject in subjects] or [phrase]


def _find_subject(text: str, end: int) -> tuple[list[int], bool] | None:
    """Return the offsets of the subjects of the predicate at `end`, and whether it is said of their gradient."""
    is_gradient = False
    matches = [match for match in _SUBJECT.finditer(text, max(0, end - 300), end) if match[0].strip()]
    for match in reversed(matches):
        is_object = re.search(
            r"\b(?:of|on|over|in|onto|to|at|from)(?: the| a)?(?: \w+){0,2}? ?$",
            text[max(0, match.start() - 30) : match.start()],
        )
        between = text[match.end() : end]
        if is_object and not re.match(r",? (?:which|that)\b", between) and len(matches) > 1 and match is not matches[0]:
            continue
        verb = _OWN_VERB.match(between)
        if not is_gradient and _NEW_SUBJECT.search(between[verb.end() :] if verb else between):
            return None
        is_gradient |= bool(match["gradient"]) and (bool(verb) or not match["gradient"].startswith(("with", "a ")))
        if match["names"]:
            offsets = [match.start("names") + index for index, letter in enumerate(match["names"]) if letter in "FGS"]
            return offsets[-1:] if re.match(r" (?:is|has)\b", between) else offsets, is_gradient
        if match["generic"] and match["generic"] != "it":
            return [], is_gradient
    return ([], True) if is_gradient else None
