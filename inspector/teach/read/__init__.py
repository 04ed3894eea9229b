"""Documents, a file for each format."""
