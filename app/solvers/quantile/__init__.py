"""Quantile regression by the simplex method."""
