"""Runs the translation campaign and prints its counts. The exit status is 1 unless every case is read as meant."""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.translation.comparison import FORMATS, check_translation
from benchmarks.translation.generator import generate_case

_STATUSES = ("equal", "different", "unread", "not expressible", "too large")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.translation", description=__doc__)
    parser.add_argument("--count", type=int, default=10_000, help="the number of cases")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the first case")
    arguments = parser.parse_args()
    counts = Counter[tuple[str, str]]()
    with tempfile.TemporaryDirectory() as directory:
        for seed in range(arguments.seed, arguments.seed + arguments.count):
            case = generate_case(seed)
            for source_format in FORMATS:
                status, detail = check_translation(case, source_format, Path(directory))
                counts[source_format, status] += 1
                if detail:
                    print(f"seed {seed}, {source_format}, {status}: {detail}\n", flush=True)
    rows = [["format", *_STATUSES], ["---"] * (len(_STATUSES) + 1)]
    rows += [[name, *(str(counts[name, status]) for status in _STATUSES)] for name in FORMATS]
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))
    return int(any(status in ("different", "unread") for _, status in counts))


if __name__ == "__main__":
    sys.exit(main())
