"""Views of a kernel's code, and of what it costs."""
