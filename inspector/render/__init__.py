"""Inspection -> HTML, terminal text and JSON."""
