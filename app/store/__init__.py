"""Where models, aliases and the states of jobs are kept."""
