"""A counterexample for a reader: what to take, and what the two sides then are."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

from proofcheck.check.result import Refuted
from proofcheck.invariant_search import evaluate
from proofcheck.kernel.counterexample import Bounds
from proofcheck.kernel.counterexample.instance import Side
from proofcheck.kernel.syntax.build import num
from proofcheck.printing.decimals import get_center, round_number
from proofcheck.printing.symbols import StyledText
from proofcheck.report.blocks import (
    Block,
    Figure,
    Notation,
    Part,
    format_sign,
    join_parts,
    make_compact_list,
    make_paragraph,
)
from proofcheck.workspace.internal_errors import INTERNAL_ERROR_LABEL, describe_error

_LARGEST_EXACT = 10**12
_MOST_PHRASES = 16  # on one line
_DIGITS = (6, 10, 16, 30, 60)


def _format_number(value: Fraction | Bounds, digits: int) -> StyledText:
    if isinstance(value, Fraction) and max(abs(value.numerator), value.denominator) < _LARGEST_EXACT:
        return Notation()(num(value))
    near = round_number(get_center(value), digits)
    return StyledText(rf"\approx {near.tex}", f"≈ {near.text}")


def _format_side(side: Side, digits: int) -> StyledText:
    entries = [_format_number(entry, digits) for entry in (side if isinstance(side, tuple) else (side,))]
    if len(entries) == 1:
        return entries[0]
    return StyledText(*(f"({', '.join(written)})" for written in zip(*entries, strict=True)))


def _describe_sides(result: Refuted) -> list[Part]:
    """Long numbers are rounded, but never so far that the sides look equal."""
    values = evaluate(result.statement, result.instance)
    for digits in _DIGITS:
        if values.left == values.right or _round_side(values.left, digits) != _round_side(values.right, digits):
            break
    return [
        "the left side is ",
        _format_side(values.left, digits),
        ", the right side ",
        _format_side(values.right, digits),
    ]


def _round_side(side: Side, digits: int) -> list[StyledText]:
    entries = side if isinstance(side, tuple) else (side,)
    return [round_number(get_center(entry), digits) for entry in entries]


def summarize_counterexample(result: Refuted) -> list[Part]:
    from proofcheck.refute.description import describe_instance, describe_run

    try:
        phrases, run = (
            describe_instance(result.statement, result.instance),
            describe_run(result.statement, result.instance),
        )
    except Exception as error:  # the kernel has accepted it, and the other verdicts must still be printed
        return [f"{INTERNAL_ERROR_LABEL} while describing the counterexample: {describe_error(error)}"]
    between = "; " if any(", " in phrase.text for phrase in phrases) else ", "
    chosen: list[Part] = [part for phrase in phrases[:_MOST_PHRASES] for part in (between, *phrase.parts)]
    del chosen[:1]
    chosen += [" and more, which `show` prints"] if phrases[_MOST_PHRASES:] else []
    if chosen and 0 < len(run) <= _MOST_PHRASES:
        chosen += [", so that ", *join_parts([line.parts[0] for line in run])]
    return ["take ", *chosen, ": ", *_describe_sides(result)] if chosen else _describe_sides(result)


def describe_counterexample(result: Refuted, figure: str | None) -> Iterator[Block]:
    from proofcheck.refute import interpolate_tables, plot_data
    from proofcheck.refute.description import describe_instance, describe_run

    statement, instance = result.statement, result.instance
    if phrases := describe_instance(statement, instance):
        yield make_compact_list(phrases)
    if run := describe_run(statement, instance):
        yield make_paragraph("Then ", *join_parts([line.parts[0] for line in run]), ".")
    yield make_paragraph("Every hypothesis is met, and ", *_describe_sides(result), ".")
    if figure is None:
        return
    with suppress(OverflowError):  # numbers past the range of a float cannot be drawn
        graphs = plot_data.compute_graphs(statement, interpolate_tables(statement, instance))
        sides = plot_data.compute_sides(statement, instance)
        if graphs or sides:
            from proofcheck.report.drawing import draw_counterexample

            drawing = draw_counterexample(graphs, sides, format_sign(statement.claim.op).text)
            yield Figure(figure, "The counterexample: the points that the claim queries, and its two sides", drawing)
