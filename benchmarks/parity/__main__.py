"""PEPit's examples: our certified worst cases beside the published values and PEPit's own, in value and in time."""

import argparse
import sys

from threadpoolctl import threadpool_limits

from benchmarks.parity.compare import print_report
from benchmarks.parity.suite import EXAMPLES


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.parity", description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="run the examples whose names hold this text")
    parser.add_argument("--cap", type=float, default=45, help="seconds for each run of PEPit")
    options = parser.parse_args()
    chosen = [example for name, example in EXAMPLES.items() if options.only in name]
    if not chosen:
        parser.error("no example has such a name")
    with threadpool_limits(1):
        return int(not print_report(chosen, options.cap))


if __name__ == "__main__":
    sys.exit(main())
