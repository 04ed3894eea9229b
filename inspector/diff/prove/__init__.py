"""Whether two functions compute the same."""
