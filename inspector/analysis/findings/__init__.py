"""Likely mistakes, each with its evidence."""
