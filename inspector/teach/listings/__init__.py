"""Decides whether each listing compiles, and supplies the context that an excerpt needs."""
