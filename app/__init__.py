"""Ridgeline: a REST service for linear models."""
