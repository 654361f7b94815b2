"""How a table's columns enter a model."""
