"""The state of jobs: fits whose clients do not wait for them."""
