"""The pools of worker processes, and what runs in them."""
