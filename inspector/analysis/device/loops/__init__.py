"""The loops of the compiled code: which source loop each comes from, how far it is unrolled, and what it does."""
