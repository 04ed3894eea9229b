"""The analyses that look for likely mistakes. Each kind of finding has a file of its name."""
