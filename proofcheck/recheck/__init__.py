"""A second checker for saved certificates. It imports nothing else of proofcheck."""
