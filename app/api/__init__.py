"""HTTP, and nothing else: a file for each resource, and what stands in front of them."""
