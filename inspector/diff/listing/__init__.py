"""Two listings side by side."""
