"""Solvers for a `ConeProgram`. Each module imports its own library, so none is imported here."""
