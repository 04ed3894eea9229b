"""PTX statements as operations."""
