"""Arrays in, coefficients and proof of optimality out."""
