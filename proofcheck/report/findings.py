"""What was found about one claim, in sentences that every format shares."""

from collections import Counter
from collections.abc import Iterator, Sequence

from proofcheck.check.result import Check, Constant, Result, Verdict
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.printing import describe_hypotheses
from proofcheck.printing.decimals import round_number
from proofcheck.report.blocks import Inline, Notation, Part, format_count
from proofcheck.workspace.checking import CheckedClaim
from proofcheck.workspace.internal_errors import INTERNAL_ERROR_LABEL

INTERNAL_ERROR_ADVICE = "this is a fault in proofcheck, not in your file; do not rely on this verdict"


def get_checks(result: Result) -> dict[str, Check]:
    return {"symbolic": result.symbolic, "adversarial": result.adversarial, "pep": result.pep}


def format_verdict(checked: CheckedClaim) -> str:
    if checked.expected is Verdict.PROVED:
        return checked.verdict
    return "refuted, as declared" if checked.verdict is Verdict.REFUTED else f"{checked.verdict}, but declared false"


def format_summary(checked: Sequence[CheckedClaim]) -> str:
    tally = Counter(map(format_verdict, checked))
    order = sorted(tally, key=lambda words: (list(Verdict).index(Verdict(words.split(",")[0])), words))
    parts = [f"{tally[words]} {words.replace(',', '')}" for words in order]
    internal_errors = sum(bool(checked_claim.internal_error) for checked_claim in checked)
    return (
        f"{format_count(len(checked), 'claim')}: {', '.join(parts)}"
        + f"; {internal_errors} with an {INTERNAL_ERROR_LABEL}" * bool(internal_errors)
    )


def describe_constant(constant: Constant, write: Notation) -> list[Part]:
    parts: list[Part] = [f"the {constant.find.direction} ", write(constant.find.parameter)]
    lower, upper = constant.lower, constant.upper
    if constant.chosen is not None:
        return [
            "the argument's best choice is ",
            write(build.make_node("eq", constant.find.parameter, constant.chosen)),
        ]
    if constant.closed_form is not None:
        return [*parts, " is ", write(constant.closed_form)]
    if lower is not None and lower == upper:
        return [*parts, " is ", write(build.num(lower))]
    # Rounded outwards, so that what is printed still encloses the value.
    bounds: list[list[Part]] = [
        [words, round_number(end, rounding=rounding)]
        for words, end, rounding in ((" at least ", lower, "ROUND_FLOOR"), (" at most ", upper, "ROUND_CEILING"))
        if end is not None
    ]
    return (
        [*parts, " is", *bounds[0], *([" and", *bounds[1]] if bounds[1:] else [])]
        if bounds
        else [*parts, " is not settled"]
    )


def describe_constants(result: Result, write: Notation) -> Iterator[Inline]:
    for constant in result.constants:
        yield [*describe_constant(constant, write), f" ({constant.detail})" if constant.detail else ""]


def describe_unused(result: Result, write: Notation) -> list[Part]:
    lines = [_describe_hypothesis(Setting((node,)), write) for node in result.unused]
    return ["the proof does not use: ", *[part for line in lines for part in ("; ", *line)][1:]] if lines else []


def _describe_hypothesis(alone: Setting, write: Notation) -> Inline:
    """The words for one hypothesis, without the lines that only explain its names."""
    (node,) = alone.hypotheses
    context = describe_hypotheses(Setting(), node, spelling=write.spelling)
    lines = [line for line in describe_hypotheses(alone, spelling=write.spelling) if line not in context]
    return lines[0].parts if lines else [write(node)]


def list_remarks(checked: CheckedClaim) -> list[str]:
    readings = [f"it is proved under another reading: {description}" for description in checked.proved_if]
    return [*readings, *checked.claim.remarks, *(checked.result.remarks if checked.result is not None else ())]
