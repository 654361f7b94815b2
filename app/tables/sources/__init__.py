"""Files under the data root, read in chunks."""
