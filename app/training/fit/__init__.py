"""One problem at given penalties: setting it up, solving it, and checking the solution."""
