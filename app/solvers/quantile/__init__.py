"""Quantile regression with an L1 penalty, which is a linear programme.

observations.py   the rows, as the solver takes them
simplex.py        the solver: its working set, and the proof that a vertex is optimal
pivots.py         its compiled inner loop
start.py          a starting point that saves pivots where the terms are many
"""
