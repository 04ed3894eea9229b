"""Compiles listings, and maps the results back to the lines that the reader sees."""
