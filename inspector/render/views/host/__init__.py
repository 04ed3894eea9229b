"""Views of the host code."""
