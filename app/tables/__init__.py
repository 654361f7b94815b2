"""A reader for each format, and the typed table that they all produce."""
