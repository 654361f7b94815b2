"""Arrays in; coefficients, and whether they converged, out.

Every solver minimises   Σ weight · loss(y, linear)  +  λ1 Σ factor·|β|  +  λ2 Σ factor·β².

    losses/      what is minimised, row by row
    quadratic/   the squared loss
    sparse/      the same, where most terms are levels of categories
    newton/      any other smooth loss, as a series of quadratic problems
    quantile/    the pinball loss

screening.py and extrapolation.py shorten a path of penalties.
compiled.py, structs.py and lanes.py are the means of writing compiled code; vectors.py and
thin_products.py are its arithmetic.

The words that they share:

    beta      (terms,)        the terms' coefficients
    theta     (1 + terms,)    the intercept, then beta
    columns   (terms, rows)   the design matrix X, transposed so that each term is contiguous
    linear    (rows,)         the linear predictor, intercept + Xβ
    l1s, l2s  (penalties,)    λ1 and λ2 along a path, strongest first

Under a loss of several outputs, beta, theta and linear have an axis of those before their last.
"""
