"""One problem at given penalties: setting it up, solving it, and checking the solution.

problem.py         a fold's terms, target and penalty, and their cross-products
problems.py        a fold's problems, one for each way of coding its categories
matrices.py        the terms written out row by row, for the solvers that need them so
sparse_products.py their cross-products, where most of them are levels
fold_operator.py   the dataset as Newton's method sees it
engines/           for each kind of loss, which solver to call and how
refusals.py        the errors for a problem that has no solution
final.py           the fit that is stored; optimality.py checks it
collinearity.py    which terms an unpenalised fit leaves out
fixed_effects.py   the same under the sparse method
hessian.py         the loss's Hessian at that fit, for standard errors
"""
