"""What an aligned listing comes to, line by line and loop by loop of the source."""
