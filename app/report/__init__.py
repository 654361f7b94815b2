"""Plots and exports, made from a stored model.

The packages `plots` and `exports` import the libraries that draw and convert only when asked to,
so a process that only predicts never loads them.
"""
