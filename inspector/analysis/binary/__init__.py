"""Built files: their images, their sizes, and where they run."""
