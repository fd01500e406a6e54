"""`python -m proofcheck.recheck PATH...`"""

import sys

from proofcheck.recheck.command import main

if __name__ == "__main__":
    sys.exit(main())
