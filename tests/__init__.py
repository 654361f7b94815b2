"""A package, so that it is found before any other that is called `tests`."""
