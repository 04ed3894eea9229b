"""What the device code does, in the names of the source."""
