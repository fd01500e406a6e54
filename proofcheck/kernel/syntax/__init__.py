"""Statements as data: expression trees, settings and the catalogue of classes."""
