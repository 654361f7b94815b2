"""From a table to rows that every fold shares, and to their moments."""
