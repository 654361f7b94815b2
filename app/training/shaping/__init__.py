"""`shape=auto`: writes the formula that a table's rows support.

    axes.py       what may bend or take part in a pair, as functions on a sample of the rows
    working.py    a quick ridge on that sample, which grows as terms are found
    growth.py     which terms the evidence supports, tried on cross-products alone
    pairs.py      which few of all pairs are worth trying
    search.py     the target's transform, the formula, and how much the search flatters its score

The formula is then cross-validated like any other, and must beat the plain model.
"""
