"""Summarises an aligned listing by source line and by loop."""
