"""Runs a campaign and prints its counts. The exit status is 1 if a case is inconsistent or crashes."""

import argparse
import json
import sys
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from itertools import islice
from pathlib import Path

from benchmarks.campaigns.cases import Case, generate_case, list_library_mutants
from benchmarks.campaigns.differential_check import FULL, LIGHT, MEDIUM, OUTCOMES, Comparison, compare_searches
from proofcheck.printing import describe_hypotheses, format_text


def format_record(case: Case) -> str:
    lines = [line.text for line in describe_hypotheses(case.statement.setting, case.statement.claim)]
    return "\n".join([f"case {case.name}: {format_text(case.statement.claim)}", *(f"    {line}" for line in lines)])


def format_table(records: Sequence[Comparison], by: str) -> str:
    def row(name: str, group: Sequence[Comparison]) -> list[object]:
        counts = Counter(record.outcome for record in group)
        return [
            name,
            len(group),
            *(counts[outcome] for outcome in OUTCOMES),
            sum(bool(record.crashes) for record in group),
        ]

    names = dict.fromkeys(getattr(record, by) for record in records)
    rows = [row(name, [record for record in records if getattr(record, by) == name]) for name in names]
    head = ["", "cases", *OUTCOMES, "crashes"]
    return "\n".join(
        f"| {' | '.join(map(str, cells))} |" for cells in [head, ["---"] * len(head), *rows, row("all", records)]
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.campaigns", description=__doc__)
    parser.add_argument("campaign", choices=["random", "mutants"])
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--show", choices=[*OUTCOMES, "all"], help="also print the cases with this outcome")
    parser.add_argument("--log", type=Path, help="append each result to this file, as a line of JSON")
    parser.add_argument("--stop", action="store_true", help="stop at the first claim that is proved and violated")
    options = parser.parse_args()
    bounds, is_random = (options.first, options.first + options.count), options.campaign == "random"
    records = []
    for case in map(generate_case, range(*bounds)) if is_random else islice(list_library_mutants(), *bounds):
        records.append(record := compare_searches(case, LIGHT) if is_random else compare_searches(case, MEDIUM, FULL))
        if options.log:
            with options.log.open("a") as log:
                print(json.dumps(asdict(record)), file=log)
        if record.is_fault or options.show in (record.outcome, "all"):
            print(f"{record.outcome}: {format_record(case)}", *record.crashes, sep="\n", flush=True)
        if options.stop and record.outcome == "both":
            break
    print(
        format_table(records, "group"),
        format_table(records, "method"),
        f"{time.process_time():.0f} s of CPU",
        sep="\n\n",
    )
    return int(any(record.is_fault for record in records))


if __name__ == "__main__":
    sys.exit(main())
