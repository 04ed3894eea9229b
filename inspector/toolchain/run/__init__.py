"""Running a user's program, on request."""
