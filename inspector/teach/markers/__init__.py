"""Markers, and the blocks that fill them."""
