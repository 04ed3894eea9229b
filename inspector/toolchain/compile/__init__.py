"""nvcc's steps for one source."""
