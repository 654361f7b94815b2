"""Penalised least squares where most terms are levels of categories, without a dense Gram matrix.

A row has one level of each category, so a category's own block of the Gram matrix is diagonal. That
of the largest is *eliminated*: its coefficients follow in closed form from the *kept* ones.

    gram.py         the Gram matrix in blocks, and what is left of it after the elimination
    conjugate.py    conjugate gradients, which solve what is left
    quadratic.py    the penalised solver, which stands in for a dense `Quadratic`
    descent.py      its iteration at one penalty; step.py has one step of that
    levels.py       the closed form of the eliminated levels
    absorbing.py    regresses the levels out of the other terms, for standard errors
    outputs.py      the Gram matrix of several classes
"""
