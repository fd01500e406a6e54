"""Makes the top-level `lemmas/` directory of a checkout importable as `proofcheck.lemmas`.

A wheel contains that directory as a package, in place of this module.
"""

from pathlib import Path

__path__ = [str(Path(__file__).resolve().parent.parent / "lemmas")]
