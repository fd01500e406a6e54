"""The cases of the two campaigns. Each random one is a function of its number alone."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from random import Random

from benchmarks.campaigns import mutations
from benchmarks.campaigns.claims import METHODS
from benchmarks.campaigns.scalars import generate_scalar_claim
from benchmarks.campaigns.setting_generator import KINDS
from proofcheck.api.lemma import Citation
from proofcheck.budget import raise_recursion_limit
from proofcheck.errors import InputError
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.workspace.collect import load_library

# Draws take the riskiest path through the lowering, so they come up more often.
_SETTINGS = (*KINDS, "scalars", "draws", "draws", "coins")
_WEIGHTS = {"measured": 8, "combined": 3, "twins": 4, "norms": 2, "rates": 5}


@dataclass(frozen=True)
class Case:
    name: str
    group: str  # the kind of setting, or of change
    method: str
    statement: Statement
    hints: tuple[Citation, ...] = ()


@raise_recursion_limit()
def generate_case(number: int) -> Case:
    rng, kind = Random(number), _SETTINGS[number % len(_SETTINGS)]
    if kind == "scalars":
        return Case(str(number), kind, "scalars", generate_scalar_claim(rng))
    while True:
        (method,) = rng.choices(list(_WEIGHTS), list(_WEIGHTS.values()))
        if statement := METHODS[method](rng, kind):
            return Case(str(number), kind, method, statement)


def list_library_mutants(seed: int = 0) -> Iterator[Case]:
    """For each lemma of the library that is a plain claim, one mutant of each kind that applies to it."""
    for topic in load_library().topics:
        for lemma in [claim.lemma for claim in topic.claims if claim.lemma and not claim.lemma.find]:
            rng = Random(f"{seed} {lemma.id}")
            for kind in mutations.KINDS:
                if options := mutations.list_mutations(lemma.statement, kind):
                    with suppress(InputError):
                        yield Case(f"{lemma.id}: {kind}", kind, topic.name, rng.choice(options)(), lemma.by or ())
