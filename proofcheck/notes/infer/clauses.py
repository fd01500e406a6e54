"""Divides a sentence into clauses, and says of each whether it assumes, concludes or only mentions something.

A sentence is lowercase text in which a capital letter stands for a formula: F for a function, G for a gradient, X for
a point, C for a scalar, S for a set, R for another relation, M for anything else, D for a display. @ is a reference.
"""

import re
from dataclasses import dataclass
from typing import Literal

type Mode = Literal[
    "neutral",  # no cue
    "hypothesis",  # let, suppose
    "choice",  # define, consider, choose: may introduce names, and bound them
    "condition",  # if, when, choosing
    "qualifier",  # where, with, for: ends at the next comma
    "conclusion",
    "reason",  # since, by
    "goal",  # what is wanted or required, and not known
    "mention",  # an example, a possibility, a question
    "term",  # the definition of a term
]
ASSUMING_MODES: tuple[Mode, ...] = ("hypothesis", "choice", "condition", "qualifier")

_MAIN_VERBS = (
    r"then|we (?:\w+ ){0,2}?(?:have|get|obtain|find|see|conclude|deduce|know|arrive|derive|can(?= (?!choose"
    r"|pick|take|set|assume|define)))"
    r"|one (?:\w+ )?(?:has|gets|obtains|finds)|it (?:\w+ )?(?:holds|follows)|there holds|the following (?:\w+ )?holds?"
    r"|yields?|gives?|achieves?|attains(?! (?:its|a|the))|produces?|converges?|guarantees?|becomes?|outputs|enjoys"
)
_CUES: dict[str, str] = {
    "mention": r"for (?:example|instance)|an example|eg|such as|might|could|whether|would|even (?:if|when)"
    r"|in contrast|unlike",
    "goal": r"wants?|wish|need(?:s|ed)?(?! not)|suffices?|(?:sufficient|enough) to|requires?|must|iff"
    r"|if and only if|only if|unless|either"
    r"|to (?:ensure|guarantee|achieve|make)|equivalent|contradiction|it remains|goal is",
    "term": r"we (?:say|call)|(?:is|are) (?:said|called)",
    "hypothesis": r"let(?! us| me)(?!'s)|suppos(?:e|ing)|assum(?:e|es|ed|ing)|provided|as long as|wlog"
    r"|without loss of generality|throughout|from now on|henceforth",
    "choice": r"consider|defin(?:e|ed|es)|denot(?:e|es|ed)|(?:write|put|set|sets)(?= [A-Z]| the)|fix|choose|chosen|pick"
    r"|select|take(?= [A-Z]| an?\b| the (?:step|learn))|given(?! by| in)|input|initiali[sz]e|introduce|sample|draw"
    r"|start(?:s|ing)? (?:from|at|with)",
    "condition": r"if|when|whenever|in (?:the )?case|under|choosing|picking|selecting|letting|denoting|defining|putting"
    r"|writing|fixing|substitut(?:e|ing)|(?:setting|taking|plugging(?: in)?)(?= [A-Z]| (?:the |a )?(?:\w+ )?"
    r"(?:step|learn))",
    "qualifier": r"where|with(?! respect)|here|for",
    "main": _MAIN_VERBS,
    "conclusion": r"thus|hence|therefore|so(?![- ]called)|consequently|impl(?:y|ies|ying)|shows?|prove[sd]?|proving"
    r"|leads? to|means|giving|yielding|claim|(?:note|notice|observe|recall|remember|see) that|in particular|indeed"
    r"|to (?:get|obtain|write)|rearranging|summing|combining",
    "reason": r"since|because|using|due to|thanks to|we (?:\w+ )?used?|follows? from|as(?= [A-Z])|from(?= the| @)"
    r"|(?<!ed )(?<!given )(?<!denote )(?<!above )(?<!below )by",
    "satisfy": r"satisf(?:y|ies|ying)|obeys?|verif(?:y|ies)|such that",
}
_CUE = re.compile("|".join(rf"\b(?P<{name}>{pattern})\b" for name, pattern in _CUES.items()) + r"|(?P<stop>[,;:])")
_METHOD_NOUN = re.compile(r"\b(?:iterat\w+|sequences?|method|algorithm|descent|gd|sgd|output|scheme)\b")
_QUANTIFIER = r"(?:,? ?(?:for (?:all|every|any|each|some)|and)(?: \w+){0,3}? [A-Z](?:(?:,| and) [A-Z])*)"
_INTRODUCES_DISPLAY = re.compile(
    r"(?:\b(?:that|and|let|if|suppose|assume|assuming|provided|ie|namely|additionally|satisf\w+|obeys?|as long as"
    rf"|condition|inequality|bound|property|with|where|holds?|have|following)|^)(?:{_QUANTIFIER}|[ ,:])*$"
)


@dataclass(frozen=True)
class Clause:
    start: int
    end: int
    mode: Mode
    cue: str  # the word that set the mode


def split_clauses(text: str, initial: Mode, is_statement: bool) -> list[Clause]:
    """`is_statement` says that the sentence stands in a theorem or an assumption, which gives no reasons."""
    cues = list(_CUE.finditer(text))
    clauses: list[Clause] = []
    start, mode, cue, outer = 0, initial, "", initial
    for index, match in enumerate(cues):
        kind = match.lastgroup or ""
        verbs = (other for other in cues[index + 1 :] if other.lastgroup in ("main", "conclusion", "satisfy"))
        verb = next((other for other in verbs if other[0] not in ("satisfying", "such that")), None)
        has_main_clause = (
            verb is not None and verb.lastgroup != "conclusion" and "D" not in text[match.end() : verb.start()]
        )
        new_mode = mode
        if kind == "stop":
            new_mode = _get_mode_after_stop(text, match, mode, outer, has_main_clause)
        elif kind == "satisfy":
            has_then = bool(re.search(r"\bthen\b", text[match.end() :]))
            new_mode = _get_mode_of_satisfy(text[start : match.start()], match, mode, cue, has_then)
        elif kind == "main":
            is_assumed = mode == "hypothesis" and match[0] != "then" and _is_governed(text[start : match.start()], cue)
            new_mode = mode if is_assumed or mode in ("term", "mention") else "conclusion"
        elif (
            mode in ("term", "mention")
            or (mode == "goal" and kind in ("qualifier", "reason", "condition"))
            or (kind in ("qualifier", "choice") and mode in ("hypothesis", "condition"))
            or (kind == "reason" and (is_statement or mode == "hypothesis" or (mode == "choice" and match[0] == "by")))
        ):
            new_mode = mode
        else:
            new_mode = kind  # type: ignore[assignment]
        if new_mode != mode or (kind == "hypothesis" == mode):
            clauses.append(Clause(start, match.start(), mode, cue))
            outer = mode if new_mode == "qualifier" else outer
            start, mode, cue = match.start(), new_mode, match[0]
    return [*clauses, Clause(start, len(text), mode, cue)]


def _is_governed(before: str, cue: str) -> bool:
    """Return whether a verb after `before` still belongs to "suppose that"."""
    before = re.sub(rf"{_QUANTIFIER},?", "", before)
    return cue != "let" and not re.search(r"[,;](?! (?:and|ie|that is|such that))", before) and "D" not in before


def _get_mode_after_stop(text: str, stop: re.Match[str], mode: Mode, outer: Mode, has_main_clause: bool) -> Mode:
    if mode == "reason":
        return "conclusion"
    if re.match(r" ?(?:and|ie|that is|such that)\b", text[stop.end() :]) and stop[0] == ",":
        return mode
    if mode == "qualifier":
        return mode if re.match(r" [CXF](?:,| and| is)", text[stop.end() :]) else outer
    if mode == "condition" and not has_main_clause:
        return mode if re.match(r" (?:[CXF](?:,| and| is)|[\w -]+,? and )", text[stop.end() :]) else "conclusion"
    is_question = mode == "mention" and stop[0] == ":" and "whether" in text[: stop.start()]
    return "neutral" if is_question or (mode in ("mention", "goal") and stop[0] == ";") else mode


def _get_mode_of_satisfy(before: str, verb: re.Match[str], mode: Mode, cue: str, has_then: bool) -> Mode:
    if mode in ("term", "mention", "goal"):
        return mode
    if verb[0] in ("satisfying", "such that") or before.endswith(("that ", "which ", "to ")):
        return mode
    if mode == "hypothesis" and (_is_governed(before, cue) or not _METHOD_NOUN.search(before)):
        return mode
    is_subject = mode == "condition" and cue in ("if", "when", "whenever") and "," not in before
    is_step_size = bool(re.search(r"(?:where|and) (?:the )?(?:step ?sizes? )?C $|(?:step[- ]?sizes?|rates?) $", before))
    return mode if is_subject or is_step_size or (mode == "condition" and has_then) else "conclusion"


def introduces_display(before: str) -> bool:
    """Return whether the words `before` a display, in a clause that assumes something, make the display part of it."""
    return bool(_INTRODUCES_DISPLAY.search(before[-120:]))
