"""The topics of the library, in the order of the report."""

from proofcheck.lemmas import accelerated, basic, convex_sgd, gd, proximal, sgd, subgradient, svrg

TOPICS = (basic, sgd, gd, svrg, proximal, subgradient, accelerated, convex_sgd)
