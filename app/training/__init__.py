"""From a table and options to a model, with no I/O."""
