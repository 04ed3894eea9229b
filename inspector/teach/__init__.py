"""Teaching material: listings found in chapters, markers filled in Markdown, and the notebook magic."""
