"""Jinja pages with their CSS and JavaScript."""
