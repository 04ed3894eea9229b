"""The JSON of each result."""
