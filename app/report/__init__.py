"""Plots and exports, made from a stored model.

`plots` and `exports` are the ways in. They import the libraries that draw and convert only when
asked to, so a process that only predicts never loads them.
"""
