"""Any smooth loss with any penalty, by proximal Newton steps.

operator.py        what the rows must be able to do, wherever and however they are held
derivatives.py     the loss's gradient and Hessian, from an operator
steps.py           the method itself, for one path of penalties
paths.py           advances several paths at once, and minimises their quadratic models
driver.py          answers the paths' questions, so that they share passes over the rows
stacking.py        writes a problem of several classes as one of a single output
stacked_paths.py   the paths of such problems
dense.py           the operator of a matrix in memory
wide.py            reduces a table with more terms than rows to small problems for the driver
separation.py      recognises a problem that has no optimum
"""
