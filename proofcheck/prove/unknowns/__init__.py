"""Proves rates with an unknown constant or an unknown contraction factor, by the search in `prove.lyapunov`."""
