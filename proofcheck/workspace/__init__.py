"""Reads claims from files or unsaved text, and checks them in worker processes, with a cache."""
