"""Penalised least squares, on which Newton's method for the other smooth losses rests too."""
