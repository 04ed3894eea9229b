"""Likely mistakes, each with its evidence. Each kind has a file of its name."""
