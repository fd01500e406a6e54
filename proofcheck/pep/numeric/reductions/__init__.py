"""Transformations that give a problem a better semidefinite program, and map its solutions back."""
