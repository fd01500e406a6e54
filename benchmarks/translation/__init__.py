"""Checks that a statement written as LaTeX, as Markdown or in Python is read as the statement that was meant."""
