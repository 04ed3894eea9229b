"""Views of the host's half."""
