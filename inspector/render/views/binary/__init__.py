"""Views of built files and of their images."""
