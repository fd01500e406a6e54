"""`python -m proofcheck`."""

import os
import sys

from proofcheck.cli import main

if __name__ == "__main__":
    # `python -m` puts the working directory first on sys.path, where a checked project's `sympy.py` would be run.
    if not sys.flags.safe_path and sys.path[0] == os.getcwd() != os.path.dirname(os.path.dirname(__file__)):
        del sys.path[0]
    raise SystemExit(main())
