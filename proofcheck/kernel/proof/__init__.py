"""Proof certificates and their checker."""
