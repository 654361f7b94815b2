"""From a solution to a `Model`: names, units, uncertainty and warnings."""
