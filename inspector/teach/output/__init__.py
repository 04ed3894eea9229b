"""A chapter's page and its summary."""
