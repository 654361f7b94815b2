"""Penalised least squares, on which Newton's method for the other smooth losses rests too.

    least_squares.py   one ridge or OLS solution, with its inverse and its collinearities
    ridge.py           ridge at many penalties
    row_space.py       the span of a wide table's rows
    quadratic.py       an L1 penalty or bounds, by active_set.py or dual_newton.py

With the weights folded into X and y, the loss is |Xβ − y|² = βᵀGβ − 2cᵀβ + a constant, where
G = XᵀX is called `gram` and c = Xᵀy is called `xty`.
"""
