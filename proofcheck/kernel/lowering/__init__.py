"""Turns a statement into forms that are linear in function values and inner products, and facts about them."""
