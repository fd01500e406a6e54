"""How many claims the search proves with no hints, and how fast: python -m benchmarks.search [GROUP or NAME ...]"""

import statistics
import sys
import time

from benchmarks import claims
from proofcheck.api.lemma import Lemma
from proofcheck.budget import Deadline
from proofcheck.errors import OutOfTime
from proofcheck.kernel.lowering.plan import LoweringPlan
from proofcheck.kernel.lowering.problem import lower_claim
from proofcheck.kernel.proof.goal import Goal
from proofcheck.prove.search import find_argument

SECONDS = 20
GROUPS = {
    "main": claims.MAIN,
    "extra": claims.EXTRA,
    "stress": claims.STRESS,
    "edge": claims.EDGE,
    "tight": claims.tight,
    "false": claims.FALSE,
}


def goals_of(lemma: Lemma) -> list[Goal]:
    statement = lemma.statement
    plan = LoweringPlan(variable=next(iter(statement.domain.variables), None))
    return Goal.list_goals(lower_claim(statement.setting, statement.claim, statement.domain, plan))


def attempt(lemma: Lemma) -> tuple[bool, float]:
    """Whether the claim is proved, and the CPU time of the search with the kernel's check."""
    goals, start = goals_of(lemma), time.process_time()
    try:
        is_proved = all(find_argument(goal, Deadline.after(SECONDS)) for goal in goals)
    except OutOfTime:
        is_proved = False
    return is_proved, time.process_time() - start


def main(wanted: list[str]) -> None:
    attempt(claims.tight[0])  # loads the solvers
    for group, lemmas in GROUPS.items():
        results = []
        for lemma in lemmas:
            if not wanted or group in wanted or lemma.id in wanted:
                results.append(attempt(lemma))
                print(f"  {lemma.id:40} {'proved' if results[-1][0] else '-':7} {results[-1][1]:6.3f} s", flush=True)
        if results:
            proved, times = zip(*results, strict=True)
            print(f"{group}: {sum(proved)} of {len(proved)} proved, median {statistics.median(times):.3f} s")


if __name__ == "__main__":
    main(sys.argv[1:])
