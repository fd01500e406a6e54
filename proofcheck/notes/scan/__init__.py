"""Locates displays, setting statements, macros and included files in a source document."""
