"""Where heavy work runs: warm worker processes, and the jobs that wait for them."""
