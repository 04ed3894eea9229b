"""Files that were built elsewhere."""
