"""A chapter's listings: what each needs, and what the compiler makes of it."""
