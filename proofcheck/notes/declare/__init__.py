"""Parses setting statements into declarations and hypotheses."""
