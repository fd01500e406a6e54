"""Infers setting statements from the prose and structure of a document."""
