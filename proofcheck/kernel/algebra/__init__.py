"""Exact rational functions of the parameters, and their signs on a region."""
