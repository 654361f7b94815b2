"""HTTP, and nothing else: the routes, and what stands in front of them."""
