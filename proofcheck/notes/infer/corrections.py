"""Turns the comments that follow `infer` into declarations, which replace the inferred ones that they disagree with."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from proofcheck.notes.document_steps import Comment
from proofcheck.notes.infer.atoms import Formula, Location
from proofcheck.notes.infer.declaration import Declaration, Role
from proofcheck.notes.infer.formula_reader import FormulaReader
from proofcheck.notes.infer.relations import parse_formula, split_relations
from proofcheck.notes.infer.symbols import Use
from proofcheck.notes.scan.source import Unreadable

_FORMULA = re.compile(
    r"(?P<keyword>let|define|assume|suppose|points?|vectors?)\s+(?:for all[^:]*:)?(?P<body>.*)", re.IGNORECASE
)
_PREDICATE = re.compile(
    r"(?:(?:let|each|every|assume) )?(?P<subject>.+?) (?P<verb>is|are|be|has|minimi[sz]es) (?P<rest>.*)"
)
_WORDS = re.compile(r"(?<![\\{A-Za-z])-?(?:[A-Za-z]{2,}|a(?= [a-z]{2}))(?![A-Za-z}])")
_PROPERTY = re.compile(r"(?:strongly |weakly )?convex(?: set)?|smooth|Lipschitz|PL|diameter")


def read_correction(comment: Comment, reader: FormulaReader) -> list[Declaration]:
    """Return one declaration for each slot that `comment` fills. All have its statement."""
    location = Location(comment.source, comment.start)
    whole = Declaration("constraint", "", comment.statement, (), location, comment.statement, macros=comment.macros)
    with suppress(Unreadable):
        slots = list(_find_slots(comment, location, reader))
        uses = tuple(use for _, _, own in slots for use in own)
        return [
            replace(whole, role=role, subject=own[0].key, uses=(*own, *uses) if len(slots) > 1 else own, aspect=aspect)
            for role, aspect, own in slots
            if own
        ] or [whole]
    return [whole]


def _find_slots(
    comment: Comment, location: Location, reader: FormulaReader
) -> Iterator[tuple[Role, str, tuple[Use, ...]]]:
    def parse_tex(tex: str) -> Formula:
        return parse_formula(tex, location, comment.macros)

    def scan_names(tex: str) -> list[Use]:
        parsed = parse_tex(_WORDS.sub(",", tex))
        return reader.table.scan_tokens(parsed, parsed.tokens)

    statement = comment.statement
    if predicate := _PREDICATE.fullmatch(statement):
        rest = predicate["rest"]
        for subject in scan_names(predicate["subject"]):
            if predicate["verb"].startswith("minimi"):
                function, *others = scan_names(rest) or [subject]
                yield (
                    "minimizer",
                    "",
                    (subject, replace(function, is_applied=True), *(replace(one, is_set=True) for one in others)),
                )
            elif re.search(r"\b(?:mean|average|expectation) of", rest):
                yield (
                    "mean",
                    "",
                    tuple(
                        replace(use, is_applied=not index or index == 1)
                        for index, use in enumerate([subject, *scan_names(rest)])
                    ),
                )
            elif re.search(r"random|Bernoulli", rest):
                yield "draw", "", (subject, *scan_names(rest))
            elif "matrix" in rest:
                yield "variable", "", (subject,)
            else:
                is_set = bool(re.search(r"\bset\b|diameter", rest))
                for part in re.split(r",(?![^()]*\))| and ", rest):
                    name = (
                        match[0].replace("diameter", "bounded diameter")
                        if (match := _PROPERTY.search(part))
                        else part.strip()
                    )
                    yield "class", name, (replace(subject, is_applied=not is_set, is_set=is_set), *scan_names(part))
    elif match := _FORMULA.fullmatch(statement):
        for relation in split_relations(parse_tex(match["body"])):
            declarations = reader.read_relation(relation, ())
            if match["keyword"].lower().startswith(("point", "vector")) or not relation.signs:
                yield "variable", "", tuple(reader.table.scan_relation(relation))
                continue
            for one in declarations:
                is_definition = one.role == "definition" and match["keyword"].lower() not in ("assume", "suppose")
                role: Role = (
                    one.role
                    if is_definition or one.role == "bound"
                    else "definition"
                    if match["keyword"] == "define"
                    else "constraint"
                )
                yield role, one.aspect if role == one.role else statement * (role == "constraint"), one.uses


def apply_corrections(inferred: list[Declaration], corrections: list[Declaration]) -> list[Declaration]:
    """Return the declarations in force, given that a later correction wins over an earlier one and over inference."""
    in_force = list(inferred)
    for correction in corrections:
        in_force = [one for one in in_force if not _is_overridden(one, correction)] + [correction]
    return in_force


def _is_overridden(old: Declaration, correction: Declaration) -> bool:
    if old.subject != correction.subject or old.role == "doubt":
        return False
    if old.is_comment:
        return old.slot == correction.slot and old.role in ("definition", "minimizer")
    if correction.role == "definition" and not correction.aspect:
        return old.role in ("bound", "minimizer", "optimal_value", "lower_bound") or old.slot == correction.slot
    if correction.role == "bound" and correction.aspect in ("upper", "range"):
        return (old.role == "bound" and old.aspect.startswith(("upper", "range"))) or (
            old.role == "definition" and not old.aspect
        )
    return old.slot == correction.slot
