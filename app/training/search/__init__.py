"""Cross-validation: which model, and which penalty."""
