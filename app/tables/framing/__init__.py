"""Which rows of a file are the table: its header, and the notes and totals that lie around it."""
