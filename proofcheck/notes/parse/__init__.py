"""Parses the formulas of a document into expression trees."""
