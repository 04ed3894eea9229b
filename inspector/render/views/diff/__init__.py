"""Views of a Comparison."""
