#!/usr/bin/env python3
"""Run the second checker from a checkout: `python tools/recheck.py PATH...`. See docs/second-checker.md."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from proofcheck.recheck.command import main

if __name__ == "__main__":
    sys.exit(main())
