"""The search for a Lyapunov function.

`template` lists the candidate terms, `obligations` lowers the inequalities that their weighted sum must satisfy,
`monomials` makes each weight a polynomial, `program` solves one SDP for all coefficients, `rounding` makes them sparse
and rational, and `search` returns an invariant that the kernel checks like any other induction.
"""
