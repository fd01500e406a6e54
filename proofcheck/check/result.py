"""The result of checking one lemma."""

from dataclasses import dataclass, replace
from enum import StrEnum
from fractions import Fraction

from proofcheck.api.lemma import Find, Lemma
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node
from proofcheck.kernel.verdict import Proved, Refuted, RefutedRange

__all__ = ["Check", "Constant", "Outcome", "Proved", "Refuted", "Repair", "Result", "Verdict"]


class Verdict(StrEnum):
    PROVED = "proved"
    REFUTED = "refuted"
    UNDECIDED = "undecided"
    UNREAD = "unread"
    ASSUMED = "assumed"  # a definition or hypothesis of a document whose setting is inferred
    SUSPECT = "suspect"  # refuted as read, but text that may restrict the claim was not understood


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"  # the check found the claim false
    INCONCLUSIVE = "inconclusive"
    NOT_APPLICABLE = "not applicable"


@dataclass(frozen=True)
class Check:
    outcome: Outcome = Outcome.INCONCLUSIVE
    detail: str = ""  # the evidence, as plain text


@dataclass(frozen=True)
class Constant:
    """The best value of an unknown. A bound is None unless a kernel result backs it."""

    find: Find
    lower: Fraction | None = None
    upper: Fraction | None = None
    closed_form: Node | None = None
    detail: str = ""
    sharpness: tuple[Refuted, ...] = ()  # the claim at slightly better values
    chosen: Node | None = None  # best for the author's argument, though perhaps not for the claim
    proved_at: Node | None = None  # the value in the statement of the result's certificate
    refuted_range: RefutedRange | None = None  # backs the bound on the refuted side, or "no value satisfies it"

    def with_proved_bound(self, value: Fraction) -> Constant:
        """Return a copy whose bound on the proved side is `value`."""
        return replace(self, upper=value) if self.find.direction == "least" else replace(self, lower=value)

    def with_refuted_range(self, refuted_range: RefutedRange) -> Constant:
        """Return a copy whose bound on the refuted side is the finite bound of `refuted_range`."""
        if self.find.direction == "least":
            return replace(self, lower=refuted_range.upper, refuted_range=refuted_range)
        return replace(self, upper=refuted_range.lower, refuted_range=refuted_range)


@dataclass(frozen=True)
class Repair:
    """A nearby statement that the kernel proves."""

    change: str  # a description such as "without the outer square"
    proved: Proved


@dataclass(frozen=True)
class Result:
    lemma: Lemma
    certificate: Proved | Refuted | None = None  # for a lemma with an unknown, at the reported constant
    symbolic: Check = Check()
    adversarial: Check = Check()
    pep: Check = Check()
    tightness: str = ""  # whether the claim is tight or slack, and by how much
    constants: tuple[Constant, ...] = ()  # one for each of `lemma.find`
    repairs: tuple[Repair, ...] = ()
    unused: tuple[Node, ...] = ()  # hypotheses that the proof does not need
    remarks: tuple[str, ...] = ()
    fault: str = ""  # an internal error: the checks disagree, or one crashed
    some: tuple[tuple[Node, Node], ...] = ()  # (parameter, value) for each of `lemma.some`
    chosen: tuple[tuple[Node, Node], ...] = ()  # (parameter, rational value) for each of `lemma.choose`

    @property
    def verdict(self) -> Verdict:
        if self.certificate is None:
            return Verdict.UNDECIDED
        return Verdict.PROVED if isinstance(self.certificate, Proved) else Verdict.REFUTED

    def get_unknown_values(self) -> dict[Node, Node]:
        """Return what stands for each unknown of the lemma in the statement of the certificate."""
        values = dict(self.some + self.chosen)
        for constant in self.constants:
            parameter = constant.find.parameter
            if constant.chosen is not None:
                values[parameter] = build.make_node("named", constant.chosen, name=parameter.name)
            elif constant.proved_at is not None:
                values[parameter] = constant.proved_at
        return values

    def __bool__(self) -> bool:
        """Return True only if the claim is proved, so that `assert decide(lemma)` fails for any other verdict."""
        return self.verdict is Verdict.PROVED and not self.fault

    def _repr_markdown_(self) -> str:
        """Render for Jupyter. The report layer, which depends on this module, registers its renderer as a plugin."""
        from importlib.metadata import entry_points

        for entry_point in entry_points(group="proofcheck.renderers", name="result"):
            return str(entry_point.load()(self)._repr_markdown_())
        return f"**{self.verdict}**\n\n{self.lemma._repr_markdown_()}"
