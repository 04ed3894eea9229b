"""Views of the source and of its compile."""
