"""Injects unsound changes into a copy of the lowering, one at a time, and reports when the campaign detects each."""

import argparse
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
LOWERING = Path("proofcheck", "kernel", "lowering")


class Injection(NamedTuple):
    file: str  # in LOWERING
    old: str
    new: str


INJECTIONS = {
    "a component is unbiased at a point that depends on its draw": Injection(
        "oracles.py", "other < slot for", "other <= slot for"
    ),
    "a component's conditions hold against an independent copy": Injection(
        "tables.py", " or self.is_component or ", " or "
    ),
    "the two probabilities of a Bernoulli variable are swapped": Injection(
        "expectations.py", "probability if outcome else 1 - probability", "1 - probability if outcome else probability"
    ),
    "a proximal step is 2 % too long": Injection(
        "inclusions.py", "(-step, subgradient)", "(-step * 51 / 50, subgradient)"
    ),
    "a hypothesis at every step is used at step −1": Injection("hypotheses.py", "in domain.nonnegative", "in ()"),
}


def apply_injection(injection: Injection) -> str:
    """The source of the file with the change."""
    source = (ROOT / LOWERING / injection.file).read_text(encoding="utf-8")
    if (count := source.count(injection.old)) != 1:
        raise SystemExit(f"expected {injection.old!r} once in {injection.file}, got {count} times; update INJECTIONS")
    return source.replace(injection.old, injection.new)


def find_first_detection(injection: Injection, case_count: int) -> int | None:
    """The index of the first random case that is both proved and violated."""
    with TemporaryDirectory() as directory:
        for package in ("proofcheck", "benchmarks"):
            shutil.copytree(ROOT / package, Path(directory, package))
        Path(directory, LOWERING, injection.file).write_text(apply_injection(injection), encoding="utf-8")
        command = [sys.executable, "-m", "benchmarks.campaigns", "random", "--stop", f"--count={case_count}"]
        process = subprocess.run(command, cwd=directory, stdout=subprocess.PIPE, encoding="utf-8", check=False)
    match = re.search(r"^both: case (\d+)", process.stdout, re.MULTILINE)
    if match is None and process.returncode:
        raise SystemExit(f"the campaign exited with status {process.returncode}:\n{process.stdout}")
    return int(match[1]) if match else None


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.campaigns.fault_injection", description=__doc__)
    parser.add_argument("patterns", nargs="*", help="inject only where the description contains one of these")
    parser.add_argument("--count", type=int, default=2000, help="stop after this many cases")
    options = parser.parse_args()
    for name, injection in INJECTIONS.items():
        if any(pattern in name for pattern in options.patterns or [""]):
            index = find_first_detection(injection, options.count)
            print(f"| {name} | {f'not in {options.count} cases' if index is None else f'case {index}'} |", flush=True)


if __name__ == "__main__":
    main()
