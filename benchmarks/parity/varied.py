"""PEPit's examples at other horizons and parameters: `python -m benchmarks.parity.varied`. How many are enclosed?"""

import argparse
import random
from collections import Counter
from fractions import Fraction

from benchmarks.parity.example import Case, Example
from benchmarks.parity.suite import EXAMPLES
from proofcheck import worst_case
from proofcheck.pep import Enclosure

_WIDTH = 1e-6
INCOMPLETE_OUTCOMES = ("failed", "no lower bound", "wider")


def vary_example(example: Example, seed: int) -> Case | None:
    """Each fraction shrinks by up to 40 %, and a horizon is drawn from 2 to 10. None if there is no such case."""
    draw, arguments = random.Random(f"{example.name} {seed}"), dict(example.arguments)
    for name, value in example.arguments.items():
        if isinstance(value, Fraction):
            arguments[name] = value * Fraction(draw.randint(60, 100), 100)
        elif name == "n":
            arguments[name] = draw.randint(2, 10)
    try:
        return example.state(**arguments)
    except ArithmeticError, ValueError:  # from a closed form outside its range
        return None


def classify_result(result: Enclosure) -> str:
    if result.status != "bounded":
        return result.status
    if "need not be attained" in result.note:
        return "bounds apart, from a relaxation"
    if result.width is None:
        return "no lower bound"
    return "enclosed" if result.width <= _WIDTH or result.upper == 0 else "wider"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=[0, 4], metavar=("FIRST", "END"))
    parser.add_argument("--timeout", type=float, default=20)
    options = parser.parse_args()
    tally: Counter[str] = Counter()
    for seed in range(*options.seeds):
        for example in EXAMPLES.values():
            if case := vary_example(example, seed):
                result = worst_case(case.metric, case.given, timeout=options.timeout)
                tally[kind := classify_result(result)] += 1
                if kind in INCOMPLETE_OUTCOMES:
                    print(f"{example.name}, seed {seed}: {result!r}", flush=True)
    print("; ".join(f"{kind}: {count}" for kind, count in tally.most_common()))


if __name__ == "__main__":
    main()
